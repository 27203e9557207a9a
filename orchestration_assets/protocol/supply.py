"""What a partition is made from: other assets, or something outside."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from fullcount.edges.pins import Pinner, Unready
from fullcount.records import Pinned, Source


class Supplied(NamedTuple):
    inputs: tuple[Pinned, ...] = ()
    sources: tuple[Source, ...] = ()
    is_interim: bool = False  # these are what is served. What has come since is next.


@dataclass
class Supply:
    """Pins an asset's declared inputs. A kind that has sources of its own extends it."""

    pinner: Pinner
    unsettled: Collection[str] = ()  # partitions whose heads may be wrong though their keys hold

    def pin(self, partition: str) -> Supplied | Unready | None:
        """Return None if a source has nothing for it. Raise OSError or FullcountError if it is unreadable."""
        inputs = self.pinner.pin(partition)
        return inputs if isinstance(inputs, Unready) else Supplied(inputs)

    def with_remembered(self, partition: str, present: Supplied | None, since: float) -> Supplied | None:
        """Add what the source had for a partition after `since`, and has no more."""
        return present

    def arrived(self) -> Collection[str]:
        """Return the partitions for which a source has something."""
        return ()

    def is_complete(self, partition: str) -> bool:
        """Say, without reading it, whether what has arrived is ready to be read."""
        return True

    def close(self) -> None:
        """Keep what spares the next plan some work."""
