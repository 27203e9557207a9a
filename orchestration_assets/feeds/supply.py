"""A feed's inputs: its delivered files, pinned by digest."""

import time
from collections.abc import Collection
from pathlib import Path

from fullcount.edges.pins import Pinner, Unready
from fullcount.ledger.caches import known_digests, remember_digests
from fullcount.partitions.timeline import Timeline
from fullcount.records import Source
from fullcount.sources.file_contents import digest_of_source
from fullcount.sources.inbox import Delivered
from orchestration_assets.protocol.supply import Supplied, Supply


class Inbox(Supply):
    def __init__(self, pinner: Pinner, timeline: Timeline, asset: str, settle: float) -> None:
        super().__init__(pinner)
        self._site, self._asset, self._settle = timeline.site, asset, settle
        self._files = timeline.deliveries(asset).files
        self._known = known_digests(self._site.ledger, asset)
        self._hashed: list[Source] = []

    def pin(self, partition: str) -> Supplied | Unready | None:
        if partition not in self._files:
            return None
        return self._unsettled(partition) or Supplied(sources=tuple(map(self._source, self._files[partition])))

    def arrived(self) -> Collection[str]:
        return self._files

    def is_complete(self, partition: str) -> bool:
        return not self._unsettled(partition)

    def close(self) -> None:
        remember_digests(self._site.ledger, self._asset, self._hashed)

    def _unsettled(self, partition: str) -> Unready | None:
        growing = (f for f in self._files[partition] if self._settle and time.time() - f.changed_at < self._settle)
        return next((Unready(f"{Path(file.path).name} may still be growing.") for file in growing), None)

    def _source(self, file: Delivered) -> Source:
        if digest := self._known.get((file.path, file.stamp)):
            return Source(file.path, digest, file.size, file.stamp)
        digest = digest_of_source(self._site.project.root, file.path)
        self._hashed.append(Source(file.path, digest, file.size, file.stamp))
        return self._hashed[-1]
