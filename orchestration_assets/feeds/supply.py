"""A feed's inputs: its delivered files, pinned by digest."""

import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from fullcount.edges.pins import Unready
from fullcount.errors import FullcountError
from fullcount.ledger.attempts import head_of
from fullcount.ledger.caches import known_digests, remember_digests
from fullcount.partitions.timeline import Timeline
from fullcount.periods import UNPARTITIONED
from fullcount.records import Source
from fullcount.sources.folders.protocol import Delivered
from fullcount.sources.inbox import folder_of, pattern_of
from fullcount.sources.parts import Memory, data_files, parts_of
from orchestration_assets.feeds.meaning import SHIFTS_TIMES
from orchestration_assets.feeds.memory import Archive
from orchestration_assets.protocol.recipe import CADENCE
from orchestration_assets.protocol.supply import Supplied, Supply

SHAPING = ("schema", "reading", SHIFTS_TIMES)  # the parts of a recipe that decide what its stored values are


class Inbox(Supply):
    def __init__(self, timeline: Timeline, asset: str, parts: dict[str, str], settle: float = 0) -> None:
        """`parts` are those of the recipe."""
        self.archive, self._parts = Archive(timeline, asset), parts
        self.unsettled = self.archive.removals
        self._cadence = timeline.site.project.assets[asset].cadence
        self._site, self._asset, self._settle = timeline.site, asset, settle
        self._files = timeline.deliveries(asset).files
        self._known = known_digests(self._site.ledger, asset)
        self._hashed: list[Source] = []
        feed, span = self._site.project.settings.feeds[asset], timeline.span(asset)
        self._folder = folder_of(self._site.project.root, feed, pattern_of(feed).text if feed.files else "")
        self._outage = timeline.deliveries(asset).outage
        self._newest = span.keys_of(span.periods[-1:]) if span else [UNPARTITIONED]

    def pin(self, partition: str) -> Supplied | Unready | None:
        if self._outage and partition in self._newest:
            raise FullcountError(self._outage)
        if partition not in self._files:
            return Unready(self._outage) if self._outage else None
        return self._unfinished(partition) or Supplied(sources=tuple(map(self._source, self._files[partition])))

    def present(self, partition: str) -> list[Source] | None:
        """Return the files that are in the inbox, or None while one is being written."""
        found = self.pin(partition)
        return None if isinstance(found, Unready) else list(found.sources if found else ())

    def with_remembered(self, partition: str, present: Supplied | None, since: float) -> Supplied | None:
        memory, files = self.archive.memory(partition, since), list(present.sources if present else ())
        if since and files and not memory.known:
            return Supplied(sources=(*files, *self.archive.left_out(partition, files)))
        if not memory.known or memory.known.key_parts.get(CADENCE) != self._cadence:
            return present
        whole = self.archive.with_manifests(memory.known, [*files, *self.archive.gone(memory, files)])
        if not data_files(whole):
            return None
        for source in whole:
            if source.part and not all(
                self._site.store.holds(a.name) for a in (source.part.table, source.part.quarantine) if a
            ):
                raise FullcountError(
                    f"Its stored data is missing or damaged, and {Path(source.path).name} has left the inbox. "
                    "Put the file back, or give the rows up with `fullcount retract`."
                )
        return self._interim(memory, whole) or Supplied(sources=tuple(sorted(whole, key=lambda source: source.path)))

    def _interim(self, memory: Memory, whole: list[Source]) -> Supplied | None:
        """A new delivery may be held. The last good one must follow a new declaration, or come back, all the same."""
        good, store = memory.good, self._site.store
        if not good or good.key_parts.get(CADENCE) != self._cadence:
            return None
        if {file.digest for file in data_files(good.sources)} == {file.digest for file in data_files(whole)}:
            return None
        head = head_of(self._site.ledger, good.asset, good.partition)
        shapes = [[attempt.key_parts.get(part) for part in SHAPING] for attempt in (good, memory.interim) if attempt]
        is_outdated = head and head.served_id == good.id and [self._parts.get(part) for part in SHAPING] not in shapes
        if not (is_outdated or (head and not (head.served_id or head.key))):
            return None
        parts = parts_of(good, store)
        if not all(part.table and store.holds(part.table.name) for part in parts):
            return None
        served = [Source(part.path, part.digest, part.size, "", True, part) for part in parts]
        return Supplied(sources=tuple(self.archive.with_manifests(good, served)), is_interim=True)

    def arrived(self) -> Collection[str]:
        return self._files

    def is_complete(self, partition: str) -> bool:
        with suppress(OSError, FullcountError):  # planning it says what is wrong
            return not self._unfinished(partition)
        return False

    def close(self) -> None:
        remember_digests(self._site.ledger, self._asset, self._hashed)
        self._hashed.clear()

    def _unfinished(self, partition: str) -> Unready | None:
        for file in self._files[partition]:
            if self._settle and time.time() - file.changed_at < self._settle:
                return Unready(f"{Path(file.path).name} may still be growing.")
            if (file.path, file.stamp) not in self._known and (reason := self._folder.why_unfinished(file)):
                return Unready(reason, is_news=True)
        return None

    def _source(self, file: Delivered) -> Source:
        if digest := self._known.get((file.path, file.stamp)):
            return Source(file.path, digest, file.size, file.stamp)
        digest = self._folder.digest(file.path)
        self._hashed.append(Source(file.path, digest, file.size, file.stamp))
        return self._hashed[-1]
