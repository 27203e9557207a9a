"""What one file's values show about a column, found by giving them to the converters that a run uses."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.project.columns import NUMBER_TYPES, TIME_TYPES, Column, ColumnType
from fullcount.project.reading import DateOrder, Reading
from fullcount.sources.readers.arrays import bytes_of
from fullcount.sources.readers.conventions import shown_by
from fullcount.sources.readers.days import USUAL_LAST_YEAR, days_meant
from fullcount.sources.readers.distinct import NULL_SPELLINGS
from fullcount.sources.readers.kinds import MARKERS, has_digit
from fullcount.sources.readers.rows import Ambiguous, Cells, Rows
from fullcount.sources.readers.values import Converter, plainly

UNITS = ("%", "$", "€", "£", "¥", "R$", "₹", "₩")
# Spellings that the reader knows only when it is told.
_DAYS = ("%Y년 %m월 %d일",)
_MOMENTS = ("%d.%m.%Y, %H:%M Uhr", "%d.%m.%Y %H.%M", "%d%b%Y:%H:%M:%S")
INTEGER, FLOAT = Column(type=ColumnType.INTEGER), Column(type=ColumnType.FLOAT)
DATE, TIMESTAMP = Column(type=ColumnType.DATE), Column(type=ColumnType.TIMESTAMP)
BOOLEAN = Column(type=ColumnType.BOOLEAN)
KINDS = (
    *(INTEGER, FLOAT, BOOLEAN, DATE, TIMESTAMP),
    *(DATE.but(format=(spelling,)) for spelling in _DAYS),
    *(TIMESTAMP.but(format=(spelling,)) for spelling in _MOMENTS),
)
OPTIONS: dict[str, tuple[str, ...]] = {"decimal_mark": (".", ","), "date_order": tuple(DateOrder)}
_WIDER = {INTEGER: FLOAT, DATE: TIMESTAMP}
# A number would drop the leading zero or the plus of a telephone number, or round the last digits.
_CODE = r"^(-?0\d|\+\d{7,}$|\d{16,}$)"
_POINTED = r"^-?(0|\d+\.\d{3})$"
_PLAIN_NUMBER = r"^-?\d{1,18}(\.\d{1,30})?$"
_BRACKETED = r"^(\(\d\d?\)|\d\d?-)$"
_LONG = r"^-?[0.]*[1-9](\.?\d){16,}[1-9]0*$"
_GROUPED = r"^-?\d{1,3}(,\d{3})?$"
_MANY_GROUPED = 10
_VERSION = r"^\d{1,4}(\.(0|[1-9]\d{0,2}))?$"
_AROUND_A_UNIT = "0123456789+-.,() \xa0"
_FIRST_FEW, _FEW = 8, 100
_NULLS = frozenset(NULL_SPELLINGS)
_COULD_BE_DATE = re.compile(
    r"\D*\d{1,4}\D+\d+\D+\d.*|(?!-?\d{1,7}\.\d+$).*\d{8}.*|.*[^\W\d]{3}.*\d\d.*"
)  # spares the converter most text


class Context(NamedTuple):
    day: date | None = None  # in the file's name
    presumes_point: bool = True


@dataclass(slots=True)
class Evidence:
    filled: int = 0
    has_values: bool = False  # other than spellings of null
    misfits: dict[Column, str] = field(default_factory=dict)  # for each kind that failed, a value that it failed on
    code: str | None = None  # a value that looks like a number and is not one
    has_fraction: bool = False  # if only ".00"
    has_line_break: bool = False
    bare_exponent: str | None = None  # like 1E2, which is a code unless the column has real fractions too
    is_real: bool = False
    bracketed: str | None = None  # like (1) or 1-, which is a mark unless the column has plain numbers too
    has_plain: bool = False
    has_large: bool = False  # a value other than 0 to 99
    too_exact: str | None = None  # a value that has more digits than a float keeps
    stored: pa.DataType | None = None  # its type in a Parquet file
    versions: set[str] | None = field(default_factory=set)  # its values, as long as all could be versions
    short_year: str | None = None
    is_own_day: bool = False  # it has only the day of the file's name
    markers: set[str] = field(default_factory=set)
    units: set[str] = field(default_factory=set)
    shown: set[str] = field(default_factory=set)  # the decimal marks and date orders that values prove
    open: set[str] = field(default_factory=set)  # the settings without which the values are ambiguous
    misfits_if: dict[str, dict[Column, str]] = field(default_factory=dict)  # by the option that an open setting gets
    is_dotted: bool = False  # like 03.04.2025
    distance: dict[str, int] = field(default_factory=dict)  # by open date order: days from the name's to the nearest

    def add(self, values: pa.ChunkedArray, kinds: Collection[Column], context: Context) -> None:
        """Try a batch of text as each of the kinds."""
        self.filled += len(values) - values.null_count
        if not kinds:
            self.has_line_break = self.has_line_break or any(b"\n" in bytes_of(chunk) for chunk in values.chunks)
            return
        texts = _Texts(values)
        self.has_line_break = self.has_line_break or b"\n" in bytes_of(texts.array)
        self.markers |= texts.markers
        if not texts.few:
            return
        if context.day:
            days = days_meant(texts.few[0][:40], False).values() if len(texts.few) == 1 else ()
            self.is_own_day = (context.day - date(1970, 1, 1)).days in days and (self.is_own_day or not self.has_values)
        self.has_values = True
        untried = [kind for kind in KINDS if kind in kinds and kind not in self.misfits]
        if FLOAT in untried:
            self._note_spellings(texts)
        while untried:
            kind = untried.pop(0)
            misfit = self._try(texts, kind, context)
            if misfit is not None:
                self.misfits[kind] = misfit
            elif _WIDER.get(kind) in untried:
                untried.remove(_WIDER[kind])
            if misfit is None and kind.type in TIME_TYPES:
                self.short_year = self.short_year or texts.first(r"\d{4}", is_wanted=False)
                # A column with a format reads ISO 8601 too, but only after trying the format on each value.
                if plainly(texts.array, kind) is not None:
                    untried = [other for other in untried if not other.format]

    def _note_spellings(self, texts: "_Texts") -> None:
        """Note what a number could not be written back as."""
        self.code = self.code or texts.first(_CODE)
        self.has_large = self.has_large or texts.first(r"^\d\d?$", is_wanted=False) is not None
        self.has_plain = self.has_plain or texts.first(_BRACKETED, is_wanted=False) is not None
        if texts.first(r"^-?\d+$", is_wanted=False) is None:
            return
        self.bracketed = self.bracketed or texts.few[0]
        if (long := texts.first(_LONG)) and not _is_a_float(long):
            self.too_exact = long
        self.has_fraction = self.has_fraction or texts.first(r"[.,](\d\d?|\d{4,})$") is not None
        self.units.update(unit for text in texts.few[:_FIRST_FEW] if (unit := text.strip(_AROUND_A_UNIT)) in UNITS)
        self.bare_exponent = self.bare_exponent or texts.first(r"^\d+[eE]\d+$")
        self.is_real = self.is_real or texts.first(r"\d[.,]\d|[eE][-+]") is not None
        if self.versions is not None and texts.first(_VERSION, is_wanted=False) is None and len(texts.array) < 2000:
            self.versions.update(texts.array.to_pylist())
        else:
            self.versions = None

    def _try(self, spelled: "_Texts", kind: Column, context: Context) -> str | None:
        """Return a value that does not fit, if there is one."""
        texts = spelled.array
        if kind is BOOLEAN:  # Y and N, or T and F, are as often two codes of several
            return spelled.first("(?i)^(true|false)$", is_wanted=False)
        column = kind.but(unit=tuple(self.units)) if self.units and kind.type in NUMBER_TYPES else kind
        column = column.but(last_year=USUAL_LAST_YEAR) if kind.type in TIME_TYPES else column
        if kind.type in NUMBER_TYPES and spelled.first(_PLAIN_NUMBER, is_wanted=False) is None:
            # The commonest columns need no closer look.
            fraction = spelled.first(r"\.(\d?[1-9]\d?|\d{3,}[1-9]\d*)$") if spelled.first(r"\.") else ""
            if fraction == "" or (fraction and not re.search(r"\.\d{3}$", fraction)):
                self.shown |= {"."} if fraction else set()
                return fraction if fraction and kind is INTEGER else None
        if kind is INTEGER and context.presumes_point and spelled.first(_POINTED, is_wanted=False) is None:
            # Fractions of a fixed width have no bare numbers among them, as 987 among 1.234 and 12.500 would be.
            return spelled.first(r"\.")
        if kind.type in NUMBER_TYPES and not has_digit(spelled.few[0]) and "inf" not in spelled.few[0].lower():
            return spelled.few[0]
        first = spelled.few[0]
        if kind.type in TIME_TYPES and not _COULD_BE_DATE.fullmatch(first):
            return first
        try:
            with suppress(Ambiguous):  # text fails on its first values, which spares converting the rest
                if len(texts) > _FIRST_FEW and (misfit := _misfit(converted(texts[:_FIRST_FEW], column, context))):
                    return misfit
            if misfit := _misfit(converted(texts, column, context)):
                return misfit
        except Ambiguous as doubt:
            tries = {
                x: converted(texts, column, context, Reading().but(**{doubt.setting: x}))
                for x in OPTIONS[doubt.setting]
            }
            misfits = {option: misfit for option, rows in tries.items() if (misfit := _misfit(rows))}
            if len(misfits) == len(tries):
                return next(iter(misfits.values()))
            if doubt.setting == "decimal_mark" and context.presumes_point and _has_thousands(spelled):
                self.shown.add(".")
            self.open.add(doubt.setting)
            self.is_dotted = spelled.first(r"^\d\d?\. ?\d\d?\. ?\d\d", is_wanted=False) is None
            for option, rows in tries.items():
                if option in misfits:
                    self.misfits_if.setdefault(option, {})[kind] = misfits[option]
                elif context.day and kind.type in TIME_TYPES:
                    days = days_between(rows.table[0], context.day)
                    self.distance[option] = min(days, self.distance.get(option, days))
        self.shown |= shown_by(texts, column, Reading())
        return None


def _is_a_float(text: str) -> bool:
    """Say whether a float can be written back as the text."""
    return text.count(".") != 1 or f"{float(text):.{len(text.partition('.')[2])}f}" == text


def _has_thousands(texts: "_Texts") -> bool:
    """If the comma were a decimal mark, whoever writes 776 for 776,000 would write 1,27 for 1,270."""
    is_mixed = texts.first(r"^[1-9]\d\d$") and texts.first(r",\d\d0$") and not texts.first(r"^-?0,")
    return bool(is_mixed) and len(texts.array) >= _MANY_GROUPED and texts.first(_GROUPED, is_wanted=False) is None


def converted(texts: pa.Array, column: Column, context: Context, reading: Reading | None = None) -> Rows:
    cells = Cells(pa.table({"value": texts}), np.arange(len(texts)), presumes_point=context.presumes_point)
    return Converter({"value": column}, reading or Reading()).convert(cells)


def days_between(times: pa.ChunkedArray, day: date) -> int:
    """Return how far the nearest of the times is from the day."""
    days = times.drop_null().to_numpy().astype("datetime64[D]")
    return int(np.abs((days - np.datetime64(day)).astype(np.int64)).min(initial=1 << 30))


def _misfit(rows: Rows) -> str | None:
    return str(rows.raw[0][int(rows.faults[0].rows[0])].as_py()) if rows.faults else None


class _Texts:
    """A column's distinct values, trimmed, without those that mean null. A few are searched faster in Python."""

    def __init__(self, values: pa.ChunkedArray) -> None:
        distinct = values.unique().drop_null()
        self._are_few = len(distinct) <= _FEW
        if self._are_few:
            texts = dict.fromkeys(text.strip() for text in distinct.to_pylist())
            self.markers = texts.keys() & MARKERS
            self.few: list[str] = [text for text in texts if text not in self.markers and text.lower() not in _NULLS]
            self.array = pa.array(self.few, pa.string())
        else:
            trimmed = pc.utf8_trim_whitespace(distinct)
            is_marker = pc.is_in(trimmed, pa.array(MARKERS))
            self.markers = set(trimmed.filter(is_marker).to_pylist())
            is_null = pc.is_in(pc.utf8_lower(trimmed), pa.array(NULL_SPELLINGS))
            self.array = trimmed.filter(pc.invert(pc.or_(is_marker, is_null)))
            self.few = self.array[:_FIRST_FEW].to_pylist()

    def first(self, expression: str, *, is_wanted: bool = True) -> str | None:
        if self._are_few:
            search = re.compile(expression, re.ASCII).search
            return next((filter if is_wanted else filterfalse)(search, self.few), None)
        at = pc.index(pc.match_substring_regex(self.array, expression), is_wanted).as_py()
        return None if at < 0 else str(self.array[at].as_py())
