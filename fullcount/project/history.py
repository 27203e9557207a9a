"""The settings by which a partition is compared with the earlier ones of its asset."""

from typing import Any

from pydantic import Field

from fullcount.project.base import Section, Share, Texts
from fullcount.project.columns import Tabular
from fullcount.project.holiday_list import Holidays


class HistoryChecks(Section):
    """Which comparisons with earlier partitions may hold one. `true` or `false` switches them all."""

    volume: bool = Field(default=True, description="Hold a partition with too few rows or files.")
    gaps: bool = Field(
        default=True, description="Hold a partition that lacks a stretch of time or of a running number."
    )
    rosters: bool = Field(
        default=True,
        description="Hold a partition that lacks rows of a shop, sender or other value that is always there.",
    )
    values: bool = Field(
        default=True,
        description="Hold a partition in which a column's values have changed grossly, as with a new unit.",
    )
    redelivery: bool = Field(
        default=True, description="Hold a new delivery that has lost rows or files of the published one."
    )
    resent: bool = Field(default=True, description="Hold a partition that repeats the content of another.")
    emptied_columns: bool = Field(
        default=True, description="Hold a partition in which a column is empty far more often than usual."
    )
    duplicates: bool = Field(
        default=True, description="Hold a partition without `key` columns whose rows repeat far more than usual."
    )
    tolerance: Share = Field(default=0, description="A loss of less than this share of the rows is not reported.")
    small_change: Share = Field(
        default=0.08, description="A lasting shortfall under this share is held twice, and then becomes the norm."
    )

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
    """How a table is compared with its own earlier partitions."""

    segments: Texts = Field(default=(), description="Columns whose usual values must be in every partition.")
    holidays: Holidays = Field(
        default=(),
        description="Dates and ISO country or region codes, like `US` or `GB-SCT`, on whose days fewer rows are no "
        "loss.",
    )
    history: HistoryChecks = Field(
        default_factory=HistoryChecks,
        description="The checks against earlier partitions: on for a feed, and off for a dataset unless it has "
        "`history` or `segments`.",
    )
