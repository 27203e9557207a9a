"""What is asked of a place that has delivered files, or gets exported ones."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from fullcount.digests import digest_of_file

# File systems keep times coarsely, so a file this new can change again without its stamp changing.
STAMP_RESOLUTION = 2.0


class Delivered(NamedTuple):
    path: str  # as the pattern spells it: relative to the project, absolute, or a URL without its password
    size: int
    changed_at: float
    stamp: str  # empty while the file is too new for its stamp to prove anything
    stated_time: datetime | None = None


Found = dict[str, Delivered | None]  # by path: None if its state was not listed with it


class Folder(ABC):
    """A place that cannot be reached raises FullcountError. It never looks empty."""

    @abstractmethod
    def find(self, glob: str) -> Found:
        """Return at least the files that match, and their manifests."""

    @abstractmethod
    def look_at(self, path: str) -> Delivered | None:
        """Return a file's present state, or None if it is not there."""

    @abstractmethod
    def fetch(self, path: str, scratch: Callable[[], Path]) -> Path:
        """Return a local file with all of its bytes. `scratch` makes a folder for a copy."""

    @abstractmethod
    def put(self, file: Path, path: str) -> None:
        """Copy a local file there. A reader sees the old one or the new one."""

    @abstractmethod
    def delete(self, path: str) -> None:
        """One that is not there is no error."""

    def digest(self, path: str) -> str:
        with scratch_folders(None) as scratch:
            return digest_of_file(self.fetch(path, scratch))

    def why_unfinished(self, file: Delivered) -> str | None:
        return None


@contextmanager
def scratch_folders(parent: Path | None) -> Iterator[Callable[[], Path]]:
    with ExitStack() as made:
        yield lambda: Path(made.enter_context(tempfile.TemporaryDirectory(dir=parent)))


def draft_of(path: str) -> str:
    """Return a name that readers skip. It is always the same, so a draft that a crash has left is used up."""
    folder, slash, name = path.rpartition("/")
    return f"{folder}{slash}.{name}.tmp"
