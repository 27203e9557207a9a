"""One sender's rows are far fewer than the others' imply, in a file that lists each sender's rows together.

There a cut or a lost page takes part of one group, and leaves no gap in time and no sender absent.
"""

import math
from collections.abc import Collection
from statistics import median, median_low
from typing import NamedTuple

from asset_checks.history.observation import Observation, Past, alike, recent, taught
from asset_checks.history.signals.signal import Basis, Finding, Signal, probably_missing
from asset_checks.history.sketch import Roster
from fullcount.project.history import HistoryChecks
from fullcount.wording import counted, quoted

_UNIT = 2  # deviations
_LEAST_NOISE = 0.01  # of a large group


class Shortfall(NamedTuple):
    size: float
    value: str
    rows: int
    expected: float


class Thinned(Signal):
    name, share, basis, floor = "thinned", 0.04, Basis.PLACE, 2

    def is_wanted(self, settings: HistoryChecks) -> bool:
        return settings.rosters

    def subjects(self, now: Observation) -> Collection[str]:
        return [column for column, roster in now.sketch.rosters.items() if roster.is_grouped]

    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        shortfall = _largest_shortfall(now, past, subject)
        return shortfall.size if shortfall else None

    def finding(self, now: Observation, past: Past, subject: str) -> Finding | None:
        shortfall = _largest_shortfall(now, past, subject)
        assert shortfall
        _, value, rows, expected = shortfall
        return Finding(
            f"It has {counted(rows, 'row')} for {subject} {quoted(value)}, where {expected:,.0f} were expected. "
            f"{probably_missing(expected - rows)}",
            expected - rows,
        )


def _largest_shortfall(now: Observation, past: Past, column: str) -> Shortfall | None:
    roster = now.sketch.rosters[column]
    accepted = [other for other in now.once(taught, past) if Thinned.name in other.taught]
    same, allowed = (
        [_scaled(earlier, roster) for earlier in _rosters(others, column)]
        for others in (now.once(alike, past), accepted)
    )
    lately = _rosters(now.once(recent, past), column)
    shortfalls = []
    for value, rows in roster.rows.items() if len(same) > 1 else ():
        # The items of one basket lie together too, but its customer is not there day after day.
        if not all(value in one for one in same) or 3 * sum(value in one.rows for one in lately) < 2 * len(lately):
            continue
        expected = min([median(one[value] for one in same), *(one[value] for one in allowed if value in one)])
        deviation = 1 + math.sqrt(expected * (1 + expected / (now.rows - rows))) + _LEAST_NOISE * expected
        # It is the square of a normal error that falls off exponentially, as calibration takes sizes to.
        size = (max(expected - rows, 0) / deviation / _UNIT) ** 2
        shortfalls.append(Shortfall(size, value, rows, expected))
    return max(shortfalls, default=None)


def _rosters(others: Past, column: str) -> list[Roster]:
    return [roster for other in others if (roster := other.sketch.rosters.get(column))]


def _scaled(earlier: Roster, now: Roster) -> dict[str, float]:
    """Return each group of an earlier partition as it would be today, going by the others."""
    shared = {value: rows for value, rows in earlier.rows.items() if value in now.rows}
    if len(shared) < 2:
        return {}
    then, today = sum(shared.values()), sum(now.rows[value] for value in shared)
    # A group is expected to grow only if most have.
    most = max(median_low(now.rows[value] / rows for value, rows in shared.items()), 1)
    return {value: rows * min((today - now.rows[value]) / (then - rows), most) for value, rows in shared.items()}
