"""The periods by which a team's asset is compared: its partitions, or else the days on which it is checked."""

from datetime import UTC, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import dagster as dg

from fullcount.errors import UsageError
from fullcount.periods import Cadence, Calendar, Interval

_CADENCES = {"HOURLY": Cadence.HOUR, "DAILY": Cadence.DAY, "WEEKLY": Cadence.WEEK, "MONTHLY": Cadence.MONTH}


class Period(NamedTuple):
    number: int  # in the calendar
    partition: str  # as the team spells it
    interval: Interval


class Periods:
    def __init__(self, partitions: dg.PartitionsDefinition[Any] | None, every: str, timezone: str) -> None:
        self._partitions: dg.TimeWindowPartitionsDefinition | None = None
        if partitions is None:
            if every not in list(Cadence):
                raise UsageError(f"`every` must be one of {', '.join(Cadence)}.")
            self.calendar = Calendar(Cadence(every), ZoneInfo(timezone))
            return
        if not (isinstance(partitions, dg.TimeWindowPartitionsDefinition) and partitions.schedule_type):
            raise UsageError(
                "To be compared with its past, an asset needs hourly, daily, weekly or monthly partitions, or none."
            )
        self._partitions, weekly = partitions, partitions.schedule_type.name == "WEEKLY"
        weekday = (partitions.day_offset - 1) % 7 if weekly else 0
        self.calendar = Calendar(_CADENCES[partitions.schedule_type.name], ZoneInfo(partitions.timezone), weekday)

    def of_run(self, context: dg.AssetCheckExecutionContext, asset: dg.AssetKey) -> list[Period]:
        """Without a range, it is the newest partition. Without partitions, it is the period that has last ended."""
        if self._partitions is None:
            return [self._numbered(self.calendar.period_at(datetime.now(UTC)) - 1)]
        if context.has_partition_key or context.has_partition_key_range:
            return list(
                map(self._of_partition, self._partitions.get_partition_keys_in_range(context.partition_key_range))
            )
        return self._materialized(context, asset)[-1:]

    def readable_before(
        self, context: dg.AssetCheckExecutionContext, asset: dg.AssetKey, first: Period, most: int
    ) -> list[Period]:
        if self._partitions is None:
            return list(map(self._numbered, range(first.number - most, first.number)))
        return [
            period
            for period in self._materialized(context, asset)
            if first.number - most <= period.number < first.number
        ]

    def _materialized(self, context: dg.AssetCheckExecutionContext, asset: dg.AssetKey) -> list[Period]:
        assert self._partitions
        made = context.instance.get_materialized_partitions(asset)
        return [self._of_partition(key) for key in self._partitions.get_partition_keys() if key in made]

    def _of_partition(self, key: str) -> Period:
        assert self._partitions
        window = self._partitions.time_window_for_partition_key(key)
        interval = Interval(window.start.astimezone(UTC), window.end.astimezone(UTC))
        return Period(self.calendar.period_at(interval.start), key, interval)

    def _numbered(self, number: int) -> Period:
        return Period(number, self.calendar.key(number), self.calendar.interval(number))
