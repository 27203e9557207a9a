"""Partition keys and the stretches of time that they stand for. Keys are spelled as Dagster spells them."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

from fullcount.errors import UsageError

UNPARTITIONED = ""  # the key of the only partition of an unpartitioned asset
HOUR_FORMAT = "%Y-%m-%d-%H:%M"
_INSTANT = timedelta(microseconds=1)


class Cadence(StrEnum):
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


@dataclass(frozen=True)
class Interval:
    """From `start` up to, but not including, `end`. Both are in UTC."""

    start: datetime
    end: datetime


@dataclass(frozen=True)
class Calendar:
    """Numbers the periods of one cadence, so that neighbours differ by one."""

    cadence: Cadence
    zone: ZoneInfo
    weekday: int = 0  # on which weeks start; Monday is 0

    def period_at(self, moment: datetime) -> int:
        local = moment.astimezone(self.zone)
        if self.cadence is Cadence.HOUR:
            return int(local.replace(minute=0, second=0, microsecond=0).timestamp() // 3600)
        return self._period_of_day(local.date())

    def period_of(self, key: str) -> int:
        if self.cadence is Cadence.HOUR:
            return self.period_at(interval_of(key, self.zone).start)
        return self._period_of_day(date.fromisoformat(key[: len("2025-03-05")]))

    @lru_cache(maxsize=1 << 16)  # noqa: B019 - each asset of a plan asks for the same keys
    def key(self, period: int) -> str:
        if self.cadence is not Cadence.HOUR:
            return self._first_day(period).isoformat()
        local = self.start(period).astimezone(self.zone)
        # The hour that comes twice when clocks go back carries its offset the second time.
        return local.strftime(f"{HOUR_FORMAT}%z" if local.fold else HOUR_FORMAT)

    def start(self, period: int) -> datetime:
        if self.cadence is not Cadence.HOUR:
            return datetime.combine(self._first_day(period), time(), self.zone).astimezone(UTC)
        whole = datetime.fromtimestamp(period * 3600, UTC)
        return whole + timedelta(minutes=-whole.astimezone(self.zone).minute % 60)

    def interval(self, period: int) -> Interval:
        return Interval(self.start(period), self.start(period + 1))

    def overlapping(self, interval: Interval) -> range:
        return range(self.period_at(interval.start), self.period_at(interval.end - _INSTANT) + 1)

    def _period_of_day(self, day: date) -> int:
        if self.cadence is Cadence.DAY:
            return day.toordinal()
        if self.cadence is Cadence.WEEK:
            return (day.toordinal() - 1 - self.weekday) // 7
        return day.year * 12 + day.month - 1

    def _first_day(self, period: int) -> date:
        if self.cadence is Cadence.DAY:
            return date.fromordinal(period)
        if self.cadence is Cadence.WEEK:
            return date.fromordinal(period * 7 + 1 + self.weekday)
        return date(period // 12, period % 12 + 1, 1)


def interval_of(text: str, zone: ZoneInfo) -> Interval:
    """Return the month (2025-03), day (2025-03-05) or hour (2025-03-05-14:00) that a person wrote."""
    try:
        if len(text) > len("2025-03-05"):
            moment = datetime.fromisoformat(text)
            start = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
            return Interval(start, start + timedelta(hours=1))
        is_month = len(text) == len("2025-03")
        calendar = Calendar(Cadence.MONTH if is_month else Cadence.DAY, zone)
        return calendar.interval(calendar.period_of(f"{text}-01" if is_month else text))
    except (ValueError, OverflowError):
        raise UsageError(
            f"`{text}` is not a partition key. Write 2025-03-05 for a day, or 2025-03-05-14:00 for an hour."
        ) from None


@dataclass(frozen=True)
class Span:
    """The partitions that an asset has or is owed. It grows with time, unless it is closed."""

    calendar: Calendar
    periods: range
    closed: bool = False

    @cached_property
    def keys(self) -> list[str]:
        return [self.calendar.key(period) for period in self.periods]

    def keys_of(self, periods: range) -> list[str]:
        if self.periods.start <= periods.start <= periods.stop <= self.periods.stop:
            return self.keys[periods.start - self.periods.start : periods.stop - self.periods.start]
        return [self.calendar.key(period) for period in periods]

    def within(self, start: datetime | None, end: datetime | None) -> range:
        """Return the periods that overlap a stretch of time, which may be open at either end."""
        first = self.calendar.period_at(start) if start else self.periods.start
        stop = self.calendar.overlapping(Interval(end, end)).stop if end else self.periods.stop
        return range(max(first, self.periods.start), min(stop, self.periods.stop))
