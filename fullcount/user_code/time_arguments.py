"""What the user's code gets in place of the clock."""

from typing import Any
from zoneinfo import ZoneInfo

from fullcount.periods import Interval


def time_arguments(partition: str, interval: Interval | None, zone: ZoneInfo) -> dict[str, Any]:
    if not interval:
        return {"partition": partition}
    start, end = interval.start.astimezone(zone), interval.end.astimezone(zone)
    return {"partition": partition, "partition_date": start.date(), "partition_start": start, "partition_end": end}
