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
    """How to recognise a row of totals. A text or a list is short for `label`."""

    label: str | tuple[str, ...] = Field(
        default=(),
        description="Its first filled cell, with `*` for any words; an empty text for a row of only numbers.",
    )
    without: str | None = Field(default=None, description="A column that only rows of totals leave empty.")
    sums: Texts | None = Field(
        default=None, description="The columns to check; if unset, each one for which the row has a number."
    )
    required: bool = Field(default=True, description="Whether a file without such a row is held.")

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"label": value} if isinstance(value, str | list | tuple) else value

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else self.label

    @model_validator(mode="after")
    def _can_be_told_from_data(self) -> Self:
        if not (self.labels or self.without) or any(label and not label.strip("* ") for label in self.labels):
            raise ValueError('Say how to recognise a total: by a `label` like Total or "* total", or by `without`.')
        return self


class Reading(Section):
    """How a feed reads its files. A setting that is left out is taken from each file, if that leaves no doubt."""

    encoding: str = Field(
        default="utf-8", description="The text encoding, which is never guessed: a file in another one is held."
    )
    timezone: Zone | None = Field(
        default=None,
        description="The time zone of file names and of timestamps without an offset; if unset, the project's.",
    )
    separator: str | None = Field(
        default=None, description="One ASCII character, or `tab`; if unset, it is found in the header."
    )
    quote: Literal['"', "'", "none"] = Field(
        default='"', description="The quote character, or `none` if quotes are ordinary text."
    )
    escape: Literal["backslash"] | None = Field(
        default=None, description=r"Undo backslash escapes such as `\"`, `\,` and `\n`, and read a field `\N` as null."
    )
    widths: Literal["auto"] | tuple[PositiveInt, ...] | None = Field(
        default=None,
        description="The width of each field in fixed-width text, or `auto` to split where all lines have spaces.",
    )
    rows_at: str | None = Field(
        default=None, description="The path of the rows in a JSON document; if unset, where the declared columns are."
    )
    count_at: str | None = Field(
        default=None, description="The path at which a JSON document states its number of rows."
    )
    paged: bool = Field(
        default=False,
        description="Allow a JSON document to say that more pages follow; nothing then checks that they came.",
    )
    min_columns: int = Field(
        default=1, ge=1, description="A file with fewer of the declared columns than this is held as the wrong table."
    )
    table_from: str | None = Field(
        default=None, description="The start of the line at which the search for the header begins."
    )
    table_until: str | None = Field(default=None, description="The start of the first line after the table.")
    skip_rows: Texts = Field(default=(), description="Rows to skip, each given by its first filled cell.")
    keep_odd_rows: bool = Field(
        default=False, description="Load rows even if they look like labels, headings or subtotals."
    )
    header_line: int | None = Field(
        default=None,
        ge=0,
        le=1000,
        description="The header's first line, from 1; with 0 there is none, and columns go by their order or by the "
        "names `column_1`, `column_2` and so on.",
    )
    units_row: bool = Field(default=False, description="Skip the row below the header.")
    short_rows: bool = Field(
        default=False, description="Let a row leave out empty fields at its end, at the risk that a cut line passes."
    )
    sheets: Texts = Field(
        default=(),
        description="The names or patterns of the sheets to read, where a pattern need not match in every file; if "
        "unset, all sheets with the header.",
    )
    members: Texts = Field(
        default=(), description="Patterns of the files to read in a zip, like `*.csv`; if unset, its only table."
    )
    decimal_mark: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark, where the other one separates thousands."
    )
    date_order: DateOrder | None = Field(default=None, description="How to read a date like 03/04/2025.")
    repeated_hour: Literal["first", "second"] | None = Field(
        default=None, description="Which is meant by a local time that happens twice when the clocks go back."
    )
    null_values: Texts = Field(default=(), description="More spellings of null outside text columns, like `-999`.")
    trim: bool = Field(default=False, description="Remove the spaces around text, and normalise it to NFC.")
    total_row: TotalRow | None = Field(
        default=None, description="Rows of totals, which are checked against the other rows and not loaded."
    )
    keep_last_row: bool = Field(
        default=False, description="Load the last row even if it looks like a total or a footnote."
    )
    footnotes: Texts = Field(default=(), description="How footnotes begin, like `Source:`.")
    trailer: str | None = Field(
        default=None,
        description="The last line, with `{rows}` for the number of rows and `*` for any text, like `END,*,{rows}`.",
    )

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
            raise ValueError(f'`{text}` cannot separate fields. Write one ASCII character, like ";", or tab.')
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
            raise ValueError('An empty text would match every line. Write how a footnote begins, like "Source:".')
        return beginnings

    @field_validator("trailer")
    @classmethod
    def _states_a_count(cls, text: str | None) -> str | None:
        if text is not None and (text.count("{rows}") != 1 or set(text.replace("{rows}", "").strip(",;| \t")) == {"*"}):
            raise ValueError('Write the line with {rows} in place of the count, like "TRAILER,{rows}".')
        return text
