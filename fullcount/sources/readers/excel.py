"""Spreadsheets. Every sheet that has the table's header is loaded, and no other may look like a part of it."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import replace
from datetime import date, datetime
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
from python_calamine import CellError

from fullcount.errors import DamagedInput
from fullcount.project.columns import NUMBER_TYPES, Column, ColumnType, folded
from fullcount.project.feed import Feed
from fullcount.sources.readers.header import Header, Names, count_titles, distinct_labels, looks_like_data
from fullcount.sources.readers.limits import MOST_TITLE_LINES
from fullcount.sources.readers.margins import Margins
from fullcount.sources.readers.numbers import unmistakable
from fullcount.sources.readers.rows import Ambiguous, Cells, Fault, Tally, WholeRow, place
from fullcount.sources.readers.typed_input import LAST_SURE_INTEGER
from fullcount.sources.readers.workbook import Sheet, Uncomputed, cell_text, sheets, with_long_hours

_ROW_LIMITS = {65_536: ".xls", 1_048_576: ".xlsx"}
_BATCH_CELLS = 300_000
_ROWS_TO_JUDGE_BY = 5
_FLAWS = {
    CellError: "is an error in the spreadsheet",
    Uncomputed: "is a formula with no saved value; open the file in a spreadsheet and save it",
}


def read_excel(stream: IO[bytes], name: str, feed: Feed, tally: Tally) -> Iterator[Cells]:
    names, first = Names(feed.columns), (feed.header_line or 1) - 1
    others: list[tuple[str, list[list[str]], int]] = []
    shapes: set[tuple[tuple[int, bool], ...]] = set()
    margins = header = full = None
    for sheet in sheets(stream, name, feed.sheets):
        head = list(islice(sheet.rows, first + 1 if feed.header_line else MOST_TITLE_LINES + 1))
        texts = [_texts(row) for row in head]
        at, file = first + names.find(texts[first:]), f"{name} sheet {sheet.name}"
        labels = _row(texts, at)
        if feed.header_line == 0:
            at, labels = -1, distinct_labels([""] * len(_row(texts, 0)))
        tally.records += sheet.height
        if not feed.sheets and not names.are_complete(labels):
            others.append((file, texts, at))
            tally.skipped += Counter({"other sheet": sheet.height})
            continue
        if sheet.is_hidden and not feed.sheets:
            raise _undecided(f"{file} is hidden, and has the table's header")
        if full and not feed.sheets:
            raise _at_limit(*full, "Or, if the next sheet continues it, list both under `sheets`.")
        header = replace(names.match(labels, place(file, at + 1), tally), titles=texts[: max(at, 0)])
        tally.records -= at + 1
        count_titles(header.titles, header, file, feed, tally)
        shapes |= {_shape(row) for row in texts[at + 1 :]}
        margins, full = Margins(header, file, feed, tally), (file, sheet) if sheet.height in _ROW_LIMITS else None
        yield from _batches(enumerate(chain(head[at + 1 :], sheet.rows), at + 2), header, margins, file, feed, tally)
    if full:
        raise _at_limit(*full, "")
    if header is None or margins is None:
        file, texts, at = max(others, key=lambda o: len(names.among(_row(o[1], o[2]))), default=(name, [], 0))
        names.match(_row(texts, at), place(file, at + 1), tally)
        return
    for file, texts, at in others:
        _require_unrelated(file, texts, len(names.among(_row(texts, at))), header, shapes, feed)
    margins.require_trailer()


def _texts(row: list[Any]) -> list[str]:
    return [cell_text(cell) for cell in row]


def _row(rows: list[list[str]], at: int) -> list[str]:
    return rows[at] if 0 <= at < len(rows) else []


def _shape(row: list[str]) -> tuple[tuple[int, bool], ...]:
    """Return which cells are filled, and whether each starts with a digit."""
    return tuple((at, cell[0].isdigit()) for at, cell in enumerate(row) if cell)


def _require_unrelated(
    file: str, rows: list[list[str]], labels_shared: int, header: Header, shapes: Container[object], feed: Feed
) -> None:
    """`shapes` are those of the table's first rows."""
    if 2 * labels_shared > len(header.positions):
        raise _undecided(f"{file} has most of the table's columns, but not all")
    filled = [row + [""] * (header.width - len(row)) for row in rows if any(row)][:_ROWS_TO_JUDGE_BY]
    labels = set(map(folded, header.labels)) - {""}
    if sum(folded(row[0][:200]) in labels for row in rows if row) > 1:
        return  # it explains the columns
    alike = sum(
        looks_like_data(row, header, feed)
        or (header.width == 1 and not any(row[1:]))
        or (len(shape := _shape(row)) > 1 and shape in shapes)
        for row in filled
    )
    if filled and 2 * alike >= len(filled):
        raise _undecided(f"{file} has no header, and its rows look like more of the table")


def _batches(
    rows: Iterator[tuple[int, list[Any]]], header: Header, margins: Margins, file: str, feed: Feed, tally: Tally
) -> Iterator[Cells]:
    labels = {"", *map(folded, header.labels)}
    while batch := list(islice(rows, _BATCH_CELLS // len(header.labels))):
        kept: list[list[Any]] = []
        lines: list[int] = []
        for line, row in batch:
            if row[0] is None and row.count(None) == len(row):
                tally.skipped["blank"] += 1
                continue
            lead = row[0] if row[0] is not None else next((cell for cell in row if cell is not None), "")
            is_suspect = (
                margins.beginnings or margins.wants_every_row or (type(lead) is str and folded(lead[:200]) in labels)
            )
            if not (is_suspect and margins.skips(_texts(row), line)):
                kept.append(row)
                lines.append(line)
            elif margins.header_line == line:
                while kept and line - lines[-1] <= len(header.titles) and margins.skips_title(_texts(kept[-1])):
                    del kept[-1], lines[-1]
        columns, faults = {}, []
        for name, at in header.positions.items():
            values = [row[at] for row in kept]
            kinds = set(map(type, values)) - {type(None)}
            faults += [
                Fault(name, cause, np.flatnonzero([type(value) is kind for value in values]))
                for kind, cause in _FLAWS.items()
                if kind in kinds
            ]
            columns[name] = _array(values, kinds, feed.columns[name])
        last = WholeRow(lines[-1], _texts(kept[-1]), {}) if kept else None
        yield Cells(pa.table(columns), np.array(lines, np.int64), file, faults, (), margins.take_totals(), last)


def _array(values: list[Any], kinds: set[type], column: Column) -> pa.Array:
    if kinds <= {int, float} and column.type in (ColumnType.FLOAT, ColumnType.INTEGER):
        return pa.array(values, pa.float64())
    if column.type in NUMBER_TYPES:
        return pa.array(
            [_numeral(v, column) if type(v) is float else cell_text(v) or None for v in values], pa.string()
        )
    values = with_long_hours(values) if kinds & {date, datetime} else values
    return pa.array([cell_text(value) or None for value in values], pa.string())


def _numeral(number: float, column: Column) -> str:
    if column.type is not ColumnType.FLOAT and abs(number) > LAST_SURE_INTEGER:
        return f"about {number}"  # its last digits are lost, so it must not convert
    return unmistakable(repr(number) if column.type is ColumnType.FLOAT else cell_text(number))


def _undecided(finding: str) -> Ambiguous:
    return Ambiguous(f"{finding}. Set the feed's `sheets` to those that hold the table.", "sheets")


def _at_limit(file: str, sheet: Sheet, otherwise: str) -> DamagedInput:
    return DamagedInput(
        f"{file} ends at row {sheet.height:,}, the limit of an {_ROW_LIMITS[sheet.height]} sheet, so rows were "
        f"probably cut off. Ask for the file as CSV. {otherwise}".rstrip()
    )
