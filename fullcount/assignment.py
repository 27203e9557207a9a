"""All that a task is told. It has no way to ask for more: no ledger, and no "latest"."""

from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from fullcount.periods import Interval
from fullcount.records import Pinned, Source
from fullcount.store.local import Store


@dataclass(frozen=True)
class Assignment:
    root: Path
    store: Store
    scratch: Path
    zone: ZoneInfo
    asset: str
    partition: str
    interval: Interval | None
    inputs: tuple[Pinned, ...] = ()
    sources: tuple[Source, ...] = ()
    key: str = ""  # of the computation; the identity of an effect can be derived from it
    run_id: str = ""
    checked: tuple[Pinned, ...] = ()  # what the asset's own checks read
    is_forced: bool = False

    def input(self, name: str) -> Pinned:
        return next(pinned for pinned in self.inputs if pinned.name == name)
