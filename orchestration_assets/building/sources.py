"""A feed's inputs: its delivered files, pinned by digest."""

import time
from pathlib import Path

from fullcount.inbox import Delivered
from fullcount.ledger.caches import known_digests, remember_digests
from fullcount.pinning import Unready
from fullcount.records import Source
from fullcount.site import Site
from fullcount.source_files import digest_of_source


class SourcePinner:
    def __init__(self, site: Site, asset: str, settle: float) -> None:
        self._site, self._asset, self._settle = site, asset, settle
        self._known = known_digests(site.ledger, asset)
        self._hashed: list[Source] = []

    def pin(self, files: list[Delivered]) -> tuple[Source, ...] | Unready:
        """Raise OSError if a file cannot be read."""
        return self.unsettled(files) or tuple(map(self._source, files))

    def unsettled(self, files: list[Delivered]) -> Unready | None:
        growing = (file for file in files if self._settle and time.time() - file.changed_at < self._settle)
        return next((Unready(f"{Path(file.path).name} may still be growing.") for file in growing), None)

    def save(self) -> None:
        remember_digests(self._site.ledger, self._asset, self._hashed)

    def _source(self, file: Delivered) -> Source:
        if digest := self._known.get((file.path, file.stamp)):
            return Source(file.path, digest, file.size, file.stamp)
        self._hashed.append(
            Source(file.path, digest_of_source(self._site.project.root, file.path), file.size, file.stamp)
        )
        return self._hashed[-1]
