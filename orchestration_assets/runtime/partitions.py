"""An asset's span as Dagster's partitions, and a window as its partition mapping."""

from typing import Any

import dagster as dg

from fullcount.partitions.timeline import Timeline
from fullcount.partitions.windows import window_of
from fullcount.periods import Cadence, Span
from fullcount.project.asset import Asset


def partitions_of(timeline: Timeline, name: str) -> dg.TimeWindowPartitionsDefinition | None:
    span = timeline.span(name)
    return _definition(span, span.calendar.period_at(timeline.now)) if span else None


def mapping_of(timeline: Timeline, asset: Asset, parent: str) -> dg.PartitionMapping | None:
    own, upstream = timeline.span(asset.name), timeline.span(parent)
    if not own or not upstream:
        return None
    items = [item for item in asset.inputs if item.asset == parent]
    if not all(item.follows_partition for item in items):
        return dg.AllPartitionMapping()
    # Dagster counts offsets in the downstream asset's periods, which says nothing exact across cadences.
    period, is_alike = own.periods.start, own.calendar.cadence is upstream.calendar.cadence
    starts = (window_of(item, own.calendar, period, own.calendar).start for item in items if is_alike)
    offset = min(starts, default=period) - period
    return dg.TimeWindowPartitionMapping(start_offset=offset, allow_nonexistent_upstream_partitions=True)


def _definition(span: Span, present: int) -> dg.TimeWindowPartitionsDefinition:
    calendar, periods = span.calendar, span.periods
    settings: dict[str, Any] = {
        "start_date": calendar.start(periods.start).astimezone(calendar.zone).replace(tzinfo=None),
        "timezone": calendar.zone.key,
        # The period in progress is a partition too, since its file may come before it ends.
        "end_offset": max(1, periods.stop - present),
    }
    if span.closed:
        stop = max(periods.stop, periods.start + 1)
        settings["end_date"] = calendar.start(stop).astimezone(calendar.zone).replace(tzinfo=None)
    if calendar.cadence is Cadence.WEEK:
        return dg.WeeklyPartitionsDefinition(day_offset=(calendar.weekday + 1) % 7, **settings)
    if calendar.cadence is Cadence.MONTH:
        return dg.MonthlyPartitionsDefinition(**settings)
    return (dg.HourlyPartitionsDefinition if calendar.cadence is Cadence.HOUR else dg.DailyPartitionsDefinition)(
        **settings
    )
