"""The settings by which a partition is compared with the earlier ones of its asset."""

from typing import Any

from pydantic import Field

from fullcount.project.base import Section, Share, Texts
from fullcount.project.columns import Tabular
from fullcount.project.holiday_list import Holidays


class HistoryChecks(Section):
    """Which comparisons with the asset's own past may hold a partition."""

    volume: bool = True
    gaps: bool = True
    rosters: bool = True
    values: bool = True
    redelivery: bool = True
    resent: bool = True
    emptied_columns: bool = True
    duplicates: bool = True
    tolerance: Share = 0  # a smaller loss than this is not reported
    small_change: Share = 0.08  # a smaller loss than this becomes the norm, if it lasts

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        word = str(value).lower()
        if word not in ("true", "false"):
            return value
        return {name: word == "true" for name, field in cls.model_fields.items() if field.annotation is bool}

    @property
    def is_on(self) -> bool:
        return any(value is True for _, value in self)


class Compared(Tabular):
    """The declarations of a table that has a history."""

    segments: Texts = ()
    holidays: Holidays = ()
    history: HistoryChecks = Field(default_factory=HistoryChecks)
