"""A feed's inputs: its delivered files, pinned by digest."""

import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from fullcount.edges.pins import Pinner, Unready
from fullcount.ledger.caches import known_digests, remember_digests
from fullcount.partitions.timeline import Timeline
from fullcount.records import Source
from fullcount.sources.file_contents import digest_of_source
from fullcount.sources.inbox import Delivered
from fullcount.sources.writers import Writers
from fullcount.store import s3
from orchestration_assets.protocol.supply import Supplied, Supply


class Inbox(Supply):
    def __init__(self, pinner: Pinner, timeline: Timeline, asset: str, settle: float) -> None:
        super().__init__(pinner)
        self._site, self._asset, self._settle = timeline.site, asset, settle
        self._files = timeline.deliveries(asset).files
        self._known = known_digests(self._site.ledger, asset)
        self._hashed: list[Source] = []
        self._writers = Writers(self._site.project.root)

    def pin(self, partition: str) -> Supplied | Unready | None:
        if partition not in self._files:
            return None
        return self._unfinished(partition) or Supplied(sources=tuple(map(self._source, self._files[partition])))

    def arrived(self) -> Collection[str]:
        return self._files

    def is_complete(self, partition: str) -> bool:
        with suppress(OSError):  # planning it says what is wrong
            return not self._unfinished(partition)
        return False

    def close(self) -> None:
        remember_digests(self._site.ledger, self._asset, self._hashed)

    def _unfinished(self, partition: str) -> Unready | None:
        for file in self._files[partition]:
            if self._settle and time.time() - file.changed_at < self._settle:
                return Unready(f"{Path(file.path).name} may still be growing.")
            is_unseen = (file.path, file.stamp) not in self._known and not file.path.startswith(s3.SCHEME)
            if is_unseen and (reason := self._writers.why_unfinished(file)):
                return Unready(reason, is_news=True)
        return None

    def _source(self, file: Delivered) -> Source:
        if digest := self._known.get((file.path, file.stamp)):
            return Source(file.path, digest, file.size, file.stamp)
        digest = digest_of_source(self._site.project.root, file.path)
        self._hashed.append(Source(file.path, digest, file.size, file.stamp))
        return self._hashed[-1]
