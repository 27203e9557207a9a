"""The keys that each of an asset's partitions reads of its inputs, whether they are published or not."""

from collections.abc import Mapping
from itertools import islice

from fullcount.partitions.standing import standing_periods
from fullcount.partitions.timeline import Timeline
from fullcount.partitions.windows import window_of
from fullcount.periods import UNPARTITIONED, Span
from fullcount.project.asset import Asset
from fullcount.project.inputs import Input
from fullcount.records import Head


class Reads:
    def __init__(self, asset: Asset, timeline: Timeline, heads: Mapping[str, dict[str, Head]]) -> None:
        self._asset, self._timeline, self._heads = asset, timeline, heads
        self._span = timeline.span(asset.name)

    def varies(self, item: Input) -> bool:
        """Say whether the asset's partitions read different partitions of the input."""
        return bool(self._span and item.follows_partition and self._timeline.span(item.asset))

    def keys(self, item: Input, partition: str) -> list[str]:
        span = self._timeline.span(item.asset)
        if span is None:
            return [UNPARTITIONED]
        if not (self._span and item.follows_partition):
            return span.keys_of(standing_periods(self._timeline, item, self._published_until))
        own = self._span.calendar
        if own == span.calendar and not (item.window or item.first or item.offset):
            return [partition]
        periods = window_of(item, own, own.period_of(partition), span.calendar)
        if item.asset == self._asset.name:
            return self._own_earlier(item, span, periods)
        start = (
            max(periods.start, span.periods.start) if item.grows or self._asset.takes_partial_periods else periods.start
        )
        stop = min(periods.stop, span.periods.stop) if self._asset.takes_partial_periods else periods.stop
        return span.keys_of(range(start, stop if start < stop else periods.stop))

    def _own_earlier(self, item: Input, span: Span, periods: range) -> list[str]:
        """A running total goes on from the partition before one that is absent."""
        heads = self._heads[item.asset]
        first = max(periods.start, span.periods.start) if item.grows else span.periods.start
        earlier = map(span.calendar.key, reversed(range(first, periods.stop)))
        present = (key for key in earlier if not (key in heads and heads[key].is_absent_for_good))
        return list(islice(present, len(periods)))[::-1]

    def _published_until(self, name: str, span: Span) -> int:
        heads = self._heads[name]
        newest = next((key for key in reversed(span.keys) if key in heads and heads[key].served_id), None)
        return span.calendar.period_of(newest) + 1 if newest else span.periods.start
