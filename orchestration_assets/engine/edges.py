"""Ask an asset's edges whether a partition that is due may be built."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain

from fullcount.edges.branches import Brancher
from fullcount.edges.pins import Pinner, Unready
from fullcount.edges.versions import Versions
from fullcount.edges.waits import Ruling
from fullcount.freshness.block import blocked_by_lateness
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.records import Attempt, Head, Pin
from fullcount.wording import label
from orchestration_assets.kinds import kind_of

Evidence = dict[str, list[Pin]]


class Edges:
    def __init__(self, timeline: Timeline, asset: Asset, pinner: Pinner, heads: dict[str, dict[str, Head]]) -> None:
        site = timeline.site
        self._timeline, self._asset, self._is_whole = timeline, asset, cache(site.store.holds)
        self._brancher = Brancher(site, asset, pinner, heads) if asset.spec.when else None
        self.permission, self._versions = kind_of(asset).permission(timeline, asset), Versions(timeline, heads)
        self._evidence: dict[str, Evidence] = {}

    @cached_property
    def block(self) -> str | None:
        return blocked_by_lateness(self._timeline.site, self._timeline, self._asset)

    def branch_key(self, partition: str) -> str | Unready:
        if not self._brancher:
            return ""
        if isinstance(evidence := self._brancher.pin(partition), Unready):
            return evidence
        self._evidence[partition] = evidence
        return self._brancher.identity(evidence)

    def damage(self, draft: Attempt) -> str | None:
        evidence = self._evidence.get(draft.partition, {})
        pins: Iterable[Pin] = chain(*(pinned.pins for pinned in (*draft.inputs, *draft.checked)), *evidence.values())
        if pin := next((pin for pin in pins if not self._is_whole(pin.artifact)), None):
            return f"Its input {label(pin.asset, pin.partition)} is missing or damaged. Run {pin.asset} first."
        return None

    def mixture(self, draft: Attempt) -> Unready | None:
        if not (found := self._versions.mixture(pin for pinned in draft.inputs for pin in pinned.pins)):
            return None
        stale, origin = found
        return Unready(
            f"Its input {stale} was built from an older version of {origin} than its other inputs do. "
            f"It is built when that has caught up: see `fullcount status {stale.asset}`.",
            is_news=True,
        )

    def ruling(self, draft: Attempt, newest: Attempt | None) -> Ruling:
        """Nobody is asked for their word on a partition that its branch rules out."""
        ruling = self._brancher.rule(self._evidence[draft.partition]) if self._brancher else Ruling({})
        if ruling.status:
            return ruling
        answer = self.permission.ruling(draft, newest)
        return replace(answer, evidence=ruling.evidence | answer.evidence)
