"""What a signal is. It measures and explains, and never decides: `screen.py` does, by `calibration.py`."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from enum import Enum, auto
from typing import ClassVar, NamedTuple

from asset_checks.history.observation import Observation, Past
from fullcount.project.history import HistoryChecks
from fullcount.records import ROW_COUNT

ONE_READING = 1.5  # rows. Logs drop one now and then, and more rarely than a few weeks can show.
WHOLE = ("",)  # the one subject of a signal that concerns no column


class Finding(NamedTuple):
    message: str
    missing: float = 0  # rows
    may_hold: bool = True


class Basis(Enum):
    """How a signal's size becomes a surprise."""

    OWN_PAST = auto()  # against its own earlier sizes
    PLACE = auto()  # the same, and the count must bear out the rows that it says are missing
    REASONED = auto()  # the size is a surprise already
    COINCIDENCE = auto()  # the same, and it adds to that of the count


class Signal(ABC):
    name: ClassVar[str]
    share: ClassVar[float]  # of the budget for false alarms
    check: ClassVar[str] = ROW_COUNT
    basis: ClassVar[Basis] = Basis.OWN_PAST
    floor: ClassVar[float] = 0  # no size up to this is reported, however steady the feed
    on_holidays: ClassVar[bool] = False
    learns_size: ClassVar[bool] = False  # whether an acceptance allows as much again, wherever it is

    @abstractmethod
    def is_wanted(self, settings: HistoryChecks) -> bool: ...

    def subjects(self, now: Observation) -> Collection[str]:
        """Return the columns that it looks at. Each is a chance of a false alarm."""
        return WHOLE

    def suspects(self, now: Observation, past: Past) -> Collection[str]:
        """Return the subjects whose size may be above the floor, if there is a quick way to tell."""
        return self.subjects(now)

    @abstractmethod
    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        """Return how far the partition departs from its past, or None if there is nothing to compare.

        One unit is what might occur in a whole partition though no earlier one has shown anything.
        """

    @abstractmethod
    def finding(self, now: Observation, past: Past, subject: str) -> Finding | None:
        """Say what is wrong, or return None if the departure has a harmless explanation."""


def probably_missing(rows: float, where: str = "") -> str:
    if (rounded := round(float(f"{rows:.2g}"))) <= 1:
        return f"A row is probably missing{where}."
    return f"About {rounded:,} rows are probably missing{where}."
