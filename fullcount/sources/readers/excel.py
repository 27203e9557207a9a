"""Spreadsheets. Every sheet that has the table's header is loaded, and no other may look like a part of it."""

from collections.abc import Container, Iterator
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
from python_calamine import CellError

from fullcount.errors import BadInput, DamagedInput
from fullcount.project.columns import NUMBER_TYPES, Column, ColumnType, folded
from fullcount.project.feed import Feed
from fullcount.sources.readers.header import (
    Header,
    Names,
    advice_for_headless,
    count_margin,
    lines_to_search,
    looks_like_data,
)
from fullcount.sources.readers.kinds import Profile, filled
from fullcount.sources.readers.layout import Block, is_merged_in, joined, likely_header
from fullcount.sources.readers.limits import LAST_HEADER_LINE, MOST_HEADER_ROWS, MOST_TITLE_LINES
from fullcount.sources.readers.margins import Margins
from fullcount.sources.readers.numbers import unmistakable
from fullcount.sources.readers.rows import Ambiguous, Cells, Fault, Tally, WholeRow, place
from fullcount.sources.readers.typed_input import LAST_SURE_INTEGER
from fullcount.sources.readers.workbook import (
    Sheet,
    Uncomputed,
    cell_text,
    is_among,
    is_pattern,
    sheets,
    with_long_hours,
)
from fullcount.wording import listed, quoted

_NO_HEADER = Block(0, 0, [])
_ROW_LIMITS = {65_536: ".xls", 1_048_576: ".xlsx"}
_BATCH_CELLS = 300_000
_ROWS_TO_JUDGE_BY = 5
_FLAWS = {
    CellError: "is an error in the spreadsheet",
    Uncomputed: "is a formula with no saved value; open the file in a spreadsheet and save it",
}


def read_excel(stream: IO[bytes], name: str, feed: Feed, tally: Tally) -> Iterator[Cells]:
    names = Names.of_feed(feed)
    others: list[tuple[str, list[list[str]], Block]] = []
    shapes: set[tuple[tuple[int, bool], ...]] = set()
    margins = header = full = None
    for sheet in sheets(stream, name, feed.sheets):
        file = f"{name} sheet {sheet.name}"
        is_named = is_among(sheet.name, (title for title in feed.sheets if not is_pattern(title)))
        is_declared = feed.header_line or feed.table_from
        head = list(islice(sheet.rows, (LAST_HEADER_LINE if is_declared else MOST_TITLE_LINES) + 2 * MOST_HEADER_ROWS))
        texts = [_texts(row) for row in head]
        block = _header_in(texts, sheet, names, feed, file, is_named)
        tally.records += sheet.height
        if not is_named and not names.are_complete(block.labels):
            others.append((file, texts, block))
            tally.skip("other sheet", file, [sheet.name], sheet.height)
            continue
        if sheet.is_hidden and not is_named:
            raise _undecided(f"{file} is hidden, and has the table's header")
        if full and not is_named:
            raise _at_limit(*full, "Or, if the next sheet continues it, list both under `sheets`.")
        found = names.match(block.labels, place(file, block.top + 1), tally)
        if header and not is_named:
            _require_same_columns(file, found, header)
        block = (
            _with_merged_rows(block, texts, sheet, found, file) if block.bottom >= 0 and not feed.units_row else block
        )
        rows, titles = texts[block.top : block.bottom + 1], texts[: max(block.top, 0)]
        header = replace(found, titles=titles, rows=rows if len(rows) > 1 else ())
        tally.records -= block.bottom + 1
        count_margin(dict(enumerate(titles, 1)), header, file, feed, tally, block.top + 1)
        shapes |= {_shape(row) for row in texts[block.bottom + 1 :]}
        margins, full = Margins(header, file, feed, tally), (file, sheet) if sheet.height in _ROW_LIMITS else None
        body = enumerate(chain(head[block.bottom + 1 :], sheet.rows), block.bottom + 2)
        yield from _batches(body, header, margins, file, feed, tally)
    if full:
        raise _at_limit(*full, "")
    if header is None or margins is None:
        file, texts, block = max(others, key=lambda o: len(names.among(o[2].labels)), default=(name, [], _NO_HEADER))
        names.match(
            block.labels, place(file, block.top + 1), tally, advice_for_headless(texts, names.among(block.labels))
        )
        return
    for file, texts, block in others:
        _require_unrelated(file, texts, len(names.among(block.labels)), header, shapes, feed)
    margins.require_trailer()


def _header_in(texts: list[list[str]], sheet: Sheet, names: Names, feed: Feed, file: str, is_named: bool) -> Block:
    if feed.header_line == 0:
        return Block(-1, -1, names.unlabelled(len(_row(texts, 0))))
    try:
        tops = lines_to_search((" ".join(row) for row in texts), feed, file)
    except BadInput:
        if is_named:
            raise
        return _NO_HEADER
    at = tops.start + names.find(texts[tops.start : tops.stop])
    single = Block(at, at, _row(texts, at))
    if names.are_all(single.labels):
        return single
    tops = range(tops.start, at + 1) if names.are_complete(single.labels) else tops
    return names.find_joined(texts, tops, single.labels, sheet.merges) or single


def _with_merged_rows(block: Block, texts: list[list[str]], sheet: Sheet, header: Header, file: str) -> Block:
    """Rows that are merged with the header are part of it, and may divide a declared column into several."""
    bottom = block.bottom
    profile = Profile(texts[bottom + MOST_HEADER_ROWS : bottom + 20] or texts[-1:] if sheet.merges else [])
    while bottom + 1 < len(texts) and is_merged_in(bottom + 1, texts[bottom + 1], sheet.merges, profile):
        bottom += 1
    labels = joined(texts, block.top, bottom, sheet.merges)
    for merge in sheet.merges if bottom > block.bottom else ():
        if block.top <= merge.top < bottom and merge.right > merge.left and merge.left in header.positions.values():
            parts = listed([quoted(label) for label in labels[merge.left : merge.right + 1]])
            finding = f"{place(file, merge.top + 1)}: {quoted(header.labels[merge.left])} heads several columns"
            if len(set(labels[merge.left : merge.right + 1])) > 1:
                raise Ambiguous(f"{finding}. Declare them by their joined labels: {parts}.")
    return block._replace(bottom=bottom)


def _require_same_columns(file: str, found: Header, earlier: Header) -> None:
    """A later sheet may have gained a column, but one that has others instead holds another table."""
    fewer, more = sorted(({folded(label) for label in one.labels} - {""} for one in (found, earlier)), key=len)
    is_respelled = found.positions.keys() == earlier.positions.keys() and len(more) == len(found.positions)
    if not is_respelled and not (fewer <= more and 3 * len(fewer) >= 2 * len(more)):
        raise _undecided(f"{file} shares some labels with an earlier sheet, and has other columns besides")


def _texts(row: list[Any]) -> list[str]:
    return [cell_text(cell) for cell in row]


def _texts_at(rows: list[list[Any]], at: int) -> list[str]:
    return _texts(rows[at])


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
    first = [row + [""] * (header.width - len(row)) for row in rows if any(row)][:_ROWS_TO_JUDGE_BY]
    labels = set(map(folded, header.labels)) - {""}
    if sum(folded(row[0][:200]) in labels for row in rows if row) > 1:
        return  # it explains the columns
    own = likely_header(rows[:30])
    if own and not own.is_doubtful and Profile(rows[own.bottom + 1 : 30]).clashes(own.labels):
        return  # it has labels of its own
    alike = sum(
        looks_like_data(row, header, feed)
        or (header.width == 1 and not any(row[1:]))
        or (len(shape := _shape(row)) > 1 and shape in shapes)
        for row in first
    )
    if first and 2 * alike >= len(first):
        raise _undecided(f"{file} has no header, and its rows look like more of the table")


def _batches(
    rows: Iterator[tuple[int, list[Any]]], header: Header, margins: Margins, file: str, feed: Feed, tally: Tally
) -> Iterator[Cells]:
    labels = {"", *(folded(label) for row in (header.labels, *header.rows) for label in row)}
    unlabelled = sorted(set(range(len(header.labels))).difference(filled(header.labels), header.positions.values()))
    while batch := list(islice(rows, _BATCH_CELLS // len(header.labels))):
        kept: list[list[Any]] = []
        lines: list[int] = []
        blanks = set()
        for line, row in batch:
            if row[0] is None and row.count(None) == len(row):
                tally.skipped["blank"] += 1
                blanks.add(line)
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
            if feed.null_values and feed.columns[name].type in NUMBER_TYPES:  # so that the rest can stay numbers
                values = [None if type(value) is str and value in feed.null_values else value for value in values]
            kinds = set(map(type, values)) - {type(None)}
            faults += [
                Fault(name, cause, np.flatnonzero([type(value) is kind for value in values]))
                for kind, cause in _FLAWS.items()
                if kind in kinds
            ]
            columns[name] = _array(values, kinds, feed.columns[name])
        for at in unlabelled:
            if any(row[at] is not None for row in kept) and f"column_{at + 1}" not in tally.ignored_columns:
                tally.ignored_columns.append(f"column_{at + 1}")
        last = WholeRow(lines[-1], _texts(kept[-1]), {}) if kept else None
        yield Cells(
            pa.table(columns),
            np.array(lines, np.int64),
            file,
            faults,
            totals=margins.take_totals(),
            last_row=last,
            whole=partial(_texts_at, kept),
            after_blank=[at for at, line in enumerate(lines) if line - 1 in blanks],
            labels=header.labels,
        )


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
