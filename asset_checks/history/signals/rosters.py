"""A sender, a place or an hour that is always there, and is now gone."""

import math
from collections.abc import Collection
from itertools import dropwhile
from typing import NamedTuple

from asset_checks.history.observation import Observation, Past, alike, taught
from asset_checks.history.rhythm import is_weekend
from asset_checks.history.signals.signal import Basis, Finding, Signal, probably_missing
from asset_checks.history.sketch import Roster
from fullcount.project.history import HistoryChecks
from fullcount.wording import listed, quoted

_LEAST_STREAK, _MOST_STREAK = 7, 42
_FEWEST = 4  # rows; chance leaves out any value with fewer
_UNIT = 4  # of surprise


class Absence(NamedTuple):
    value: str
    rows: float  # that were expected
    surprise: float


class Absent(Signal):
    name, share, basis, floor = "roster", 0.06, Basis.PLACE, 1.75

    def is_wanted(self, settings: HistoryChecks) -> bool:
        return settings.rosters

    def subjects(self, now: Observation) -> Collection[str]:
        return now.sketch.rosters

    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        if len(past) < _LEAST_STREAK or subject not in past[-1].sketch.rosters:
            return None
        return max((absence.surprise for absence in _absences(now, past, subject)), default=0) / _UNIT

    def finding(self, now: Observation, past: Past, subject: str) -> Finding | None:
        gone = sorted(_absences(now, past, subject), key=lambda absence: -absence.surprise)
        gone = [absence for absence in gone if 2 * absence.surprise >= gone[0].surprise]
        missing, earlier = sum(absence.rows for absence in gone), _rosters(past[-_LEAST_STREAK:], subject)
        roster = now.sketch.rosters[subject]
        new = sum(rows for value, rows in roster.rows.items() if sum(other.has(value) for other, _ in earlier) <= 1)
        usual = max(
            sum(rows for value, rows in one.rows.items() if not all(other.has(value) for other, _ in earlier))
            for one, _ in earlier
        )
        if new > missing / 2 and new > usual / 2:  # a new name or range has taken their place
            return None
        values = listed([quoted(absence.value) for absence in gone])
        return Finding(
            f"No rows have {subject} {values}, which every recent partition had. {probably_missing(missing)}", missing
        )


def _absences(now: Observation, past: Past, column: str) -> list[Absence]:
    roster, absences = now.sketch.rosters[column], []
    last = _rosters([past[-1], *now.once(alike, past)[-1:]], column)
    unnamed = {value for one, _ in last for value in one.rows.keys() - roster.rows.keys() if one.rows[value] >= _FEWEST}
    if not (gone := sorted(value for value in unnamed if not roster.has(value))):
        return []
    same = _rosters(now.once(alike, past), column)
    same += _rosters([other for other in now.once(taught, past) if Absent.name in other.taught], column) if same else []
    for value in gone:
        if same and all(other.has(value) for other, _ in same) and (earlier := _always_in(now, past, column, value)):
            absences.append(_absence(value, earlier, now.rows))
    return absences


def _always_in(now: Observation, past: Past, column: str, value: str) -> list[tuple[Roster, int]]:
    """Return the recent rosters if all have the value, or else those of the same kind of day and hour if these do."""
    day = now.rhythm.a_day
    cadence = now.calendar.cadence
    kind = is_weekend(cadence, now.position)
    for like_only in (False, True):
        others = [
            other
            for other in past[-_MOST_STREAK * (day if like_only else 1) :]
            if not like_only
            or ((now.position - other.position) % day == 0 and is_weekend(cadence, other.position) == kind)
        ]
        rosters = list(dropwhile(lambda one: not one[0].has(value), _rosters(others, column)))  # it may be newer
        if len(rosters) >= max(_LEAST_STREAK, len(others) // 2) and all(roster.has(value) for roster, _ in rosters):
            return rosters if 2 * sum(value in roster.rows for roster, _ in rosters) > len(rosters) else []
    return []


def _absence(value: str, earlier: list[tuple[Roster, int]], rows: int) -> Absence:
    """Rows come in clumps, like the items of a basket. The steadier a value has been, the more clumps it has."""
    # One that is not named has fewer rows than any that is.
    counts = [roster.rows.get(value) or min(roster.rows.values()) / 3 for roster, _ in earlier]
    total = sum(size for _, size in earlier)
    share = sum(counts) / total
    clump = sum(
        (count - share * size) ** 2 / (share * size) for count, (_, size) in zip(counts, earlier, strict=True)
    ) / (len(counts) - 1)
    expected = share * rows / max(1 - share, 0.1)
    # Extra rows on a busy day need not be spread like the usual ones.
    clumps = share * min(rows, total / len(counts)) / max((1 + clump) / 2, 1)
    return Absence(value, expected, len(counts) * math.log1p(clumps / len(counts)))


def _rosters(others: Past, column: str) -> list[tuple[Roster, int]]:
    return [(roster, other.rows) for other in others if (roster := other.sketch.rosters.get(column))]
