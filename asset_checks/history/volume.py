"""Is this partition short? Its size against the level, weekly pattern and trend of earlier ones.

Each recent partition makes a forecast: its own size, times the change that the same step brought in earlier
weeks. That carries pattern and trend alike, and medians keep one odd day or a change of level from bending it.
The band comes from how far off the method was on the partitions just before. Sizes are logarithms.
"""

import math
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median, median_low

from fullcount.periods import Cadence, Calendar

LEAST_HISTORY = 3
_WEEK = {Cadence.HOUR: 168, Cadence.DAY: 7}  # in periods
_YEAR = {Cadence.WEEK: 52, Cadence.MONTH: 12}
_RECENT = {Cadence.HOUR: 24, Cadence.DAY: 7, Cadence.WEEK: 3, Cadence.MONTH: 3}  # partitions that each forecast
_PRECEDENTS = 5  # earlier weeks that each forecast draws on
_ERRORS = 28  # that set the band
_SIGMAS = 4.0
# Before a pattern is known, only a drop to these shares of the smallest size seen is held.
_DRASTIC, _DRASTIC_AT_WEEKEND, _DRASTIC_AT_NEW_HOUR = 0.4, 0.06, 0.02
_MOST_OF_PEAK = 0.9  # this share of the largest recent size is never short
_CLEAR_STEP, _LARGEST_SURGE = 0.2, math.log(4)


@dataclass(frozen=True)
class Band:
    expected: float
    least: float  # anything smaller is short
    basis: str


def periods_needed(cadence: Cadence) -> int:
    """Return how many earlier partitions can bear on a verdict."""
    return _WEEK.get(cadence, 1) * (_PRECEDENTS + 3) + _YEAR.get(cadence, 0) + _ERRORS + _RECENT[cadence]


def position_of(calendar: Calendar, period: int) -> int:
    """Return a period's number by the wall clock, so that a week apart is the same hour across a clock change."""
    if calendar.cadence is not Cadence.HOUR:
        return period
    local = calendar.start(period).astimezone(calendar.zone)
    return local.toordinal() * 24 + local.hour


def slot_of(calendar: Calendar, period: int) -> tuple[int, int]:
    """Return a period's weekday and hour. Periods of a week or more are all alike."""
    if calendar.cadence not in _WEEK:
        return 0, 0
    day, hour = divmod(position_of(calendar, period), 24) if calendar.cadence is Cadence.HOUR else (period, 0)
    return (day - 1) % 7, hour


def is_weekend(slot: tuple[int, int]) -> bool:
    return slot[0] >= 5


class Volume:
    """Takes a feed's published sizes in order of period, and gives the band for any later period."""

    def __init__(self, calendar: Calendar, tolerance: float) -> None:
        self._calendar, self._tolerance = calendar, tolerance
        self._sizes: dict[int, float] = {}  # by position, oldest first
        self._by_slot: dict[tuple[int, int], list[int]] = {}
        self._new_levels: set[int] = set()
        self._last = 0  # period
        self._errors: list[float] = []
        self._forecasts: dict[int, float | None] = {}

    def add(self, period: int, rows: int, is_new_level: bool = False) -> None:
        position, size, forecast = position_of(self._calendar, period), math.log(rows + 1), self._forecast(period)
        if is_new_level:
            self._new_levels.add(position)
        elif forecast is not None:
            self._errors.append(size - forecast)
        self._sizes[position], self._last = size, period
        self._by_slot.setdefault(slot_of(self._calendar, period), []).append(position)
        self._forecasts.clear()

    def band(self, period: int) -> Band | None:
        if len(self._sizes) < LEAST_HISTORY:
            return None
        if self._forecast(period) is None:  # a long hold must not wear the history out
            period = self._first_like(period)
        forecast = self._forecast(period)
        if forecast is None:
            return self._drastic_band(slot_of(self._calendar, period))
        expected, errors, tolerance = max(math.exp(forecast) - 1, 0), self._errors[-_ERRORS:], self._tolerance
        is_young = len(errors) < 8
        if is_young:  # too few to go by, so the steps between neighbours stand in
            tolerance += (1 - tolerance) / 8 if len(errors) < 4 else 0
            neighbours = pairwise(islice(reversed(self._sizes), _ERRORS))
            steps = [self._sizes[b] - self._sizes[a] for b, a in neighbours if b not in self._new_levels]
            errors = errors + steps or [0.0]
        misses = sorted(map(abs, errors))
        spread = 1.48 * median(misses) * (1 + 4 / len(misses))
        by_noise = expected * math.exp(-_SIGMAS * spread)
        if is_young:  # the allowance for a small sample must not dwarf all that was seen
            by_noise = max(by_noise, expected * (1 - tolerance) * math.exp(-2 * misses[-1]))
        if len(known := self._errors[-_ERRORS:]) >= 4:
            by_noise = max(by_noise, expected * math.exp(-(2 + 10 / len(known)) * max(map(abs, known))))
        by_chance = max(math.sqrt(expected) - (_SIGMAS + 0.5) / 2, 0) ** 2  # the root of a count varies by a half
        basis = "its weekly pattern and trend" if self._calendar.cadence in _WEEK else "its earlier partitions"
        by_noise = max(by_noise, self._by_calm_week(period))
        least = min(by_noise, by_chance, expected * (1 - tolerance), self._without_growth(period, forecast))
        return Band(expected, least, basis)

    def _first_like(self, period: int) -> int:
        """Return the first period after the history that has the same place in the week."""
        slot = slot_of(self._calendar, period)
        following = range(self._last + 1, min(period, self._last + _WEEK.get(self._calendar.cadence, 1) + 2))
        return next((other for other in following if slot_of(self._calendar, other) == slot), period)

    def _by_calm_week(self, period: int) -> float:
        """Return the least size by the last week alone, which counts once a feed has settled after upheaval."""
        week = list(islice(reversed(self._sizes), _WEEK[Cadence.DAY]))
        if self._calendar.cadence is not Cadence.DAY or self._alike(period)[-1] not in week:
            return 0
        sizes = [self._sizes[position] for position in week]
        return (1 - self._tolerance) * math.exp(min(sizes) - 2 * (max(sizes) - min(sizes)))

    def _without_growth(self, period: int, forecast: float) -> float:
        """Return a size that is enough if growth has stopped, or a surge is over. Neither is a short load."""
        alike = self._alike(period)
        recent = {*islice(reversed(self._sizes), _RECENT[self._calendar.cadence]), *alike[-1:]}
        peak = max(self._sizes[position] for position in recent)
        newest, *_, oldest = self._forecasts_by(period, self._lags(period)).values()
        levels = [level for level in (newest, oldest) if _CLEAR_STEP < forecast - level < _LARGEST_SURGE]
        if len(alike) == 1:  # one week cannot tell a pattern or a trend from an odd day or a step
            levels += [self._sizes[alike[0]], sorted(self._sizes[position] for position in recent)[-2]]
        return min([_MOST_OF_PEAK * math.exp(peak), *((1 - self._tolerance) * math.exp(level) for level in levels)])

    def _drastic_band(self, slot: tuple[int, int]) -> Band:
        newest = {other: self._sizes[positions[-1]] for other, positions in self._by_slot.items()}
        alike = [size for other, size in newest.items() if other[1] == slot[1]]
        share = _DRASTIC_AT_NEW_HOUR if not alike else _DRASTIC_AT_WEEKEND if is_weekend(slot) else _DRASTIC
        sizes = alike or list(newest.values())
        # A slot that has been seen once need not allow for the quietest of the others.
        smallest = math.exp(min(newest[slot], median(sizes)) if slot in newest else min(sizes)) - 1
        width = min(max(sizes) - min(sizes), math.log(2)) / 2 + 3 / math.sqrt(smallest + 1)
        return Band(math.exp(median(sizes)) - 1, smallest * share * math.exp(-width), "its first partitions")

    def _forecast(self, period: int) -> float | None:
        if period not in self._forecasts:
            cadence, usual = self._calendar.cadence, self._forecast_by(period, self._lags(period))
            # A dip that came at this time last year is expected again. A peak is not demanded.
            yearly = self._forecast_by(period, [_YEAR[cadence]]) if cadence in _YEAR else None
            self._forecasts[period] = usual if usual is None or yearly is None else min(usual, yearly)
        return self._forecasts[period]

    def _alike(self, period: int) -> list[int]:
        return self._by_slot.get(slot_of(self._calendar, period), [])[-_PRECEDENTS:]

    def _lags(self, period: int) -> list[int]:
        position = position_of(self._calendar, period)
        return [position - earlier for earlier in self._alike(period)]

    def _forecast_by(self, period: int, lags: list[int]) -> float | None:
        if len(forecasts := self._forecasts_by(period, lags)) < 2:
            return None
        return min([median_low(forecasts.values()), *(forecasts[at] for at in self._new_levels & forecasts.keys())])

    def _forecasts_by(self, period: int, lags: list[int]) -> dict[int, float]:
        """Return the forecast of each recent position, newest first."""
        position, sizes, forecasts = position_of(self._calendar, period), self._sizes, {}
        lags = [lag for lag in lags if position - lag in sizes]
        for recent in islice(reversed(sizes), _RECENT[self._calendar.cadence]):
            spans = [(recent - lag, position - lag) for lag in lags if recent - lag in sizes]
            if spans:
                # An accepted change of level is no precedent for another.
                usual = [(a, b) for a, b in spans if not any(a < level <= b for level in self._new_levels)]
                steps = [sizes[b] - sizes[a] for a, b in usual or (spans if self._calendar.cadence in _WEEK else ())]
                forecasts[recent] = sizes[recent] + median_low(steps or [0.0])
        return forecasts
