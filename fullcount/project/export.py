"""An export: a copy of a table in a database or a folder, which is verified and looked at again."""

from collections.abc import Iterator
from datetime import timedelta
from enum import StrEnum
from typing import Any, Self

from pydantic import Field, NonNegativeInt, model_validator

from fullcount.project.asset import Asset, Declaration, Kind
from fullcount.project.base import Duration, Location, Mistake, Name, Texts
from fullcount.project.inputs import Input

EXPORT = Kind("export", is_exported=True, inherits_cadence=True)


class Format(StrEnum):
    PARQUET = "parquet"
    DELTA = "delta"
    CSV = "csv"
    XLSX = "xlsx"


class Formulas(StrEnum):
    """What a CSV file gets for text that a spreadsheet would run."""

    REFUSE = "refuse"
    ESCAPE = "escape"
    KEEP = "keep"


class OnDrift(StrEnum):
    REPORT = "report"
    REPAIR = "repair"


class Export(Declaration):
    """A verified copy of a table. It needs `table` for a database, or `format` for files."""

    input: Name = Field(description="The feed or dataset to copy, partition by partition.")
    columns: Texts = Field(default=(), description="The columns to copy; if unset, all.")
    to: str = Field(
        min_length=1, repr=False, description="A SQLAlchemy URL or a folder, in which `${VARIABLE}` is expanded."
    )
    table: str | None = Field(default=None, description="The table in the database, like `reporting.orders`.")
    format: Format | None = Field(default=None, description="The format of the files.")
    storage_options: dict[str, Any] = Field(
        default_factory=dict, repr=False, description="Options for fsspec, or for Delta Lake's client."
    )
    formulas: Formulas = Field(
        default=Formulas.REFUSE, description="For CSV: what to do with text that a spreadsheet would run as a formula."
    )
    on_drift: OnDrift = Field(
        default=OnDrift.REPORT,
        description="Whether the sensor only reports rows that changed at the target, or writes them again.",
    )
    recheck: NonNegativeInt | None = Field(
        default=None, description="How many of the newest partitions are compared with the target again; if unset, all."
    )
    poll: Duration = Field(
        default=timedelta(minutes=15),
        ge=timedelta(seconds=1),
        description="The time between the sensor's comparisons, and between its tries after a failure.",
    )

    def assets(self, name: str, at: Location) -> Iterator[Asset]:
        read = Input.model_validate({"asset": self.input, "columns": self.columns})
        yield Asset(name, EXPORT, self, at, (read,), input_setting="input", takes_partial_periods=True)

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if bool(self.table) == bool(self.format):
            raise Mistake(f"An export needs a `table` for a database, or a `format` for files: {', '.join(Format)}.")
        if "formulas" in self.model_fields_set and self.format is not Format.CSV:
            raise Mistake("`formulas` is only for CSV. In every other target, text stays text.", "formulas")
        if self.storage_options and self.table:
            raise Mistake("`storage_options` is for files. A database's options go in its URL.", "storage_options")
        return self
