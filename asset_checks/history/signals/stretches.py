"""An empty stretch of an axis, where earlier partitions have rows: at its start, at its end, or inside."""

import math
from abc import abstractmethod
from collections.abc import Collection
from itertools import pairwise
from statistics import median_high, median_low
from typing import NamedTuple

from asset_checks.history.observation import Observation, Past, alike, taught
from asset_checks.history.signals.places import place
from asset_checks.history.signals.signal import ONE_READING, Basis, Finding, Signal, probably_missing
from asset_checks.history.sketch import Axis, Scale
from fullcount.project.history import HistoryChecks

_UNIT_ROWS, _UNIT_SHARE = 2, 0.01
_MANY_ROWS = 50  # a few stragglers come and go, so less than a unit's share holds only if it is this many
_FEWEST, _COMPARED = 3, 14  # earlier partitions with the same axis
_TIMES = (Scale.TIME, Scale.DATE)


class Stretch(NamedTuple):
    low: float
    high: float
    rows: int = 0  # that it has all the same


class _Stretches(Signal):
    basis, floor = Basis.PLACE, 0.25

    def is_wanted(self, settings: HistoryChecks) -> bool:
        return settings.gaps

    def subjects(self, now: Observation) -> Collection[str]:
        return now.sketch.axes

    @abstractmethod
    def stretch(self, now: Observation, past: Past, column: str) -> Stretch | None: ...

    @abstractmethod
    def words(self, now: Observation, past: Past, column: str, stretch: Stretch) -> str | None:
        """Return None for an end that most earlier partitions of its weekday do not pass either."""

    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        missing = self._missing(now, past, subject)
        return None if missing is None else missing / (_UNIT_ROWS + _UNIT_SHARE * now.rows)

    def finding(self, now: Observation, past: Past, subject: str) -> Finding | None:
        stretch, missing = self.stretch(now, past, subject), self._missing(now, past, subject)
        assert stretch and missing
        words, is_inside = self.words(now, past, subject, stretch), math.isfinite(stretch.high - stretch.low)
        if not words or _has_moved(now, past, subject, stretch, missing):
            return None
        least = max(min(_UNIT_SHARE * now.rows, _MANY_ROWS), ONE_READING if is_inside else 0)
        return Finding(f"{words} {probably_missing(missing)}", missing, may_hold=missing >= least)

    def _missing(self, now: Observation, past: Past, column: str) -> float | None:
        if not (stretch := self.stretch(now, past, column)):
            return None
        # Most stretches are empty in other partitions too, which the last few are enough to show.
        usual = _shares(now, past[-_FEWEST:], column, stretch)
        if len(usual) == _FEWEST and max(usual) < self.floor * _UNIT_SHARE:
            return _without_largest(usual) * now.rows
        usual += _shares(now, past[-_COMPARED:-_FEWEST], column, stretch)
        if len(usual) < _FEWEST:
            return None
        if not (share := _without_largest(usual)):
            return 0
        # Weekends and nights keep other hours.
        if not (same := _shares(now, now.once(alike, past), column, stretch)):
            return None
        accepted = _shares(
            now, [other for other in now.once(taught, past) if self.name in other.taught], column, stretch
        )
        share = min([share, 1.5 * _without_largest(same), *accepted, 0.9])
        return max(share / (1 - share) * (now.sketch.axes[column].rows - stretch.rows) - stretch.rows, 0)


class Start(_Stretches):
    name, share = "start", 0.025

    def stretch(self, now: Observation, past: Past, column: str) -> Stretch:
        return Stretch(-math.inf, now.sketch.axes[column].knots[0])

    def words(self, now: Observation, past: Past, column: str, stretch: Stretch) -> str | None:
        scale, usual = now.sketch.axes[column].scale, median_low(axis.knots[0] for axis, _ in _usual(now, past, column))
        if usual >= stretch.high:
            return None
        return (
            f"No rows before {place(now, scale, stretch.high)} in the column {column}, "
            f"where recent partitions start at {place(now, scale, usual)}."
        )


class End(_Stretches):
    name, share = "end", 0.2

    def stretch(self, now: Observation, past: Past, column: str) -> Stretch | None:
        series = past[-1].sketch.series.get(column) if past else None
        if series and past[-1].rows <= series.distinct > series.length / 2:  # where it ends only repeats the count
            return None
        return Stretch(now.sketch.axes[column].knots[-1], math.inf)

    def words(self, now: Observation, past: Past, column: str, stretch: Stretch) -> str | None:
        usual = median_high(axis.knots[-1] - longer for axis, longer in _usual(now, past, column))
        scale = now.sketch.axes[column].scale
        if usual <= stretch.low:
            return None
        return (
            f"No rows after {place(now, scale, stretch.low)} in the column {column}, "
            f"where recent partitions run to {place(now, scale, usual)}."
        )


class Hole(_Stretches):
    name, share, learns_size = "hole", 0.175, True

    def stretch(self, now: Observation, past: Past, column: str) -> Stretch | None:
        """Return the gap in which two earlier partitions have most rows."""
        _, knots, before, on, gaps = axis = now.sketch.axes[column]
        guides = _axes(now, [*past[-1:], *now.once(alike, past)[-1:]], column)
        if not gaps:
            return Stretch(knots[0], knots[0])
        if not guides or (0 < abs(now.seconds - past[-1].seconds) <= 3600 and now.seconds % 86_400):
            return None
        stretches = [Stretch(knots[at], knots[at + 1], before[at + 1] - before[at] - on[at]) for at in gaps]
        if axis.scale == Scale.TEXT:  # a knot may fall just beside the hole
            pairs = zip(pairwise(stretches), on[1:], strict=False)
            stretches = [Stretch(a.low, b.high, a.rows + between + b.rows) for (a, b), between in pairs] or stretches
        return max(
            stretches,
            key=lambda one: (
                min(guide.rows_between(one.low, one.high) / guide.rows for guide, _ in guides) - one.rows / axis.rows
            ),
        )

    def words(self, now: Observation, past: Past, column: str, stretch: Stretch) -> str:
        low, high = (place(now, now.sketch.axes[column].scale, value) for value in stretch[:2])
        some = "Few" if stretch.rows else "No"
        return f"{some} rows between {low} and {high} in the column {column}, unlike in recent partitions."


def _axes(now: Observation, others: Past, column: str) -> list[tuple[Axis, int]]:
    """Return their axes, each with the seconds by which its period is longer than this one."""
    scale = now.sketch.axes[column].scale
    return [
        (axis, other.seconds - now.seconds if scale in _TIMES else 0)
        for other in others
        if (axis := other.sketch.axes.get(column)) and axis.scale == scale
    ]


def _usual(now: Observation, past: Past, column: str) -> list[tuple[Axis, int]]:
    return _axes(now, now.once(alike, past), column)


def _shares(now: Observation, others: Past, column: str, stretch: Stretch) -> list[float]:
    low, high, _ = stretch
    return [
        axis.rows_between(low + longer if high == math.inf and longer > 0 else low, high) / axis.rows
        for axis, longer in _axes(now, others, column)
    ]


def _without_largest(shares: list[float]) -> float:
    return (sum(shares) - max(shares)) / (len(shares) - 1) if len(shares) > 1 else shares[0]


def _has_moved(now: Observation, past: Past, column: str, stretch: Stretch, missing: float) -> bool:
    """Say whether the rows are elsewhere on the axis, as after a change of clocks or of opening hours."""
    axis, earlier = now.sketch.axes[column], [other for other, _ in _usual(now, past, column)]
    first, last = min(other.knots[0] for other in earlier), max(other.knots[-1] for other in earlier)
    # Some of the earlier ones may have moved already, so each is compared by itself.
    moves = [(axis.knots[0] - other.knots[0], axis.knots[-1] - other.knots[-1]) for other in earlier]
    sooner = [start < end / 2 for start, end in moves if end < 0 and stretch.high == math.inf]
    later = [end > start / 2 for start, end in moves if start > 0 and stretch.low == -math.inf]
    if (sooner or later) and all(sooner + later):
        return True
    newest = earlier[-1]
    empty = [(newest.knots[at], newest.knots[at + 1]) for at in newest.gaps if newest.scale != Scale.TEXT]
    for low, high in [(-math.inf, first), (last, math.inf), *empty]:
        usual = max(other.rows_between(low, high) / other.rows for other in earlier) * axis.rows
        if axis.rows_between(low, high) - usual > missing / 2 and usual < missing / 4:
            return True
    return False
