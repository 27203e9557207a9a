"""What kind of value a cell holds, and what the kinds down a table's columns say about one row."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

from fullcount.project.month_names import month_named
from fullcount.sources.readers.days import days_meant
from fullcount.sources.readers.distinct import NULL_SPELLINGS

Row = Sequence[str]

# What statistical tables print where they have no figure.
MARKERS = (*"-\u2013\u2014.…:*xX/?", "--", "..", "...", "n.d.", "n/d", "s/d", "k.A.")
_NO_FIGURE = {*NULL_SPELLINGS, *(marker.lower() for marker in MARKERS), "unknown", "unbekannt", "inconnu", "other"}
_NUMBER = re.compile(
    r"[-+\u2212\u2013(<>~ ]*(?:R?\$|[€£¥₹₩])? ?[-+]?(?:\d{1,3}(?:[\s'\u2019]\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)"
    r"(?:[eE][-+]?\d+)?\s?[%€£$)+*-]*|[-+]?[iI]nf"
)
_TIME = re.compile(
    r"\d{1,4}([-/.]) ?\d\d?\1 ?\d{1,4}(?:\D.*)?|\d{1,4}:\d\d(?::[\d.,]+)?(?: ?[AaPp][Mm])?"
    r"|\d{4}(?:-\d\d|[- ]?[QWM]\d\d?)"
)
_MONTH = re.compile(r"(?:\d\d?[- ])?([^\W\d_]{3,12})(?:[- .]+\d{2,4})?")
_LONGEST_FIGURE = 50


class Kind(Enum):
    EMPTY = auto()  # or a sign that there is no figure
    NUMBER = auto()
    TIME = auto()
    WORD = auto()


FIGURES = (Kind.NUMBER, Kind.TIME)


def kind_of(cell: str) -> Kind:
    return Kind.NUMBER if cell.isdecimal() else _kind_of(cell.strip()[: _LONGEST_FIGURE + 1])


@lru_cache(maxsize=65_536)
def _kind_of(text: str) -> Kind:
    if len(text) > _LONGEST_FIGURE:
        return Kind.WORD
    if text.lower() in _NO_FIGURE:
        return Kind.EMPTY
    if _TIME.fullmatch(text):
        return Kind.TIME
    if _NUMBER.fullmatch(text):
        return Kind.NUMBER
    if not has_digit(text):
        return Kind.WORD
    is_month = (month := _MONTH.fullmatch(text)) and month_named(month[1])
    return Kind.TIME if is_month or days_meant(re.sub(r"[ ,:]+\d\d?:\d\d.*", "", text), True) else Kind.WORD


@lru_cache(maxsize=4096)
def _outline(text: str) -> str:
    return re.sub(r"\d+", "0", text[:_LONGEST_FIGURE].casefold())


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def has_figure(row: Row) -> bool:
    return any(kind_of(cell) in FIGURES for cell in row)


def filled(row: Row) -> list[int]:
    return [at for at, cell in enumerate(row) if cell.strip()]


def cell_at(row: Row, at: int) -> str:
    return row[at].strip() if at < len(row) else ""


def words_in(row: Row) -> str:
    """Return what a row is called: its cells without the figures."""
    return " ".join(cell.strip() for cell in row if kind_of(cell) is Kind.WORD)


def numbers_columns(row: Row) -> bool:
    """Say whether a row is 1, 2, 3 or (1), (2), (3), as forms have below their labels."""
    return len(row) > 2 and all(cell.strip("() ") == str(number) for number, cell in enumerate(row, 1))


def is_prose(row: Row) -> bool:
    """Say whether a row is one cell, or a sentence that its commas have divided."""
    cells = filter(str.strip, row)
    first = next(cells, "")
    return bool(first) and (first.startswith("# ") or all(cell.startswith(" ") for cell in cells))


class Profile:
    """The kinds down the columns of some rows of data."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.columns: defaultdict[int, list[str]] = defaultdict(list)  # the filled cells
        for row in rows:
            for at, cell in enumerate(row):
                if text := cell.strip():
                    self.columns[at].append(text)
        self.used = set(self.columns)
        self.first = min(self.used, default=0)
        self.figures: dict[int, Kind] = {}  # the columns that mostly hold one kind of figure
        for at, cells in self.columns.items():
            count = [*map(kind_of, cells)].count
            if count(kind := max(FIGURES, key=count)) >= max(count(Kind.WORD), 1):
                self.figures[at] = kind

    def fits(self, row: Row) -> list[int]:
        """Return the columns in which the row has a figure like theirs."""
        return [at for at, kind in self.figures.items() if kind_of(cell_at(row, at)) is kind]

    def clashes(self, row: Row) -> list[int]:
        """Return the columns of figures in which the row has something else, that no other row has the like of."""
        return [
            at
            for at, kind in self.figures.items()
            if kind_of(text := cell_at(row, at)) not in (kind, Kind.EMPTY)
            and not any(other is not row and _outline(cell_at(other, at)) == _outline(text) for other in self.rows)
        ]

    def lacks_lead(self, row: Row) -> bool:
        """Say whether the row lacks the first cell, which all others have."""
        return not cell_at(row, self.first) and len(self.columns[self.first]) == len(self.rows) > 0

    def is_pure(self, at: int) -> bool:
        return all(kind_of(cell) is not Kind.WORD for cell in self.columns[at])
