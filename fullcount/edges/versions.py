"""Which partitions are behind their inputs, and which pins would mix two versions of one partition."""

import sys
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from fullcount.edges.pins import Pinner, Unready
from fullcount.ledger.attempts import attempts_by_id
from fullcount.ledger.withdrawals import withdrawals
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.inputs import Input
from fullcount.records import Head, Pin, Pinned, Status
from fullcount.wording import label, listed


class Place(NamedTuple):
    asset: str
    partition: str

    def __str__(self) -> str:
        return label(*self)


_NONE: frozenset[Place] = frozenset()


class Versions:
    """A model is meant to be older than the data that it scores, so nothing here passes through one."""

    def __init__(self, timeline: Timeline, heads: Mapping[str, dict[str, Head]]) -> None:
        self._timeline, self._heads, self._assets = timeline, heads, timeline.site.project.assets
        self._pinner = cache(lambda name: Pinner(self._assets[name], timeline, heads))
        self._upstream = cache(lambda name: set(timeline.site.project.with_upstream([name])))
        self._withdrawn = cache(lambda name: withdrawals(timeline.site.ledger, name))
        self._origins: dict[Place, frozenset[Place]] = {}
        self._grown: dict[tuple[str, str], tuple[int, int, frozenset[Place]]] = {}  # the next window goes on from it
        self._rests_on = cache(self._reads_through)

    def behind(self, name: str) -> dict[str, frozenset[Place]]:
        """Return the partitions that were built, or left out, before a change to others, each with those others."""
        if not self._tables_read(self._assets[name]):
            return {}
        keys = set(self._timeline.keys(name)).intersection(self._heads[name])
        return {key: origins for key in sorted(keys) if (origins := self._behind(Place(name, key)))}

    def mixture(self, pins: Iterable[Pin]) -> tuple[Place, Place] | None:
        """Return a pin that was built from an older version of some partition, if another has the version of now."""
        places = [Place(pin.asset, pin.partition) for pin in pins if self._assets[pin.asset].kind.is_table]
        if len(places) < 2 or not (outdated := {place: found for place in places if (found := self._behind(place))}):
            return None
        current: dict[str, set[Place]] = {}
        for stale, origins in outdated.items():
            for origin in sorted(origins):
                if origin.asset not in current:
                    seen = (self._rests_on(place, origin.asset) - self._behind(place) for place in places)
                    current[origin.asset] = set().union(*seen)
                if origin in current[origin.asset]:
                    return stale, origin
        return None

    def _tables_read(self, asset: Asset) -> list[Input]:
        current = () if asset.kind.is_model else (item for item in asset.inputs if not item.as_of)
        return [item for item in current if self._assets[item.asset].kind.is_table]

    def _behind(self, place: Place) -> frozenset[Place]:
        asset = self._assets[place.asset]
        if not asset.inputs:
            return _NONE
        if place not in self._origins:
            # In order, so that a long chain needs no deep recursion.
            earlier = self._timeline.keys(asset.name) if asset.reads_itself else []
            chain = takewhile(
                lambda key: Place(asset.name, key) not in self._origins,
                reversed(earlier[: bisect_left(earlier, place.partition)]),
            )
            for key in [*reversed(list(chain)), place.partition]:
                self._origins[Place(asset.name, key)] = self._find_origins(asset, key)
        return self._origins[place]

    def _find_origins(self, asset: Asset, key: str) -> frozenset[Place]:
        head = self._heads[asset.name].get(key)
        if not (head and head.served_id):
            return self._since_left_out(asset, head) if head and head.status == Status.ABSENT else _NONE
        origins, suspects = _NONE, []
        for item in self._tables_read(asset):
            newest, inherited = self._of_input(asset, item, key)
            origins |= inherited
            suspects += [item] if newest > (head.served_seen_id or 0) else []
        if suspects:  # only now is the attempt worth reading
            served = attempts_by_id(self._timeline.site.ledger, [head.served_id])[head.served_id]
            read = {pinned.name: pinned for pinned in served.inputs if f"input {pinned.name}" in served.key_parts}
            for item in (item for item in suspects if item.name in read):
                origins |= self._changed(asset, item, key, read[item.name], served.key_parts[f"input {item.name}"])
        return origins

    def _since_left_out(self, asset: Asset, head: Head) -> frozenset[Place]:
        """Return the inputs that have come back since, or whose retraction no run has dealt with yet."""
        pinner, key = self._pinner(asset.name), head.partition
        if head.key or asset.release or key in self._withdrawn(asset.name):  # it is not for want of an input
            return _NONE
        read = {Place(item.asset, other) for item in self._tables_read(asset) for other in pinner.keys_read(item, key)}
        heads = {place: found for place in read if (found := self._heads[place.asset].get(place.partition))}
        origins = {place for place, found in heads.items() if (found.served_id or 0) > head.attempt_id}
        if not head.is_absent_for_good:
            return frozenset(origins.union(place for place, found in heads.items() if found.status == Status.ABSENT))
        if origins and isinstance(pinned := pinner.pin(key), Unready) and pinned.is_final:
            return _NONE
        return frozenset(origins.union(*(self._behind(place) for place in heads if not heads[place].served_id)))

    def _of_input(self, asset: Asset, item: Input, key: str) -> tuple[int, frozenset[Place]]:
        """Return the newest attempt that is served within a window, and what the window itself is behind."""
        keys, heads = self._pinner(asset.name).keys_read(item, key), self._heads[item.asset]
        done, newest, origins = self._grown.get((asset.name, item.name), (0, 0, _NONE))
        if not item.grows or done > len(keys):
            done, newest, origins = 0, 0, _NONE
        for other in keys[done:]:
            if head := heads.get(other):
                newest = max(newest, head.served_id or head.attempt_id)
                origins |= self._behind(Place(item.asset, other))
            elif not item.allow_gaps:  # the window has grown by an edit, as when `start` is moved back
                newest = sys.maxsize
        self._grown[asset.name, item.name] = len(keys), newest, origins
        return newest, origins

    def _changed(self, asset: Asset, item: Input, key: str, then: Pinned, digest: str) -> frozenset[Place]:
        pinner, heads = self._pinner(asset.name), self._heads[item.asset]
        if isinstance(now := pinner.resolve(item, key), Pinned) and now.digest == digest:
            return _NONE
        pinned = {pin.partition: pin.artifact for pin in then.pins}
        found = {other: heads.get(other) for other in pinner.keys_read(item, key)}
        served = {other: head and head.served_artifact for other, head in found.items()}
        changed = [other for other, name in served.items() if pinned.get(other) != name]
        unserved = () if item.allow_gaps else (other for other, name in served.items() if not name)
        awaited = [other for other in unserved if not (other in heads and heads[other].is_absent_for_good)]
        return frozenset(Place(item.asset, other) for other in (*changed, *awaited))

    def _reads_through(self, place: Place, origin: str) -> frozenset[Place]:
        """Return the partitions of `origin` that a partition is, or reads by any path."""
        found, waiting = {place}, [place]
        while waiting:
            name, key = waiting.pop()
            for item in self._tables_read(self._assets[name]) if name != origin else ():
                if origin in self._upstream(item.asset):
                    read = {Place(item.asset, other) for other in self._pinner(name).keys_read(item, key)}
                    waiting += read - found
                    found |= read
        return frozenset(other for other in found if other.asset == origin)


def rests_on_older(origins: Iterable[Place]) -> str:
    return f"was built before the last change to {listed([str(origin) for origin in sorted(origins)], 3)}."
