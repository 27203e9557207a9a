"""Find a table's header, and match its labels to the declared columns by name and alias."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_high

import numpy as np
import pyarrow as pa

from fullcount.errors import BadInput
from fullcount.project.columns import Column, ColumnType, folded
from fullcount.project.feed import Feed
from fullcount.sources.readers.limits import MOST_TITLE_LINES, require_few_columns
from fullcount.sources.readers.rows import Ambiguous, Tally, place
from fullcount.sources.readers.values import typed_rows
from fullcount.wording import listed, quoted

_LONGEST_LABEL = 1000
_VALUE = re.compile(r"[-+(\s$€£]*\d[\d\s.,:/'TZ+-]*[)%]?\s*")


@dataclass(frozen=True)
class Header:
    labels: list[str]
    positions: dict[str, int]  # of each declared column that the labels have
    titles: Sequence[Sequence[str]] = ()  # the rows above it

    @cached_property
    def width(self) -> int:
        """Count the fields up to the last one that has a label or is declared."""
        return max([*self.positions.values(), *(at for at, label in enumerate(self.labels) if label.strip())]) + 1

    def declared(self, cells: Sequence[str]) -> dict[str, str]:
        return {name: cells[at] if at < len(cells) else "" for name, at in self.positions.items()}


def distinct_labels(labels: Sequence[str]) -> list[str]:
    """Name the columns that a header does not: the third, if it has no label, is column_3, and a second % is %_2."""
    seen, names = Counter[str](), []
    for position, label in enumerate(labels, 1):
        seen[key := folded(label[:_LONGEST_LABEL]) or label.strip()] += 1
        names.append(f"column_{position}" if not key else label if seen[key] == 1 else f"{label}_{seen[key]}")
    return names


class Names:
    """The labels that a feed's columns answer to."""

    def __init__(self, columns: Mapping[str, Column]) -> None:
        self._columns = columns
        self._names = {folded(label): name for name, column in columns.items() for label in (name, *column.aliases)}
        self._found: dict[tuple[str, ...], set[str]] = {}
        self.required = {name for name, column in columns.items() if column.required}

    def of(self, label: str) -> str | None:
        return self._names.get(folded(label)) if len(label) < _LONGEST_LABEL else None

    def among(self, labels: Sequence[str]) -> set[str]:
        if (row := tuple(labels)) not in self._found:
            named = distinct_labels(labels) if any(labels) else ()
            self._found[row] = {name for label in named if (name := self.of(label))}
        return self._found[row]

    def are_complete(self, labels: Sequence[str]) -> bool:
        found = self.among(labels)
        return bool(found) and found >= self.required

    def find(self, rows: Iterable[Sequence[str]]) -> int:
        """Return the row that names the most columns. Of two such rows that touch, the lower is the header."""
        best, most, is_complete = 0, (False, 0), False
        for at, row in enumerate(rows):
            found = self.among(row)
            score = (bool(found) and found >= self.required, len(found))
            if score > most or (found and score == most and at == best + 1):
                best, most = at, score
                is_complete = score[0] and len(found) >= min(2, len(self._columns))
            elif is_complete:
                break
        return best

    def match(self, labels: Sequence[str], where: str, tally: Tally) -> Header:
        require_few_columns(len(labels), where)
        positions: dict[str, int] = {}
        for position, (label, distinct) in enumerate(zip(labels, distinct_labels(labels), strict=True)):
            name = self.of(distinct) or (self.of(label) if label.strip() else None)
            if name is None:
                tally.ignored_columns += [label.strip()] if label.strip() else []
            elif positions.setdefault(name, position) != position:
                raise BadInput(
                    f"{where}: both {quoted(labels[positions[name]])} and {quoted(label)} match the column {name}. "
                    f"Ask for a file with only one of them, or declare the second as {quoted(distinct)}."
                )
        self.require(set(positions), labels, f"{where}: the header")
        return Header(list(labels), positions)

    def require(self, found: set[str], labels: Sequence[str], subject: str) -> None:
        missing = [name for name in self._columns if name not in found and (name in self.required or not found)]
        if missing:
            present = listed([quoted(label) for label in labels], 12) or "nothing"
            raise BadInput(
                f"{subject} lacks {listed(missing)}. It has {present}. "
                "If a column was renamed, add the new name to its `aliases`; if it may be absent, "
                "set `required: false`."
            )


def count_titles(rows: Sequence[Sequence[str]], header: Header, file: str, feed: Feed, tally: Tally) -> None:
    """Account for the lines above the header, none of which may be data."""
    for line, row in enumerate(rows, 1):
        if not feed.header_line and looks_like_data(row, header, feed):
            raise Ambiguous(
                f"{place(file, line)} is above the header, and looks like a row of the table. "
                "If it is a title, set `header_line`; otherwise ask for the file again.",
                "header_line",
            )
        tally.records += 1
        tally.skipped["title" if any(cell.strip() for cell in row) else "blank"] += 1


def looks_like_data(row: Sequence[str], header: Header, feed: Feed) -> bool:
    filled = [at for at, cell in enumerate(row) if cell.strip()]
    if header.width < 2 or len(filled) < 2 or len(row) < header.width or filled[-1] >= len(header.labels):
        return False
    cells = header.declared(row)
    typed = {name: feed.columns[name] for name in cells if feed.columns[name].type is not ColumnType.TEXT}
    if not any(cells[name].strip() for name in typed):
        is_labels = sum(folded(cell) == folded(label) for cell, label in zip(row, header.labels, strict=False))
        return not typed and not is_labels and len(filled) == header.width
    try:
        return not typed_rows(pa.table({n: [cells[n]] for n in typed}), np.ones(1, np.int64), "", typed, feed).faults
    except Ambiguous:
        return True


def likely_header(rows: Sequence[Sequence[str]]) -> int | None:
    """With no declared names to go by, return the last row of labels before the data."""
    filled = [[cell for cell in row if cell.strip()] for row in rows[: 2 * MOST_TITLE_LINES]]
    if not (used := [at for at, cells in enumerate(filled) if cells]):
        return None
    usual = median_high(len(filled[at]) for at in used[len(used) // 2 :])
    wide = [at for at in used if len(filled[at]) >= min(usual, max(2, usual // 2 + 1))]
    labelled = [at for at in wide if not any(_VALUE.fullmatch(cell) for cell in filled[at])]
    data = next((at for at in wide if at not in labelled and len(filled[at]) >= usual), None)
    above = [at for at in labelled if data is None or at < data]
    if not above:  # its labels may be years or dates
        return next(at for at in wide if len(filled[at]) >= usual) if data is None else data
    above = [at for at in above if not filled[at][0].startswith("# ")] or above  # comments may have separators too
    most = max(len(filled[at]) for at in above)
    # If many rows have no number, they are data too, and only the first can be told from the rest.
    fullest = [at for at in above if len(filled[at]) == most]
    return fullest[-1] if data is not None and len(above) <= 2 < len(wide) - 2 * len(above) else fullest[0]
