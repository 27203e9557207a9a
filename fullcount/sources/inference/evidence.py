"""What one file's values show about a column, found by giving them to the converters that a run uses."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.project.columns import NUMBER_TYPES, TIME_TYPES, Column, ColumnType
from fullcount.project.reading import DateOrder, Reading
from fullcount.sources.readers.conventions import shown_by
from fullcount.sources.readers.distinct import NULL_SPELLINGS
from fullcount.sources.readers.rows import Ambiguous, Cells, Rows
from fullcount.sources.readers.values import Converter, plainly

UNITS = ("%", "$", "€", "£", "¥", "R$", "₹", "₩")
# What statistical tables print where they have no figure.
MARKERS = (
    "-",
    "\u2013",
    "\u2014",
    "--",
    ".",
    "..",
    "...",
    "…",
    ":",
    "*",
    "x",
    "X",
    "/",
    "?",
    "n.d.",
    "n/d",
    "s/d",
    "k.A.",
)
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
_FIRST_FEW = 8
_COULD_BE_DATE = re.compile(r"\D*\d{1,4}\D+\d+\D+\d.*|.*\d{8}.*|.*[^\W\d]{3}.*\d\d.*")  # spares the converter most text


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
            self.has_line_break = self.has_line_break or _first(values, "\n") is not None
            return
        texts = pc.utf8_trim_whitespace(values.unique().drop_null())
        self.has_line_break = self.has_line_break or _first(texts, "\n") is not None
        is_marker = pc.is_in(texts, pa.array(MARKERS))
        self.markers.update(texts.filter(is_marker).to_pylist())
        is_null = pc.is_in(pc.utf8_lower(texts), pa.array(["", *NULL_SPELLINGS]))
        texts = texts.filter(pc.invert(pc.or_(is_marker, is_null)))
        if not len(texts):
            return
        self.has_values = True
        untried = [kind for kind in KINDS if kind in kinds and kind not in self.misfits]
        if FLOAT in untried:
            self.code = self.code or _first(texts, _CODE)
            self.has_fraction = self.has_fraction or _first(texts, r"[.,](\d\d?|\d{4,})$") is not None
            few = texts[:_FIRST_FEW].to_pylist()
            self.units.update(unit for text in few if (unit := text.strip("0123456789+-.,() \xa0")) in UNITS)
        while untried:
            kind = untried.pop(0)
            misfit = self._try(texts, kind, context)
            if misfit is not None:
                self.misfits[kind] = misfit
            elif _WIDER.get(kind) in untried:
                untried.remove(_WIDER[kind])
            if misfit is None and kind.type in TIME_TYPES and plainly(texts, kind) is not None:
                # A column with a format reads ISO 8601 too, but only after trying the format on each value.
                untried = [other for other in untried if not other.format]

    def _try(self, texts: pa.Array, kind: Column, context: Context) -> str | None:
        """Return a value that does not fit, if there is one."""
        if kind is BOOLEAN:  # Y and N, or T and F, are as often two codes of several
            return _first(pc.utf8_lower(texts), "^(true|false)$", is_wanted=False)
        column = kind.but(unit=tuple(self.units)) if self.units and kind.type in NUMBER_TYPES else kind
        if kind.type in NUMBER_TYPES and _first(texts, r"^-?\d{1,18}$", is_wanted=False) is None:
            return None  # the commonest column, which needs no closer look
        if kind is INTEGER and context.presumes_point and _first(texts, _POINTED, is_wanted=False) is None:
            # Fractions of a fixed width have no bare numbers among them, as 987 among 1.234 and 12.500 would be.
            return _first(texts, r"\.")
        first = str(texts[0].as_py())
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
            self.open.add(doubt.setting)
            self.is_dotted = _first(texts, r"^\d\d?\. ?\d\d?\. ?\d\d", is_wanted=False) is None
            for option, rows in tries.items():
                if option in misfits:
                    self.misfits_if.setdefault(option, {})[kind] = misfits[option]
                elif context.day and kind.type in TIME_TYPES:
                    days = days_between(rows.table[0], context.day)
                    self.distance[option] = min(days, self.distance.get(option, days))
        self.shown |= shown_by(texts, column, Reading())
        return None


def converted(texts: pa.Array, column: Column, context: Context, reading: Reading | None = None) -> Rows:
    cells = Cells(pa.table({"value": texts}), np.arange(len(texts)), presumes_point=context.presumes_point)
    return Converter({"value": column}, reading or Reading()).convert(cells)


def days_between(times: pa.ChunkedArray, day: date) -> int:
    """Return how far the nearest of the times is from the day."""
    days = times.drop_null().to_numpy().astype("datetime64[D]")
    return int(np.abs((days - np.datetime64(day)).astype(np.int64)).min(initial=1 << 30))


def _misfit(rows: Rows) -> str | None:
    return str(rows.raw[0][int(rows.faults[0].rows[0])].as_py()) if rows.faults else None


def _first(texts: pa.Array, expression: str, *, is_wanted: bool = True) -> str | None:
    at = pc.index(pc.match_substring_regex(texts, expression), is_wanted).as_py()
    return None if at < 0 else str(texts[at].as_py())
