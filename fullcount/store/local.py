"""Immutable files, named by the hash of their content."""

import os
import time
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fullcount.digests import digest_of_file
from fullcount.disk import sync
from fullcount.records import Artifact

_NANOSECONDS = 10**9


@dataclass(frozen=True)
class Store:
    folder: Path

    def put(self, staged: Path, columns: tuple[tuple[str, str], ...] = ()) -> Artifact:
        """Move a finished file into the store. It is durable once `flush` has returned."""
        artifact = Artifact(digest_of_file(staged) + staged.suffix, staged.stat().st_size, columns)
        _seal(staged, artifact.name)
        sync(staged)
        # Equal content is replaced all the same, which mends a damaged copy.
        staged.replace(self.folder / artifact.name)
        return artifact

    def flush(self) -> None:
        """Make the names of all files put so far durable. One call serves a batch."""
        sync(self.folder)

    def path(self, name: str) -> str:
        """Return a local path from which to read the artifact."""
        return f"{self.folder}/{name}"

    def paths(self, names: Iterable[str]) -> list[str]:
        return [self.path(name) for name in names]

    def holds(self, name: str) -> bool:
        """Say whether the artifact is there and whole. It is hashed only if something has touched it."""
        try:
            state = os.stat(f"{self.folder}/{name}")  # noqa: PTH116 - a plan makes one call per partition
        except FileNotFoundError:
            return False
        seconds, mark = divmod(state.st_mtime_ns, _NANOSECONDS)
        return mark == _mark(name, state.st_size, seconds) or self.verify(name)

    def holds_now(self, name: str) -> bool:
        """As `holds`, from no earlier look."""
        return self.holds(name)

    def verify(self, name: str) -> bool:
        """Hash the artifact again, and leave the answer where `holds` will find it."""
        path = self.folder / name
        try:
            whole = digest_of_file(path) == name.partition(".")[0]
        except FileNotFoundError:
            return False
        if os.access(path, os.W_OK):
            _seal(path, name) if whole else os.utime(path)
        return whole

    def contents(self) -> Iterator[tuple[str, int, float]]:
        """Yield each artifact's name, its size, and when it was last put."""
        with os.scandir(self.folder) as entries:
            for entry in entries:
                state = entry.stat()
                yield entry.name, state.st_size, state.st_mtime

    def delete(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)


def _seal(path: Path, name: str) -> None:
    """Write a checksum into the nanoseconds of the file's time, where any later write destroys it."""
    seconds = int(time.time()) - 1
    moment = seconds * _NANOSECONDS + _mark(name, path.stat().st_size, seconds)
    os.utime(path, ns=(moment, moment))


def _mark(name: str, size: int, seconds: int) -> int:
    return zlib.crc32(f"{name} {size} {seconds}".encode()) % _NANOSECONDS
