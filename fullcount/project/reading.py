"""The settings that say how a feed's files are read."""

import codecs
from enum import StrEnum
from typing import Any, Literal

from pydantic import Field, field_validator

from fullcount.project.base import Section, Texts, Zone

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


class DateOrder(StrEnum):
    DAY_FIRST = "day_first"
    MONTH_FIRST = "month_first"
    YEAR_FIRST = "year_first"


class TotalRow(Section):
    label: str  # its first filled cell; empty if it has only numbers
    sums: Texts | None = None  # the columns to check; default: each number that the row states

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"label": value} if isinstance(value, str) else value


class Reading(Section):
    """A setting that is left out is taken from each file, if the file leaves no doubt."""

    encoding: str = "utf-8"
    timezone: Zone | None = None  # of file names and of timestamps without an offset; default: the project's
    separator: str | None = None
    quote: Literal['"', "'", "none"] = '"'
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
