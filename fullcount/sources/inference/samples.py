"""The labels and first rows of a file, before anything is declared about it."""

import re
from collections.abc import Set
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from fullcount.errors import BadInput
from fullcount.project.columns import folded
from fullcount.project.reading import Reading
from fullcount.sources.readers.distinct import NULL_SPELLINGS
from fullcount.sources.readers.header import distinct_labels
from fullcount.sources.readers.preview import Preview, preview
from fullcount.sources.readers.rows import Ambiguous

_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|\S{0,4}[°%µ/]\S{0,4}|deg\w*|utc|[kmcμ]?[mgswlj]|[km]wh?|hpa|pp[mb]|eur|usd|gbp|#?"
)
FIGURE = re.compile(r"[-+]?\d[\d.,:/ T-]*")
_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}


@dataclass(frozen=True)
class Sample:
    labels: list[str]
    rows: list[tuple[str, ...]]  # each as wide as the labels
    table: Preview
    last_above: int  # the index, in the table, of the last row above the data; -1 if there is none
    has_units_row: bool

    @property
    def header_line(self) -> int:
        return self.table.lines[self.last_above - self.has_units_row] if self.last_above >= 0 else 0

    @property
    def layout(self) -> str:
        if self.table.separator:
            return f"text with {_SEPARATOR_NAMES.get(self.table.separator, self.table.separator)} between fields"
        return {"excel": "Excel", "json": "JSON", "parquet": "Parquet"}.get(self.table.format, "text")

    @property
    def columns(self) -> dict[str, list[str]]:
        """The filled cells of each column, by folded label."""
        return {
            folded(label): [row[at] for row in self.rows if row[at].strip()] for at, label in enumerate(self.labels)
        }


def sample_of(file: Path, reading: Reading, records: int = 1000, known: Set[str] = frozenset()) -> Sample:
    """Sample the file's largest table. Raise BadInput if it has none.

    `known` are the folded labels of a neighbouring file.
    """
    tables = [
        table for table in preview(file, reading, records) if table.header is not None and table.rows[table.header]
    ]
    if not tables:
        raise BadInput(f"{file.name} has no row of labels.")
    table = max(tables, key=lambda one: sum(len(row) - row.count("") for row in one.rows))
    is_bare = reading.header_line == 0
    at = -1 if is_bare else _header_of(table, known)
    has_units_row = at > 0 and _are_units(table.rows[at], table.rows[at - 1])
    header = [""] * len(table.rows[0]) if is_bare else table.rows[at - has_units_row]
    rows = [row + [""] * (len(header) - len(row)) for row in table.rows[at + 1 :] if row != header]
    if table.format in ("delimited", "excel") and not has_units_row and _is_data(header, rows):
        raise Ambiguous(
            f"{table.name} line {table.lines[at]:,} is data, with no row of labels above it.", "header_line"
        )
    used = [x for x, label in enumerate(header) if folded(label) or is_bare or any(row[x].strip() for row in rows)]
    labels = distinct_labels(header)
    return Sample(
        [" ".join(labels[x].split()) for x in used],
        [tuple(map(row.__getitem__, used)) for row in rows if any(row)],
        table,
        at,
        has_units_row,
    )


def _header_of(table: Preview, known: Set[str]) -> int:
    """A first row of data can look like labels, if it has no figures to show."""
    rows, at = table.rows, table.header or 0
    if not at or _are_units(rows[at], rows[at - 1]):
        return at
    shared = [len(known & set(map(folded, row))) for row in rows[: at + 1]]
    if max(shared) > max(2 * shared[at], len(known) / 2):
        return shared.index(max(shared))
    has_gaps = any(cell.strip().lower() in (*NULL_SPELLINGS[1:], "-", "..") for cell in rows[at][1:])
    return at - 1 if has_gaps and len(rows[at - 1]) == len(rows[at]) and all(rows[at - 1][1:]) else at


def form_of(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _is_data(first: list[str], rows: list[list[str]]) -> bool:
    """Labels may be years or numbers that count up, but not figures like those below them in each such column."""
    columns = [(cell.strip(), [row[at].strip() for row in rows[:50]]) for at, cell in enumerate(first) if cell.strip()]
    figures = [(cell, below) for cell, below in columns if FIGURE.fullmatch(next(filter(None, below), ""))]
    if not figures or not all(FIGURE.fullmatch(cell) for cell, _ in figures):
        return False
    numbers = [int(cell) for cell, _ in figures if re.fullmatch(r"\d{1,8}", cell)]
    steps = {later - number for number, later in pairwise(numbers)}
    is_counting = len(numbers) == len(figures) and (
        steps in ({1}, {-1}) or (len(numbers) > 3 and min(steps) > 0) or all(1900 <= x < 2100 for x in numbers)
    )
    return not is_counting and any(form_of(cell) in map(form_of, below) for cell, below in figures)


def _are_units(row: list[str], above: list[str]) -> bool:
    units = sum(bool(_UNIT.fullmatch(cell.strip())) for cell in row if cell.strip().lower() != "n/a")
    return len(above) == len(row) > 1 and all(above) and len(set(above)) == len(above) and units * 3 > len(row)


def sample_or_none(file: Path, reading: Reading) -> Sample | None:
    try:
        return sample_of(file, reading)
    except (BadInput, OSError):
        return None


def likeness(some: Set[object], others: Set[object]) -> float:
    """Return the share of the smaller set that the other has too."""
    return len(some & others) / max(min(len(some), len(others)), 1)
