"""What a partition is made from: other assets, or something outside."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import NamedTuple

from fullcount.edges.pins import Pinner, Unready
from fullcount.records import Pinned, Source


class Supplied(NamedTuple):
    inputs: tuple[Pinned, ...] = ()
    sources: tuple[Source, ...] = ()
    is_interim: bool = False  # these are what is served. What has come since is next.


class Supply(ABC):
    unsettled: Collection[str] = ()  # partitions whose heads may be wrong though their keys hold

    @abstractmethod
    def pin(self, partition: str) -> Supplied | Unready | None:
        """Return None if a source has nothing for it. Raise OSError or FullcountError if it is unreadable."""

    def with_remembered(self, partition: str, present: Supplied | None, since: float) -> Supplied | None:
        """Add what the source had for a partition after `since`, and has no more."""
        return present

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
