"""One partition, as the signals see it."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from asset_checks.history.rhythm import RHYTHMS, position_of
from asset_checks.history.sketch import Sketch
from fullcount.periods import Calendar

_Value = TypeVar("_Value")
_RECENT, _ALIKE = 8, 4


class Observation:
    def __init__(self, calendar: Calendar, key: str, rows: int, sketch: str = "") -> None:
        self.calendar, self.key, self.rows, self._sketch = calendar, key, rows, sketch
        self.rhythm, self.period = RHYTHMS[calendar.cadence], calendar.period_of(key)
        self.position = position_of(calendar, self.period)
        self.slot = self.position % self.rhythm.week
        self.size = math.log(rows + 1)
        self.taught: frozenset[str] = frozenset()  # the signals that held it, and were overruled
        self.doubted: frozenset[str] = frozenset()  # the signals that warned of it
        self.shift = 0.0  # the change of level that came with it, as a logarithm
        self.short_before: Sequence[Observation] = ()  # those just before it that are held as short
        self.held_before: Sequence[Observation] = ()  # the last few that any signal has held
        self.forecasts: dict[Any, float] | None = None  # by way to forecast
        self.misses: dict[Any, float] | None = None
        self.sizes: dict[tuple[str, str], float | None] = {}  # by signal and column
        self._known: dict[Hashable, Any] = {}

    @cached_property
    def sketch(self) -> Sketch:
        return Sketch.decoded(self._sketch)

    @cached_property
    def seconds(self) -> int:
        interval = self.calendar.interval(self.period)
        return round((interval.end - interval.start).total_seconds())

    def once(self, work: Callable[["Observation", "Past"], _Value], past: "Past") -> _Value:
        """Remember what follows from this partition and its past, as neither changes."""
        if work not in self._known:
            self._known[work] = work(self, past)
        known: _Value = self._known[work]
        return known

    def tidy(self) -> None:
        """Let go of what refers to earlier partitions, or a long backfill would keep them all."""
        self._known, self.short_before, self.held_before = {}, (), ()


Past = Sequence[Observation]  # the published partitions before one, oldest first


def recent(now: Observation, past: Past) -> Past:
    return past[-_RECENT:]


def alike(now: Observation, past: Past) -> Past:
    """Return the last partitions of the same weekday and hour."""
    reach = 2 * _ALIKE * now.rhythm.week
    return [earlier for earlier in past[-reach:] if earlier.slot == now.slot][-_ALIKE:]


def taught(now: Observation, past: Past) -> Past:
    return [earlier for earlier in past[-max(_ALIKE * now.rhythm.week, _RECENT) :] if earlier.taught]
