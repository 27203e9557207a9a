"""Resolve an asset's declared inputs to published artifacts, or say why they cannot be yet."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from fullcount.digests import digest_of, digest_of_text
from fullcount.ledger.attempts import attempts_by_id
from fullcount.ledger.editions import edition_at, editions_of
from fullcount.partitions.reads import Reads
from fullcount.partitions.timeline import Timeline
from fullcount.periods import UNPARTITIONED
from fullcount.project.asset import Asset
from fullcount.project.checks import CheckSeverity
from fullcount.project.inputs import Input
from fullcount.records import Artifact, Head, Pin, Pinned, Status
from fullcount.releases.champions import Champions
from fullcount.wording import label, listed

_MOST_NAMED = 3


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


def _identity_of(item: Input, table: Artifact, rows: int | None) -> str:
    if table.known_as or not (item.columns and table.column_digests):
        return table.identity
    read = {name.lower() for name in item.columns}
    digests = zip(table.columns, table.column_digests, strict=True)
    return digest_of([rows, sorted(each for each in digests if each[0][0].lower() in read)])[:32]


class _Window:
    """The partitions of one input, taken in order."""

    def __init__(self) -> None:
        self.pins: list[Pin] = []
        self.gaps: list[str] = []
        self.holes: list[str] = []
        self.digest = hashlib.sha256()

    def __len__(self) -> int:
        return len(self.pins) + len(self.gaps) + len(self.holes)


class Pinner:
    """Pins the inputs of one asset's partitions against one reading of the ledger."""

    def __init__(self, asset: Asset, timeline: Timeline, heads: Mapping[str, dict[str, Head]]) -> None:
        self._asset, self._timeline, self._heads, self._site = asset, timeline, heads, timeline.site
        self._reads, self._champions = Reads(asset, timeline, heads), Champions(timeline.site, asset)
        self._artifacts: dict[int, Artifact | None] = {}  # by attempt
        self._growing: dict[str, _Window] = {}  # the next partition goes on from the last
        self._layout, self._shared = cache(self._newest_layout), cache(lambda item: self.resolve(item, UNPARTITIONED))
        self._editions, self._is_stored = cache(partial(editions_of, self._site.ledger)), cache(self._site.store.holds)

    def pin(self, partition: str) -> tuple[Pinned, ...] | Unready:
        found = [self._for(item, partition) for item in self._asset.inputs]
        if unready := [item for item in found if isinstance(item, Unready)]:
            return max(unready, key=lambda item: (item.is_final, item.is_news))
        return tuple(item for item in found if isinstance(item, Pinned))

    def pin_for_checks(self, partition: str) -> tuple[Pinned, ...] | Unready:
        """A table that will never come has no pins. Nor does a check that only warns wait for one."""
        pinned = []
        for item in self._asset.check_inputs:
            found, check = self._for(item, partition), item.name.partition(".")[0]
            if isinstance(found, Pinned):
                pinned.append(found)
            elif found.is_final or self._asset.checks[check].severity is CheckSeverity.WARN:
                pinned.append(Pinned(item.name, item.asset, ()))
            else:
                return Unready(f"{found.reason} Its check {check} reads that.", is_news=True)
        return tuple(pinned)

    def _for(self, item: Input, partition: str) -> Pinned | Unready:
        found = self.resolve(item, partition) if item.champion or self._reads.varies(item) else self._shared(item)
        return self._as_it_was(item, partition, found) if item.as_of and isinstance(found, Pinned) else found

    def _as_it_was(self, item: Input, partition: str, now: Pinned) -> Pinned | Unready:
        span, editions = self._timeline.span(self._asset.name), self._editions(item.asset)
        if not (span and editions):
            return now
        then = edition_at(editions, span.calendar.start(span.calendar.period_of(partition) + 1).timestamp())
        if not self._is_stored((table := then.artifact).name):
            advice = f"To go by the present one, `fullcount retract {item.asset}` and deliver it again."
            return Unready(f"{item.asset} as it was then is no longer stored. {advice}", is_news=True)
        pin = Pin(item.asset, UNPARTITIONED, table.name, then.rows, table.layout)
        digest = digest_of_text(f"{UNPARTITIONED} {_identity_of(item, table, then.rows)}")
        return replace(now, pins=(pin,), digest=digest, is_past=then != editions[-1])

    def keys_read(self, item: Input, partition: str) -> list[str]:
        return self._reads.keys(item, partition)

    def resolve(self, item: Input, partition: str) -> Pinned | Unready:
        if item.champion:
            found = self._champions.pin(item, partition)
            return Unready(found) if isinstance(found, str) else found
        heads, window = self._heads[item.asset], self._window(item, self._reads.keys(item, partition))
        pins, gaps, holes = window.pins, window.gaps, window.holes
        if not holes and (pins or item.asset == self._asset.name):
            metadata = self._metadata(item, pins[-1]) if pins else {}
            digest = digest_of([window.digest.hexdigest(), metadata]) if metadata else window.digest.hexdigest()
            return Pinned(item.name, item.asset, tuple(pins), tuple(gaps), metadata, digest)
        if gaps and not holes and all(key in heads and heads[key].is_absent_for_good for key in gaps):
            return Unready(f"Its input {label(item.asset, listed(gaps))} is absent.", is_final=True)
        if outdated := [key for key in holes[:_MOST_NAMED] if usable(heads.get(key))]:
            reason = f"{label(item.asset, listed(outdated))} is still stored with its earlier columns."
            return Unready(f"{reason} See `fullcount status {item.asset}`.", is_news=True)
        waited = holes or gaps
        states = [
            f"{key} ({heads[key].status if key in heads else 'missing'})".lstrip() for key in waited[:_MOST_NAMED]
        ]
        named = listed([*states, *waited[_MOST_NAMED:]], _MOST_NAMED) or "(too few partitions are published)"
        return Unready(f"Waits for {item.asset} {named}.")

    def _window(self, item: Input, keys: list[str]) -> _Window:
        window = self._growing.get(item.name)
        if window is None or len(window) > len(keys):
            window = _Window()
        if item.grows and item.asset != self._asset.name:
            self._growing[item.name] = window
        heads, layout = self._heads[item.asset], self._layout(item.asset)
        for key in keys[len(window) :]:
            head = heads.get(key)
            if head and (pin := usable(head)) and layout in (None, pin.layout):
                window.digest.update(f"{' ' if window.pins else ''}{key} {self._identity(item, head)}".encode())
                window.pins.append(pin)
            elif (item.allow_gaps and not usable(head)) or (head and head.is_absent_for_good):
                window.gaps.append(key)
            else:
                window.holes.append(key)
        return window

    def _identity(self, item: Input, head: Head) -> str | None:
        """Return what identifies the columns that the input reads of a served partition."""
        if not item.columns or head.served_identity == head.served_artifact:
            return head.served_identity
        if head.served_id not in self._artifacts:  # its neighbours are asked for next
            ahead = (other.served_id for other in self._heads[item.asset].values() if other.served_id)
            attempts = attempts_by_id(self._site.ledger, set(ahead) - self._artifacts.keys())
            self._artifacts |= {number: attempt.result.artifact for number, attempt in attempts.items()}
        artifact = self._artifacts[head.served_id or 0]
        assert artifact
        return _identity_of(item, artifact, head.served_rows)

    def _newest_layout(self, name: str) -> str | None:
        """All partitions of a feed have the same columns, once they have followed its declaration."""
        if not self._site.project.assets[name].kind.is_delivered:
            return None
        served = (head for head in self._heads[name].values() if head.served_id)
        newest = max(served, key=lambda head: head.served_id or 0, default=None)
        return newest.served_layout if newest else None

    def _metadata(self, item: Input, pin: Pin) -> dict[str, Any]:
        if not item.metadata:
            return {}
        (served,) = attempts_by_id(self._site.ledger, [self._heads[pin.asset][pin.partition].served_id or 0]).values()
        return {name: served.result.details[name] for name in item.metadata if name in served.result.details}
