"""The settings that say how a feed's files are read."""

import codecs
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from fullcount.project.base import Section, Texts, Zone

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


class DateOrder(StrEnum):
    DAY_FIRST = "day_first"
    MONTH_FIRST = "month_first"
    YEAR_FIRST = "year_first"


class TotalRow(Section):
    # What such a row is called, with * for any words; empty if it has only numbers.
    label: str | tuple[str, ...] = ()
    without: str | None = None  # a column that only such rows leave empty
    sums: Texts | None = None  # the columns to check; default: each number that the row states
    required: bool = True

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"label": value} if isinstance(value, str | list | tuple) else value

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else self.label

    @model_validator(mode="after")
    def _can_be_told_from_data(self) -> Self:
        if not (self.labels or self.without) or any(label and not label.strip("* ") for label in self.labels):
            raise ValueError('Say how a total is known: by a `label` like Total or "* total", or by `without`.')
        return self


class Reading(Section):
    """A setting that is left out is taken from each file, if the file leaves no doubt."""

    encoding: str = "utf-8"
    timezone: Zone | None = None  # of file names and of timestamps without an offset; default: the project's
    separator: str | None = None
    quote: Literal['"', "'", "none"] = '"'
    escape: Literal["backslash"] | None = None
    widths: Literal["auto"] | tuple[PositiveInt, ...] | None = None  # of the fields of a fixed-width file
    rows_at: str | None = None  # the path of the rows in a JSON document
    count_at: str | None = None  # the path at which it states their number
    paged: bool = False  # a document may say that more pages follow, as each is a file of its own
    min_columns: int = Field(default=1, ge=1)  # a table with fewer of the declared columns is another
    table_from: str | None = None  # how the line begins at which the search for the header starts
    table_until: str | None = None  # how the first line after the table begins
    skip_rows: Texts = ()  # the first cells of rows that are not data
    keep_odd_rows: bool = False  # they are data, though they look like labels, headings or subtotals
    header_line: int | None = Field(default=None, ge=0, le=1000)  # 0: there is none
    units_row: bool = False  # a row below the header that is not data
    short_rows: bool = False  # a row may leave out its last fields if they are empty
    sheets: Texts = ()
    members: Texts = ()  # patterns of the names to read in a zip archive
    decimal_mark: Literal[".", ","] | None = None
    date_order: DateOrder | None = None
    repeated_hour: Literal["first", "second"] | None = None  # which is meant when the clocks go back
    null_values: Texts = ()  # besides the usual ones; never in text columns
    trim: bool = False  # text loses the spaces around it, and its accents are composed
    total_row: TotalRow | None = None
    keep_last_row: bool = False  # it is data, though it looks like a total or a footnote
    footnotes: Texts = ()  # how they begin
    trailer: str | None = None  # the last line, with {rows} for the count and * for anything

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)  # also refuses codecs that are not for text, such as zlib
            return codecs.lookup(name).name
        except (LookupError, ValueError):
            raise ValueError(f"`{name}` is not an encoding. Try utf-8, windows-1252 or utf-16.") from None

    @field_validator("separator")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        if text is None:
            return None
        separator = _NAMED_SEPARATORS.get(text.lower(), text)
        if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in "\"'\r\n\0":
            raise ValueError(f'`{text}` cannot separate fields. Write one ASCII sign, like ";", or tab.')
        return separator

    @field_validator("widths", mode="before")
    @classmethod
    def _numbers_or_auto(cls, widths: Any) -> Any:
        are_numbers = isinstance(widths, list | tuple) and all(str(x).isdecimal() and int(x) for x in widths)
        if widths not in (None, "auto") and not (widths and are_numbers):
            raise ValueError("Write `auto`, or the characters that each field takes, like [12, 6, 7].")
        return widths

    @field_validator("table_from", "table_until", "skip_rows")
    @classmethod
    def _not_blank(cls, texts: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
        if not all(text.strip() for text in ((texts,) if isinstance(texts, str) else texts or ())):
            raise ValueError("Write how the line begins.")
        return texts

    @field_validator("footnotes")
    @classmethod
    def _no_empty_beginning(cls, beginnings: tuple[str, ...]) -> tuple[str, ...]:
        if not all(beginning.strip() for beginning in beginnings):
            raise ValueError('Every line begins with nothing. Write how a footnote begins, like "Source:".')
        return beginnings

    @field_validator("trailer")
    @classmethod
    def _states_a_count(cls, text: str | None) -> str | None:
        if text is not None and (text.count("{rows}") != 1 or set(text.replace("{rows}", "").strip(",;| \t")) == {"*"}):
            raise ValueError('Write the line with {rows} in place of the count, like "TRAILER,{rows}".')
        return text
