"""CSV, read in blocks that end where a record does."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fullcount.errors import BadInput, DamagedInput
from fullcount.project.feed import Feed
from fullcount.readers.header import match_columns
from fullcount.readers.rows import Rejected, Rows, Tally, place
from fullcount.readers.values import typed_rows

_BLOCK = 8 << 20
_LONGEST_RECORD = 16 << 20
# Matches up to the first quote that opens a field and is not closed at a field's end.
_WELL_QUOTED = re.compile(rb'(?:[^"]++|(?<![^,\n])"(?:[^"]++|"")*+"(?![^,\n])|(?<=[^,\n])")*+')


def read_delimited(stream: IO[bytes], name: str, feed: Feed, tally: Tally) -> Iterator[Rows]:
    labels: list[str] = []
    positions: dict[str, int] = {}
    for line, block in _blocks(stream, name, feed.encoding):
        if not labels:
            header, _, block = block.removeprefix(codecs.BOM_UTF8).partition(b"\n")
            labels, line = next(csv.reader([header.decode()]), [""]), line + 1
            positions = match_columns(labels, feed.columns, place(name, 1))
            tally.ignored_columns += [x for at, x in enumerate(labels) if at not in positions.values()]
        if block:
            table, lines, rejected = _parse(block, line, len(labels), tally)
            raw = pa.table({column: table.column(at) for column, at in positions.items()})
            yield typed_rows(raw, lines, name, feed.columns, feed, rejected)


def _blocks(stream: IO[bytes], name: str, encoding: str) -> Iterator[tuple[int, bytes]]:
    """Yield runs of whole records as UTF-8 with plain line ends, each with its first line's number."""
    text = io.TextIOWrapper(stream, encoding)
    line, pending = 1, b""
    while True:
        try:
            more = text.read(_BLOCK).encode()
        except UnicodeError:
            raise BadInput(f"{name} is not {encoding} text. Set the feed's `encoding`.") from None
        pending += more or (b"\n" if pending and not pending.endswith(b"\n") else b"")
        end = pending.rfind(b"\n") + 1
        while b'"' in pending and (sound := _WELL_QUOTED.match(pending, 0, end)) and sound.end() < end:
            end = pending.rfind(b"\n", 0, sound.end()) + 1
        if end:
            yield line, pending[:end]
            line, pending = line + pending.count(b"\n", 0, end), pending[end:]
        if len(pending) > _LONGEST_RECORD or (pending and not more):
            raise DamagedInput(f"{place(name, line)}: a quote is opened and not closed. Ask for the file again.")
        if not more:
            return


def _parse(block: bytes, first_line: int, width: int, tally: Tally) -> tuple[pa.Table, np.ndarray, list[Rejected]]:
    ragged: list[pyarrow.csv.InvalidRow] = []
    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(block),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
        pyarrow.csv.ParseOptions(
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: ragged.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
        ),
    )
    is_row = np.ones(table.num_rows + len(ragged), bool)
    is_row[[row.number - 1 for row in ragged]] = False
    heights = np.ones(len(is_row), np.int64)
    physical = block.count(b"\n")
    if physical != len(is_row):
        heights[is_row] += sum(pc.count_substring(c, "\n").fill_null(0).to_numpy() for c in table.columns)
        heights[~is_row] += np.array([row.text.count("\n") for row in ragged], np.int64)
    tally.records += physical - int(heights.sum()) + len(heights)
    starts = first_line + np.cumsum(heights) - heights
    rejected = [
        Rejected(int(starts[row.number - 1]), f"has {row.actual_columns} fields, not {width}", row.text)
        for row in ragged
    ]
    lines = starts[is_row]
    if all(column.null_count for column in table.columns):
        filled = np.logical_or.reduce([column.is_valid().to_numpy() for column in table.columns])
        tally.skipped["blank"] += int((~filled).sum())
        table, lines = table.filter(filled), lines[filled]
    return table, lines, rejected
