"""What a partition is made from: other assets, or something outside."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fullcount.edges.pins import Pinner, Unready
from fullcount.records import Pinned, Source
from fullcount.workers.pool import Pool


class Supplied(NamedTuple):
    inputs: tuple[Pinned, ...] = ()
    sources: tuple[Source, ...] = ()
    is_interim: bool = False  # these are what is served. What has come since is next.


class Supply(ABC):
    unsettled: Collection[str] = ()  # partitions whose heads may be wrong though their keys hold
    is_fetched = False  # its source gives nothing until it is asked

    @abstractmethod
    def pin(self, partition: str) -> Supplied | Unready | None:
        """Return None if a source has nothing for it. Raise OSError or FullcountError if it is unreadable."""

    def with_remembered(self, partition: str, present: Supplied | None, since: float) -> Supplied | None:
        """Add what the source had for a partition after `since`, and has no more."""
        return present

    def due(self, keys: Sequence[str], force: bool, looks_again: bool) -> dict[str, str]:
        """Say for which partitions its source must be asked, and why. `looks_again` adds those that may differ."""
        return {}

    def fetch(self, keys: Sequence[str], force: bool, pool: Pool, scratch: Path) -> Iterator[list[str]]:
        """Ask its source, and yield some partitions whenever they can be pinned. They can until the next are."""
        return iter(())

    def arrived(self) -> Collection[str]:
        """Return the partitions for which a source has something."""
        return ()

    def is_complete(self, partition: str) -> bool:
        """Say, without reading it, whether what has arrived is ready to be read."""
        return True

    def close(self) -> None:  # noqa: B027
        """Keep what spares the next plan some work."""


class DeclaredInputs(Supply):
    def __init__(self, pinner: Pinner) -> None:
        self._pinner = pinner

    def pin(self, partition: str) -> Supplied | Unready:
        inputs = self._pinner.pin(partition)
        return inputs if isinstance(inputs, Unready) else Supplied(inputs)
