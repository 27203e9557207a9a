"""Resolve an asset's declared inputs to published artifacts, or say why they cannot be yet."""

from dataclasses import dataclass
from typing import Any

from fullcount.ledger.attempts import attempts_by_id
from fullcount.ledger.database import Ledger
from fullcount.partitions.timeline import Timeline
from fullcount.partitions.windows import standing_window, window_of
from fullcount.periods import UNPARTITIONED, Span
from fullcount.project.asset import Asset
from fullcount.project.inputs import Input
from fullcount.records import Head, Pin, Pinned, Status
from fullcount.wording import label, listed


@dataclass(frozen=True)
class Unready:
    reason: str
    is_final: bool = False  # an input is absent for good, so there is nothing to wait for
    is_news: bool = False  # whoever ran it would not expect this wait, and must be told


def usable(head: Head | None) -> Pin | None:
    """Return what may be built on: the served version, unless that very content has since failed a check."""
    if head is None or (head.status == Status.HELD and head.content == head.served_content):
        return None
    return head.served


class Pinner:
    """Pins the inputs of one asset's partitions against one reading of the ledger."""

    def __init__(
        self, asset: Asset, timeline: Timeline, heads: dict[str, dict[str, Head]], ledger: Ledger | None = None
    ) -> None:
        """Without the ledger, the pins lack their metadata."""
        self._asset, self._timeline, self._heads, self._ledger = asset, timeline, heads, ledger
        self._span = timeline.span(asset.name)
        # An input that is the same for every partition is resolved once.
        self._shared = {
            item.name: self._resolve(item, UNPARTITIONED)
            for item in asset.inputs
            if not (self._span and item.follows_partition and timeline.span(item.asset))
        }

    def pin(self, partition: str) -> tuple[Pinned, ...] | Unready:
        found = [self._shared.get(item.name) or self._resolve(item, partition) for item in self._asset.inputs]
        if unready := [item for item in found if isinstance(item, Unready)]:
            return max(unready, key=lambda item: item.is_final)
        return tuple(item for item in found if isinstance(item, Pinned))

    def keys_read(self, item: Input, partition: str) -> list[str]:
        """Return the partitions of an input that this partition reads, whether they are there or not."""
        span = self._timeline.span(item.asset)
        if span is None:
            return [UNPARTITIONED]
        if self._span and item.follows_partition:
            own = self._span.calendar
            if not item.size and own == span.calendar:
                return [partition]
            periods = window_of(item, own, own.period_of(partition), span.calendar)
        else:
            periods = standing_window(item, span, self._published_until(item.asset, span))
        return [span.calendar.key(period) for period in periods]

    def _resolve(self, item: Input, partition: str) -> Pinned | Unready:
        if item.champion:
            from fullcount.releases.champions import pin_champion

            found = pin_champion(self._timeline.site.project, self._timeline.site.ledger, item)
            return Unready(found) if isinstance(found, str) else found
        heads = self._heads[item.asset]
        pins, gaps, holes = [], [], []
        for key in self.keys_read(item, partition):
            head = heads.get(key)
            if pin := usable(head):
                pins.append(pin)
            elif item.allow_gaps or (head and head.status == Status.ABSENT):
                gaps.append(key)
            else:
                holes.append(key)
        if pins and not holes:
            return Pinned(item.name, item.asset, tuple(pins), tuple(gaps), self._metadata(item, pins[-1]))
        if gaps and not holes and all(key in heads and heads[key].status == Status.ABSENT for key in gaps):
            return Unready(f"Its input {label(item.asset, listed(gaps))} is absent.", is_final=True)
        states = [f"{key} ({heads[key].status if key in heads else 'missing'})".lstrip() for key in holes or gaps]
        return Unready(f"Waits for {item.asset} {listed(states, 3) or '(too few partitions are published)'}.")

    def _metadata(self, item: Input, pin: Pin) -> dict[str, Any]:
        if not (item.metadata and self._ledger):
            return {}
        (served,) = attempts_by_id(self._ledger, [self._heads[pin.asset][pin.partition].served_id or 0]).values()
        return {name: served.result.details[name] for name in item.metadata if name in served.result.details}

    def _published_until(self, name: str, span: Span) -> int:
        heads = self._heads[name]
        newest = next((key for key in reversed(span.keys) if key in heads and heads[key].served_id), None)
        return span.calendar.period_of(newest) + 1 if newest else span.periods.start
