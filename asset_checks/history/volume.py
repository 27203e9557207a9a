"""Is this partition short? Its size against the level, weekly pattern and trend of earlier ones.

Sizes are handled as logarithms, and every estimate is a median, so one odd day or a step does not bend it.
The band comes from how far off the same method was on the partitions just before.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from fullcount.periods import Cadence, Calendar

LEAST_HISTORY = 3
_SEASON = {Cadence.HOUR: 168, Cadence.DAY: 7}  # periods in a week
_RECENT = {Cadence.HOUR: 24, Cadence.DAY: 7, Cadence.WEEK: 5, Cadence.MONTH: 5}  # periods that set the level
_WEEKS = 5  # that set a weekday's factor
_ERRORS = 28  # that set the band
_SIGMAS = 4.0
# Before a pattern is known, only a drop to these shares of the smallest size seen is held.
_DRASTIC, _DRASTIC_AT_WEEKEND, _DRASTIC_AT_NEW_HOUR = 0.4, 0.15, 0.02


@dataclass(frozen=True)
class Band:
    expected: float
    least: float  # anything smaller is short
    basis: str


def periods_needed(cadence: Cadence) -> int:
    """Return how many earlier partitions can bear on a verdict."""
    return _SEASON.get(cadence, 1) * (_WEEKS + 3) + _ERRORS + 3 * _RECENT[cadence]


def slot_function(calendar: Calendar) -> Callable[[int], Hashable]:
    """Return what gives a period's place in the week: the same for all, where a period is a week or longer."""

    def weekday_and_hour(period: int) -> Hashable:
        local = calendar.start(period).astimezone(calendar.zone)
        return local.weekday(), local.hour

    if calendar.cadence is Cadence.HOUR:
        return weekday_and_hour
    return (lambda period: ((period - 1) % 7, 0)) if calendar.cadence is Cadence.DAY else lambda _: None


def is_weekend(slot: Hashable) -> bool:
    return isinstance(slot, tuple) and slot[0] >= 5


class Volume:
    """Takes a feed's published sizes in order of period, and gives the band for any later period."""

    def __init__(self, calendar: Calendar, tolerance: float) -> None:
        self._season, self._recent = _SEASON.get(calendar.cadence), _RECENT[calendar.cadence]
        self._slot_of, self._tolerance = slot_function(calendar), tolerance
        self._periods: list[int] = []
        self._sizes: list[float] = []
        self._slots: list[Hashable] = []
        self._levels: list[float | None] = []  # sizes without their weekday's factor, once that is known
        self._is_new_level: list[bool] = []
        self._by_slot: dict[Hashable, list[int]] = {}
        self._factors: dict[int, float] = {}
        self._errors: list[float] = []
        self._forecasts: dict[int, float | None] = {}

    def add(self, period: int, rows: int, is_new_level: bool = False) -> None:
        size, slot = math.log(rows + 1), self._slot_of(period)
        factor, forecast = self._factor(slot), self._forecast(period)
        if forecast is not None and not is_new_level:
            self._errors.append(size - forecast)
        self._by_slot.setdefault(slot, []).append(len(self._periods))
        self._periods.append(period)
        self._sizes.append(size)
        self._slots.append(slot)
        self._levels.append(None if factor is None else size - factor)
        self._is_new_level.append(is_new_level)
        self._forecasts.clear()

    def band(self, period: int) -> Band | None:
        if len(self._periods) < LEAST_HISTORY:
            return None
        forecast = self._forecast(period)
        if forecast is None:
            return self._drastic_band(self._slot_of(period))
        expected = math.exp(forecast) - 1
        errors = self._errors[-_ERRORS:]
        if len(errors) < 8:  # too few to go by: steps between neighbours stand in
            errors = errors + [b - a for a, b in pairwise(self._sizes[-_ERRORS:])]
        misses = sorted(map(abs, errors))
        spread = max(1.48 * median(misses), misses[len(misses) * 2 // 3]) * (1 + 4 / len(misses))
        width = _SIGMAS * max(spread, 1 / math.sqrt(expected + 1))  # counts vary by their square root
        tolerance = self._tolerance if len(self._errors) >= 5 else self._tolerance + (1 - self._tolerance) / 8
        least = expected * min(math.exp(-width), 1 - tolerance)
        return Band(expected, least, "its weekly pattern and trend" if self._season else "its earlier partitions")

    def _drastic_band(self, slot: Hashable) -> Band:
        assert isinstance(slot, tuple)
        recent = list(zip(self._slots, self._sizes, strict=True))[-2 * (self._season or 0) :]
        alike = [size for other, size in recent if isinstance(other, tuple) and other[1] == slot[1]]
        share = _DRASTIC_AT_NEW_HOUR if not alike else _DRASTIC_AT_WEEKEND if is_weekend(slot) else _DRASTIC
        sizes = alike or [size for _, size in recent]
        smallest, spread = math.exp(min(sizes)) - 1, max(sizes) - min(sizes)
        width = min(spread, math.log(2)) / 2 + 2 / math.sqrt(smallest + 1)
        return Band(math.exp(median(sizes)) - 1, smallest * share * math.exp(-width), "its first partitions")

    def _forecast(self, period: int) -> float | None:
        if period not in self._forecasts:
            factor = self._factor(self._slot_of(period))
            self._forecasts[period] = None if factor is None or not self._periods else factor + self._level(period)
        return self._forecasts[period]

    def _level(self, period: int) -> float:
        last = len(self._periods)
        points = [(self._periods[at], self._level_of(at)) for at in range(max(last - 2 * self._recent, 0), last)]
        slopes = sorted((y - x) / (b - a) for (a, x), (b, y) in pairwise(points))
        # A trend counts only if most steps agree on it.
        low, high = (slopes[len(slopes) // 4], slopes[-1 - len(slopes) // 4]) if len(slopes) > 1 else (0.0, 0.0)
        slope = median(slopes) if low > 0 or high < 0 else 0.0
        # It is carried only a little past the newest point, so that a run of held days stays held.
        horizon = min(period, points[-1][0] + 2)
        recent = [level + slope * (horizon - at) for at, level in points[-self._recent :]]
        accepted = [level for level, is_new in zip(recent, self._is_new_level[-len(recent) :], strict=True) if is_new]
        return min([median(recent), *accepted[-1:]])

    def _level_of(self, at: int) -> float:
        level = self._levels[at]
        return self._sizes[at] - self._own_factor(at) if level is None else level

    def _factor(self, slot: Hashable) -> float | None:
        """Return how far this weekday usually lies from the week around it, or None if it has not been seen."""
        if not self._season:
            return 0.0
        seen = self._by_slot.get(slot)
        return median(map(self._own_factor, seen[-_WEEKS:])) if seen else None

    def _own_factor(self, at: int) -> float:
        if at in self._factors:
            return self._factors[at]
        season = self._season or 1
        start = max(self._periods[at] - season // 2, self._periods[0])
        is_settled = start + season - 1 <= self._periods[-1]
        start = start if is_settled else self._periods[-1] - season + 1
        week = self._sizes[bisect_left(self._periods, start) : bisect_left(self._periods, start + season)]
        factor = self._sizes[at] - median(week)
        if is_settled:
            self._factors[at] = factor
        return factor
