"""The first records of a file as text, for when no columns are declared yet."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Literal

from fullcount.errors import DamagedInput
from fullcount.project.reading import Reading
from fullcount.sources.readers.containers import contents
from fullcount.sources.readers.dialect import likeliest
from fullcount.sources.readers.header import likely_header
from fullcount.sources.readers.json_records import array_elements, is_array, is_json, parse, spelled
from fullcount.sources.readers.limits import LONGEST_RECORD, MEGABYTE, MOST_TITLE_LINES, require_few_columns
from fullcount.sources.readers.parquet_files import ParquetTable
from fullcount.sources.readers.rows import Tally
from fullcount.sources.readers.text import text_blocks
from fullcount.sources.readers.typed_input import as_text, simplified
from fullcount.sources.readers.workbook import cell_text, sheets

Format = Literal["delimited", "excel", "json", "parquet"]


@dataclass(frozen=True)
class Preview:
    name: str
    format: Format
    rows: list[list[str]]  # from line 1, with the titles; for JSON and Parquet, the first holds the names
    lines: list[int]
    header: int | None  # an index into the rows
    is_whole: bool
    sheet: str | None = None
    separator: str | None = None


def preview(path: Path, reading: Reading | None = None, records: int | None = 1000) -> list[Preview]:
    """Return the start of each table in the file: one, unless it has several sheets or members."""
    reading, found = reading or Reading(), []
    for name, stream, kind in contents(path, reading, Tally()):
        if kind == "excel":
            for sheet in sheets(stream, name, reading.sheets):
                rows = enumerate(([cell_text(cell) for cell in row] for row in sheet.rows), 1)
                found.append(_start(f"{name} sheet {sheet.name}", "excel", rows, records, sheet=sheet.name))
        elif kind == "parquet":
            found.append(_start(name, "parquet", enumerate(_parquet_rows(stream, name)), records))
        else:
            found.append(_of_text(stream, name, reading, records))
    return found


def text_sample(path: Path, size: int = MEGABYTE, reading: Reading | None = None) -> bytes | None:
    """Return the first bytes of a text file, unpacked and not yet decoded."""
    for content in contents(path, reading or Reading(), Tally()):
        return content.stream.read(size) if content.kind == "text" else None
    return None


def _start(name: str, kind: Format, source: Iterator[tuple[int, list[str]]], most: int | None, **more: Any) -> Preview:
    taken = list(islice(source, most))
    rows = [row for _, row in taken]
    require_few_columns(max(map(len, rows), default=0), name)
    header = likely_header(rows) if kind in ("delimited", "excel") else 0
    return Preview(name, kind, rows, [line for line, _ in taken], header, next(source, None) is None, **more)


def _of_text(stream: IO[bytes], name: str, reading: Reading, most: int | None) -> Preview:
    rest = text_blocks(stream, name, reading.encoding, Tally())
    first = next(rest)
    blocks = chain([first], rest)
    lines = (f"{line}\n" for block, _ in blocks for line in block.decode().split("\n")[:-1])
    if is_json(name, first[0]):
        texts = array_elements(blocks, name) if is_array(first[0]) else enumerate(lines, 1)
        return _start(name, "json", _json_rows(texts, name, most), most)
    head = list(islice(lines, 2 * MOST_TITLE_LINES))
    dialect = likeliest(head, reading)
    rows = _numbered(dialect.reader(chain(head, lines)), name)
    return _start(name, "delimited", rows, most, separator=dialect.separator)


def _numbered(reader: Any, name: str) -> Iterator[tuple[int, list[str]]]:
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise DamagedInput(f"{name} has a quote that runs over {LONGEST_RECORD // MEGABYTE} MB, the limit.") from None


def _json_rows(texts: Iterator[tuple[int, str]], name: str, most: int | None) -> Iterator[tuple[int, list[str]]]:
    parsed = ((line, record) for line, text in texts if isinstance(record := parse(text), dict))
    records = list(islice(parsed, most))
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    require_few_columns(len(keys), name)
    yield 0, keys
    for line, record in records:
        values = map(record.get, keys)
        yield (
            line,
            ["" if value is None else str(value) if isinstance(value, str) else spelled(value) for value in values],
        )


def _parquet_rows(stream: IO[bytes], name: str) -> Iterator[list[str]]:
    file = ParquetTable(stream, name)
    yield file.labels
    for table in file.batches(file.labels):
        for batch in table.to_batches(1000):
            columns = (as_text(simplified(column)) for column in batch.columns)
            yield from map(list, zip(*(column.fill_null("").to_pylist() for column in columns), strict=True))
