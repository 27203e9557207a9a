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
    """Dagster allows the readers of one asset within one definition a single mapping.

    Where their windows differ it is that of the same period. The engine goes by the real windows in any case.
    """
    if not (timeline.span(asset.name) and timeline.span(parent)):
        return None
    readers = (other for other in timeline.site.project.assets.values() if other.cadence and parent in other.parents)
    first, *others = {_offsets(timeline, reader, parent) for reader in readers}
    if first is None and not others:
        return dg.AllPartitionMapping()
    start, end = (0, 0) if others or not first else first
    return dg.TimeWindowPartitionMapping(start, end, allow_nonexistent_upstream_partitions=True)


def _offsets(timeline: Timeline, asset: Asset, parent: str) -> tuple[int, int] | None:
    """Return how far the first and the last period that it reads lie from its own, or None if that varies."""
    own, items = (
        timeline.span(asset.name),
        [item for item in (*asset.inputs, *asset.check_inputs) if item.asset == parent],
    )
    assert own
    if any(item.grows or not item.follows_partition for item in items):
        return None
    # Dagster counts offsets in the downstream asset's periods, which says nothing exact across cadences.
    if not items or asset.cadence is not timeline.site.project.assets[parent].cadence:
        return 0, 0
    windows = [window_of(item, own.calendar, period := own.periods.start, own.calendar) for item in items]
    return min(window.start for window in windows) - period, max(window.stop for window in windows) - 1 - period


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
