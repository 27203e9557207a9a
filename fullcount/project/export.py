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
    input: Name
    columns: Texts = ()  # default: all
    to: str = Field(min_length=1, repr=False)  # a SQLAlchemy URL, or a folder
    table: str | None = None
    format: Format | None = None
    storage_options: dict[str, Any] = Field(default_factory=dict, repr=False)
    formulas: Formulas = Formulas.REFUSE
    on_drift: OnDrift = OnDrift.REPORT
    recheck: NonNegativeInt | None = None  # so many of the newest partitions are looked at again; default: all
    poll: Duration = Field(default=timedelta(minutes=15), ge=timedelta(seconds=1))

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
