"""An asset's span as Dagster's partitions, and a window as its partition mapping."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from fullcount.ledger.reported import newest_publications
from fullcount.partitions.timeline import Timeline
from fullcount.partitions.windows import covered_by, window_of
from fullcount.periods import UNPARTITIONED, Cadence, Span
from fullcount.project.asset import Asset

_RECENT = 30  # partitions


def partitions_of(timeline: Timeline, name: str) -> dg.TimeWindowPartitionsDefinition | None:
    """The period in progress is a partition only if the asset is known to come that early.

    Otherwise one would always be missing, and `AutomationCondition.eager()` below it would never fire.
    """
    if not (span := timeline.span(name)):
        return None
    calendar, present = span.calendar, span.calendar.period_at(timeline.now)
    recent = () if span.periods.stop != present else newest_publications(timeline.site.ledger, name, _RECENT)
    is_early = any(
        key in span.keys and at < calendar.start(calendar.period_of(key) + 1).timestamp() for key, at in recent
    )
    return _definition(span, present - is_early)


def exact_mapping(timeline: Timeline, asset: Asset, parent: str) -> dg.PartitionMapping | None:
    if not (timeline.span(asset.name) and timeline.span(parent)):
        return None
    if offsets := _offsets(timeline, asset, parent):
        return dg.TimeWindowPartitionMapping(*offsets, allow_nonexistent_upstream_partitions=True)
    return dg.AllPartitionMapping()


def shared_mapping(timeline: Timeline, asset: Asset, parent: str) -> dg.PartitionMapping | None:
    """Return one that is the same for all readers of the parent: that of the same period, where they differ."""
    if (exact := exact_mapping(timeline, asset, parent)) is None:
        return None
    readers = (other for other in timeline.site.project.assets.values() if other.cadence and parent in other.parents)
    are_alike = len({_offsets(timeline, reader, parent) for reader in readers}) == 1
    return exact if are_alike else dg.TimeWindowPartitionMapping(allow_nonexistent_upstream_partitions=True)


def mapped_keys(timeline: Timeline, asset: Asset, parent: str) -> Callable[[str], list[str]] | None:
    """Return which of the parent's partitions Dagster watches for each of the asset's, if it watches any."""
    own, upstream = timeline.span(asset.name), timeline.span(parent)
    if not upstream:
        return lambda _: [UNPARTITIONED]
    if not (own and (offsets := _offsets(timeline, asset, parent))):
        return None

    def keys(key: str) -> list[str]:
        covered = covered_by(own.calendar, own.calendar.period_of(key), upstream.calendar)
        return upstream.keys_of(range(covered.start + offsets[0], covered.stop + offsets[1]))

    return keys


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
        "end_offset": max(0, periods.stop - present),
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
