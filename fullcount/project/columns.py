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
    type: ColumnType
    description: str = ""
    aliases: Texts = ()
    required: bool = True
    multiline: bool = False
    format: Texts = ()  # for dates and timestamps: strptime formats, or one of COUNTED_FORMATS
    unit: Texts = ()  # what may stand before or after a number, such as $ or kg
    scale: int = Field(default=9, ge=0, le=30)  # digits after the point, for decimals
    drop_nanoseconds: bool = False  # timestamps hold microseconds
    last_year: int | None = Field(default=None, ge=1100, le=9999)  # the latest that a year of two digits can mean
    nullable: bool = True
    min: str | None = None
    max: str | None = None
    values: Texts | None = None
    pattern: str | None = None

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
    """The declarations of an asset whose rows are checked."""

    columns: dict[str, Column] = Field(default_factory=dict)
    pandera_model: Reference | None = Field(default=None, alias="schema")
    key: Texts = ()
    date_column: str | None = None
    min_rows: int = Field(default=1, ge=0)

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
