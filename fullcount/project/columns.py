"""Column declarations, which feeds, datasets and models share."""

import re
import unicodedata
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from typing import Any, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from fullcount.errors import suggestion
from fullcount.project.base import Mistake, Reference, Section, Texts
from fullcount.records import PARTITION_COLUMN


class ColumnType(StrEnum):
    TEXT = "text"
    INTEGER = "integer"
    FLOAT = "float"
    DECIMAL = "decimal"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"


_PYTHON_TYPES: dict[ColumnType, type] = {
    ColumnType.TEXT: str,
    ColumnType.INTEGER: int,
    ColumnType.FLOAT: float,
    ColumnType.DECIMAL: Decimal,
    ColumnType.BOOLEAN: bool,
    ColumnType.DATE: date,
    ColumnType.TIMESTAMP: datetime,
}
# The settings that judge values. All others decide how values are read.
CONSTRAINTS = {"nullable", "min", "max", "values", "pattern"}
NUMBER_TYPES = (ColumnType.INTEGER, ColumnType.FLOAT, ColumnType.DECIMAL)
TIME_TYPES = (ColumnType.DATE, ColumnType.TIMESTAMP)
# Times that are written as a count: of days as spreadsheets do, or of seconds or milliseconds since 1970.
COUNTED_FORMATS = ("excel", "unix", "unix_ms")


@lru_cache(maxsize=16_384)
def folded(label: str) -> str:
    """Return the form in which labels are compared: case, spacing, `_` and `-` make no difference."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", label).casefold())


@lru_cache(maxsize=16_384)
def spaced(label: str) -> str:
    """Return the form in which two labels that fold alike are told apart."""
    return " ".join(unicodedata.normalize("NFC", label).replace("\ufeff", "").split())


class Column(Section):
    """One column of a table. One word is short for `type`."""

    type: ColumnType = Field(description="Its type, to which every value must convert exactly.")
    description: str = Field(default="", description="What the column is, as shown in Dagster.")
    aliases: Texts = Field(default=(), description="Other labels for it; case, spacing, `_` and `-` never matter.")
    required: bool = Field(default=True, description="With `false`, a file may lack the column, which is then null.")
    multiline: bool = Field(default=False, description="Allow quoted text with lines that look like rows of the file.")
    format: Texts = Field(
        default=(), description="For times: `strptime` formats, `excel`, `unix` or `unix_ms`; ISO 8601 is always read."
    )
    unit: Texts = Field(
        default=(), description="Text to drop before or after a number, like `$` or `%`, so that `5%` is 5."
    )
    scale: int = Field(default=9, ge=0, le=30, description="For decimals: the digits after the point.")
    drop_nanoseconds: bool = Field(
        default=False, description="Cut timestamps to microseconds; a finer one is otherwise a bad value."
    )
    last_year: int | None = Field(
        default=None, ge=1100, le=9999, description="The latest year that two digits can mean: with 2030, `31` is 1931."
    )
    nullable: bool = Field(default=True, description="Whether a value may be null.")
    min: str | None = Field(default=None, description="The lowest value allowed.")
    max: str | None = Field(default=None, description="The highest value allowed.")
    values: Texts | None = Field(default=None, description="The only values allowed.")
    pattern: str | None = Field(default=None, description="A regular expression that each whole text must match.")

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value

    def typed(self, text: str) -> Any:
        """Return a bound or a listed value as the column's type."""
        return TypeAdapter(_PYTHON_TYPES[self.type]).validate_python(text)

    @model_validator(mode="after")
    def _constraints_fit_the_type(self) -> Self:
        stated = [("min", self.min), ("max", self.max), *(("values", value) for value in self.values or ())]
        for setting, text in stated:
            try:
                if text is not None and self.type is not ColumnType.TEXT:
                    self.typed(text)
            except ValidationError:
                raise Mistake(f"`{text}` is not a value of type {self.type}.", setting) from None
        if self.min is not None and self.max is not None and self.typed(self.min) > self.typed(self.max):
            raise Mistake("`min` is above `max`, so no value could pass.", "min")
        if self.pattern is not None:
            if self.type is not ColumnType.TEXT:
                raise Mistake("Only a text column can have a pattern.", "pattern")
            try:
                re.compile(self.pattern)
            except re.error as error:
                raise Mistake(f"This is not a regular expression: {error}.", "pattern") from None
        return self

    @model_validator(mode="after")
    def _spellings_fit_the_type(self) -> Self:
        if self.unit and self.type not in NUMBER_TYPES:
            raise Mistake("Only a column of numbers can have a unit.", "unit")
        for setting in ("format", "last_year"):
            if getattr(self, setting) and self.type not in TIME_TYPES:
                raise Mistake(f"Only a date or a timestamp can have a {setting}.", setting)
        for spelling in self.format:
            if spelling not in COUNTED_FORMATS and not _reads_what_it_writes(spelling):
                raise Mistake(
                    f'`{spelling}` is not a format with a year. Write it like "%d/%m/%Y %H:%M", with %z and not %Z '
                    f"for a zone, or choose from: {', '.join(COUNTED_FORMATS)}.",
                    "format",
                )
        return self


def _reads_what_it_writes(spelling: str) -> bool:
    """strptime reads a zone's name and then drops it, so %Z would move the instant."""
    sample = datetime(2001, 2, 3, tzinfo=UTC)
    try:
        return "%Z" not in spelling and datetime.strptime(sample.strftime(spelling), spelling).year == sample.year  # noqa: DTZ007
    except (ValueError, re.error):
        return False


class Tabular(Section):
    """The columns and constraints of a table."""

    columns: dict[str, Column] = Field(default_factory=dict, description="Each column's type or settings, by name.")
    pandera_model: Reference | None = Field(
        default=None,
        alias="schema",
        description="A pandera `DataFrameModel` or `DataFrameSchema` that gives the columns and more checks.",
    )
    key: Texts = Field(default=(), description="Columns that together are never null, and unique within a partition.")
    date_column: str | None = Field(
        default=None,
        description="A date or timestamp column that must fall inside the partition, and by which a database's rows "
        "are divided.",
    )
    min_rows: int = Field(default=1, ge=0, description="The fewest rows that a partition may have.")

    def require_columns(self, setting: str, names: tuple[str, ...]) -> None:
        for name in names:
            if name not in self.columns:
                raise Mistake(f"`{name}` is not a declared column. {suggestion(name, self.columns)}", setting)

    @model_validator(mode="after")
    def _columns_are_distinct(self) -> Self:
        owners: dict[str, str] = {}
        names: dict[str, str] = {}
        for name, column in self.columns.items():
            if name == PARTITION_COLUMN:
                raise Mistake(f"fullcount adds `{name}` itself. Remove it.", "columns", name)
            for label in (name, *column.aliases):
                if (owner := owners.setdefault(spaced(label), name)) != name:
                    raise Mistake(f"`{label}` would also match the column `{owner}`. Remove one.", "columns", name)
            if (twin := names.setdefault(name.lower(), name)) != name:
                raise Mistake(
                    f"SQL ignores case, so `{name}` would also match the column `{twin}`. "
                    f"Give it another name, with `aliases: [{name}]`.",
                    *("columns", name),
                )
        if self.date_column and not self.pandera_model:
            self.require_columns("date_column", (self.date_column,))
        dated = self.columns.get(self.date_column or "")
        if dated and dated.type not in TIME_TYPES:
            raise Mistake(f"`{self.date_column}` must be a date or a timestamp.", "date_column")
        return self
