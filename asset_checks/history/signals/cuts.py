"""Coincidences that mark an export which stopped early: a round count, a ceiling, an unusual last row."""

import math
from itertools import pairwise

from asset_checks.history.forecast import forecast_of
from asset_checks.history.observation import Observation, Past
from asset_checks.history.signals.places import place
from asset_checks.history.signals.signal import Basis, Finding, Signal, probably_missing
from asset_checks.history.sketch import PER_MILLE
from fullcount.project.history import HistoryChecks
from fullcount.wording import counted, quoted

_ROUND = {500, *(first * 10**zeros for first in (10, 15, 20, 25, 30, 50) for zeros in range(2, 8))}
# A header may count towards these.
_OF_LINES = {*(10**zeros for zeros in range(3, 9)), *(2**bits for bits in (10, 12, 14, 15, 16, 20))}
LIMITS = _ROUND | _OF_LINES | {limit - 1 for limit in _OF_LINES} | {2**16 - 2}
_LEAST_STREAK = 14
_RARE = math.log(30)


class Limit(Signal):
    name, share, basis = "limit", 0.025, Basis.COINCIDENCE

    def is_wanted(self, settings: HistoryChecks) -> bool:
        return settings.volume

    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        forecast, hits = now.once(forecast_of, past), [earlier for earlier in past if earlier.rows == now.rows]
        if not forecast or len(forecast.errors) < now.rhythm.recent or any(self.name in hit.taught for hit in hits):
            return None
        # The chance of any one count. A table that often stays as it was repeats counts by nature.
        others = [(a.rows, b.rows) for a, b in pairwise(past) if b.rows != now.rows] if hits else []
        ties = sum(a == b for a, b in others) / max(len(others), 1)
        exact = -math.log(min(1 / max(3 * forecast.spread, 1) + ties, 1))
        is_limit, is_ceiling = now.rows in LIMITS, bool(hits) and all(earlier.rows <= now.rows for earlier in past)
        # A full grid is a ceiling too, so one that is not round must be new.
        is_new = len(past) > 2 * _LEAST_STREAK and len(hits) > 1 and hits[0] in past[-_LEAST_STREAK:]
        is_varied = len(past) >= _LEAST_STREAK and 2 * len(hits) < len(past) and exact > _RARE
        if is_ceiling and is_varied and (is_limit or is_new):
            return exact * min(len(hits) + is_limit, 3)
        if is_varied and len(capped := _at_a_lower_ceiling(now, past)) > 1:
            return exact * min(len(capped), 3)
        is_short = forecast.rows - now.rows > max(forecast.spread / 2, now.rows / 200)
        return exact if is_limit and is_short and len(hits) < 2 else None

    def finding(self, now: Observation, past: Past, subject: str) -> Finding | None:
        forecast, hits = now.once(forecast_of, past), sum(earlier.rows == now.rows for earlier in past)
        assert forecast
        start = f"It has exactly {counted(now.rows, 'row')}"
        if hits and all(earlier.rows <= now.rows for earlier in past):
            return Finding(
                f"{start}, like {counted(hits, 'earlier partition')}, and none has had more. "
                "The export is probably capped."
            )
        if len(capped := _at_a_lower_ceiling(now, past)) > 1:
            return Finding(
                f"{start}, like {counted(len(capped), 'other partition')} since {capped[0].key}, and none has had "
                "more since. The export is probably capped."
            )
        return Finding(
            f"{start}, a usual limit of exports, where {forecast.rows:,.0f} were expected. "
            "It was probably cut off there."
        )


class LastRow(Signal):
    """A file that has always ended with the same place or hour. It tells even of one row."""

    name, share, basis = "last_row", 0.1, Basis.COINCIDENCE

    def is_wanted(self, settings: HistoryChecks) -> bool:
        return settings.gaps

    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        forecast = now.once(forecast_of, past)
        if not forecast or forecast.rows - now.rows < max(0.5, forecast.spread):
            return None
        _, streak = _longest_habit(now, past)
        return math.log(streak + 2) if streak >= _LEAST_STREAK else None

    def finding(self, now: Observation, past: Past, subject: str) -> Finding | None:
        (column, streak), forecast = _longest_habit(now, past), now.once(forecast_of, past)
        assert forecast
        missing = forecast.rows - now.rows
        return Finding(
            f"Its last row has {column} {_shown(now, now, column)}, where the last {streak} partitions ended with "
            f"{_shown(now, past[-1], column)}. {probably_missing(missing)}",
            missing,
        )


def _at_a_lower_ceiling(now: Observation, past: Past) -> Past:
    """Return the recent partitions of this size, held ones too, since the last that was larger."""
    first = past[-_LEAST_STREAK:][0].period
    latest = sorted((one for one in (*past, *now.held_before) if one.period >= first), key=lambda one: one.period)
    larger = max((one.period for one in latest if one.rows > now.rows), default=first - 1)
    has_been_larger = any(one.rows > now.rows for one in past)
    return [one for one in latest if one.period > larger and one.rows == now.rows] if has_been_larger else []


def _longest_habit(now: Observation, past: Past) -> tuple[str, int]:
    """Return the column whose last value is not the usual one, and for how many partitions that had lasted."""
    best, usual = ("", 0), past[-1].sketch.last_row
    for column, value in now.sketch.last_row.items():
        if (
            column in usual
            and value != usual[column]
            and now.seconds == past[-1].seconds
            and _is_by_order(past[-1], column)
        ):
            others = (
                at
                for at, earlier in enumerate(reversed(past))
                if earlier.sketch.last_row.get(column, ...) != usual[column]
            )
            best = max(best, (column, next(others, len(past))), key=lambda habit: habit[1])
    return best


def _is_by_order(partition: Observation, column: str) -> bool:
    """A value that many rows have comes last by chance."""
    sketch, value = partition.sketch, partition.sketch.last_row[column]
    if value is None:
        return column in sketch.looks and sketch.looks[column].filled > PER_MILLE / 2
    return column not in sketch.rosters or sketch.rosters[column].rows.get(str(value), 0) <= partition.rows / 2


def _shown(now: Observation, partition: Observation, column: str) -> str:
    value = partition.sketch.last_row[column]
    if isinstance(value, int):
        return place(now, partition.sketch.axes[column].scale, value)
    return "empty" if value is None else quoted(value)
