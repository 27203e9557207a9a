"""How often files come, from the times in their names."""

from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple
from zoneinfo import ZoneInfo

from fullcount.periods import Cadence, Calendar

_ZONE = ZoneInfo(str(UTC))


class Rhythm(NamedTuple):
    calendar: Calendar
    regularity: float  # the share of periods, from the first to the last, that have a file


def rhythm_of(times: Collection[datetime], directives: Collection[str]) -> Rhythm:
    """Return the longest period that keeps the stated times apart and suits the usual step between them."""
    return max(
        (_rhythm(calendar, times) for calendar in _calendars(times, set(directives))), key=lambda one: one.regularity
    )


def is_hourly(times: Collection[datetime]) -> bool:
    """One time on each day is the time of export."""
    return len(set(times)) >= 1.5 * len({time.date() for time in times})


def _calendars(times: Collection[datetime], directives: set[str]) -> list[Calendar]:
    days = sorted({time.date() for time in times})
    if "H" in directives and is_hourly(times):
        return [Calendar(Cadence.HOUR, _ZONE)]
    if not directives & {"d", "j"}:
        return [Calendar(Cadence.WEEK if "V" in directives else Cadence.MONTH, _ZONE)]
    step = median_low([later - day for day, later in pairwise(days)] or [timedelta(1)])
    if step.days >= 25 and _keeps_apart(months := Calendar(Cadence.MONTH, _ZONE), days):
        return [months]
    # A weekly file may come a day early or late, so the week need not start on the first file's weekday.
    weeks = [Calendar(Cadence.WEEK, _ZONE, (days[0].weekday() - back) % 7) for back in range(7)]
    return [week for week in weeks if step.days >= 6 and _keeps_apart(week, days)] or [Calendar(Cadence.DAY, _ZONE)]


def _keeps_apart(calendar: Calendar, days: list[date]) -> bool:
    return len({calendar.period_of(str(day)) for day in days}) == len(days)


def _rhythm(calendar: Calendar, times: Collection[datetime]) -> Rhythm:
    periods = set(map(calendar.period_at, times))
    return Rhythm(calendar, len(periods) / (max(periods) - min(periods) + 1))
