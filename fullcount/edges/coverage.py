"""Which partitions of the feeds went into a result, through its whole lineage, and which were left out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from fullcount.edges.branches import BRANCH
from fullcount.edges.versions import Place
from fullcount.ledger import tables
from fullcount.ledger.attempts import attempts_by_id, attempts_where
from fullcount.ledger.decisions import decisions_on
from fullcount.partitions.reads import Reads
from fullcount.partitions.timeline import Timeline
from fullcount.project.model import MONITOR
from fullcount.records import Attempt, Head, Pin, Status

_WITHDRAWALS = ("skip", "retract")


class Why(StrEnum):
    HELD = "held"
    FAILED = "failed"
    RETRACTED = "retracted"
    SKIPPED = "skipped"
    MISSING = "missing"
    NOT_BUILT = "not built"
    NEWER = "published since"
    BRANCHED = "skipped by its `when` condition"


class Omission(NamedTuple):
    asset: str
    why: Why


@dataclass
class Coverage:
    feeds: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    omitted: dict[Omission, set[str]] = field(default_factory=lambda: defaultdict(set))


class Lineage:
    """Goes by the pins on record, so it tells of a result as it was built, even if that is behind its inputs."""

    def __init__(
        self, timeline: Timeline, heads: Mapping[str, dict[str, Head]], is_day_off: Callable[[str, str], bool]
    ) -> None:
        self._timeline, self._heads, self._is_day_off = timeline, heads, is_day_off
        self._ledger, self._assets = timeline.site.ledger, timeline.site.project.assets
        self._reads = cache(lambda name: Reads(self._assets[name], timeline, heads))
        self._attempts: dict[int, Attempt] = {}
        self._withdrawn = cache(
            lambda name: {made.partition: made.kind for made in decisions_on(self._ledger, name, _WITHDRAWALS)}
        )

    def coverage(self, result: Pin) -> Coverage:
        found, seen, level = Coverage(), {result}, [result]
        gaps: set[Place] = set()
        while level:
            for pin in level:
                if self._assets[pin.asset].kind.is_delivered:
                    found.feeds[pin.asset].add(pin.partition)
            pins: set[Pin] = set()
            for attempt in self._makers([pin for pin in level if self._assets[pin.asset].inputs]):
                # What a champion was trained on is not what its scores are about.
                models = {item.name for item in self._assets[attempt.asset].inputs if item.champion}
                for pinned in attempt.inputs:
                    if pinned.asset in self._assets and pinned.name not in models:
                        pins.update(pinned.pins)
                        gaps.update(Place(pinned.asset, key) for key in pinned.gaps)
            level = list(pins - seen)
            seen |= pins
        for gap in gaps | self._stepped_over(seen):
            self._explain(gap, found)
        if not result.partition:
            self._add_newest(result.asset, found)
        return found

    def _makers(self, pins: list[Pin]) -> list[Attempt]:
        ids, older, columns = [], [], tables.attempts.c
        for pin in pins:
            head = self._heads[pin.asset].get(pin.partition)
            if head and head.served_id and head.served_artifact == pin.artifact:
                ids.append(head.served_id)
            else:
                same = columns.asset == pin.asset, columns.partition == pin.partition, columns.artifact == pin.artifact
                older += attempts_where(self._ledger, *same, columns.status == Status.PUBLISHED)[-1:]
        return [*self._by_id(ids), *older]

    def _by_id(self, ids: list[int]) -> list[Attempt]:
        if unread := set(ids) - self._attempts.keys():
            self._attempts |= attempts_by_id(self._ledger, unread)
        return [self._attempts[number] for number in ids]

    def _stepped_over(self, pins: Iterable[Pin]) -> set[Place]:
        """A running total goes on from the partition before an absent one, and records no gap."""
        chains = defaultdict(list)
        for pin in pins:
            if self._assets[pin.asset].reads_itself:
                chains[pin.asset].append(pin.partition)
        return {
            Place(name, key)
            for name, (first, last) in ((name, (min(keys), max(keys))) for name, keys in chains.items())
            for key, head in self._heads[name].items()
            if first < key < last and not head.served_id
        }

    def _explain(self, gap: Place, found: Coverage) -> None:
        """Follow a gap up to its causes. Name the gap too if good data is left out along with theirs."""
        causes, good, waiting, seen = set(), set(), [gap], {gap}
        while waiting:
            place = waiting.pop()
            if place != gap and self._is_served(place):
                good.add(place)
            elif why := self._why(place):
                found.omitted[Omission(place.asset, why)].add(place.partition)
                causes.add(why)
            elif not self._assets[place.asset].kind.is_delivered:
                read = set(self._read_by(place)) - seen
                waiting += read
                seen |= read
        kind = self._assets[gap.asset].kind
        is_owed = not kind.is_delivered and kind is not MONITOR  # which leaves out the rows of training on purpose
        if is_owed and good and causes != {Why.BRANCHED} and not self._why(gap):
            found.omitted[Omission(gap.asset, Why.NOT_BUILT)].add(gap.partition)

    def _why(self, place: Place) -> Why | None:
        """Return None for a day off, and where the reason is further up."""
        head, is_feed = self._heads[place.asset].get(place.partition), self._assets[place.asset].kind.is_delivered
        if head and head.status in (Status.HELD, Status.FAILED):
            return Why(head.status)
        if head and head.served_id:
            return Why.NEWER
        if head and head.status == Status.ABSENT:
            (attempt,) = self._by_id([head.attempt_id])
            if attempt.evidence.get(BRANCH, {}).get("path") == "skip":
                return Why.BRANCHED
            if kind := self._withdrawn(place.asset).get(place.partition):
                return Why.RETRACTED if kind == "retract" else Why.SKIPPED
        return Why.MISSING if is_feed and not self._is_day_off(*place) else None

    def _is_served(self, place: Place) -> bool:
        head = self._heads[place.asset].get(place.partition)
        return bool(head and head.served_id)

    def _read_by(self, place: Place) -> Iterable[Place]:
        for item in self._assets[place.asset].other_inputs:
            if not item.champion and self._reads(place.asset).varies(item):
                yield from (Place(item.asset, key) for key in self._reads(place.asset).keys(item, place.partition))

    def _add_newest(self, name: str, found: Coverage) -> None:
        """A window over all history ends at the newest good partition, so a bad one after that is in no gap."""
        open_ended = {name}
        for asset in reversed(self._assets.values()):
            if asset.name in open_ended:
                open_ended |= {item.asset for item in asset.inputs if not (item.last or item.offset or item.champion)}
        last = {feed: max(keys) for feed, keys in found.feeds.items()}
        for other in open_ended - {name}:
            ends = [last[feed] for feed in self._timeline.site.project.with_upstream([other]) if last.get(feed)]
            newest = min(ends, default="")
            for key, head in self._heads[other].items() if newest else ():
                is_out = key > newest and not head.served_id
                if is_out and (why := self._why(Place(other, key))) and why is not Why.BRANCHED:
                    found.omitted[Omission(other, why)].add(key)
