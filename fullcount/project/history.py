"""The settings by which a partition is compared with the earlier ones of its asset."""

from pydantic import Field

from fullcount.project.base import Key, Section, Share, Texts
from fullcount.project.columns import Tabular


class HistoryChecks(Section):
    """Which comparisons with the feed's own past may hold a partition."""

    volume: bool = True
    tolerance: Share = 0.25  # the least shortfall that is held; a noisy feed gets more
    redelivery: bool = True
    resent: bool = True
    emptied_columns: bool = True
    duplicates: bool = True


class Compared(Tabular):
    """The declarations of a table that has a history."""

    segments: Texts = ()
    holidays: tuple[Key, ...] = ()
    history: HistoryChecks = Field(default_factory=HistoryChecks)
