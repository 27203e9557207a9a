"""The first records of a file as text, for when no columns are declared yet."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Literal

from fullcount.project.reading import Reading
from fullcount.sources.readers.containers import contents
from fullcount.sources.readers.dialect import Dialect, likeliest, plain_blocks
from fullcount.sources.readers.json_documents import fields_of, rows_at
from fullcount.sources.readers.json_records import array_elements, documents, form_of, is_json, parse, spelled
from fullcount.sources.readers.layout import Merge
from fullcount.sources.readers.limits import MEGABYTE, MOST_TITLE_LINES, require_few_columns
from fullcount.sources.readers.parquet_files import ParquetTable
from fullcount.sources.readers.rows import Blocks, Tally
from fullcount.sources.readers.text import lines_of, text_blocks
from fullcount.sources.readers.typed_input import as_text, simplified
from fullcount.sources.readers.workbook import cell_text, sheets

Format = Literal["delimited", "excel", "json", "parquet"]


@dataclass(frozen=True)
class Preview:
    name: str
    format: Format
    rows: list[list[str]]  # from line 1, with the titles; for JSON and Parquet, the first holds the names
    lines: list[int]
    is_whole: bool
    sheet: str | None = None
    is_hidden: bool = False
    merges: Sequence[Merge] = ()
    dialect: Dialect | None = None


def preview(path: Path, reading: Reading | None = None, records: int | None = 1000) -> list[Preview]:
    """Return the start of each table in the file: one, unless it has several sheets or members."""
    reading, found = reading or Reading(), []
    for name, stream, kind in contents(path, reading, Tally()):
        if kind == "excel":
            for sheet in sheets(stream, name, reading.sheets):
                rows = enumerate(([cell_text(cell) for cell in row] for row in sheet.rows), 1)
                own = {"sheet": sheet.name, "is_hidden": sheet.is_hidden, "merges": sheet.merges}
                found.append(_start(f"{name} sheet {sheet.name}", "excel", rows, records, **own))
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
    return Preview(name, kind, rows, [line for line, _ in taken], next(source, None) is None, **more)


def _of_text(stream: IO[bytes], name: str, reading: Reading, most: int | None) -> Preview:
    rest = text_blocks(stream, name, reading.encoding, tally := Tally())
    first = next(rest)
    if is_json(name, first[0]):
        return _start(name, "json", _json_rows(chain([first], rest), name, reading, most), most)
    lines = lines_of(plain_blocks(chain([first], rest), name, reading, tally))
    head = list(islice(lines, 2 * MOST_TITLE_LINES))
    dialect = likeliest(head, reading)
    rows = ((record.line + 1, record.cells) for record in dialect.records(chain(head, lines)))
    return _start(name, "delimited", rows, most, dialect=dialect)


def _json_rows(blocks: Blocks, name: str, reading: Reading, most: int | None) -> Iterator[tuple[int, list[str]]]:
    form, blocks = form_of(blocks)
    values: Iterator[Any]
    if reading.rows_at:
        values = (row for page in documents(blocks, name) for row in rows_at(page, reading.rows_at, name))
    elif form == "documents":
        values = iter(documents(blocks, name))
    else:
        values = map(parse, (text for _, text in array_elements(blocks, name)) if form == "array" else lines_of(blocks))
    fields = fields_of(list(islice((value for value in values if isinstance(value, dict)), most)))
    require_few_columns(len(fields), name)
    yield 0, [*fields]
    for number, row in enumerate(zip(*fields.values(), strict=True), 1):
        yield (
            number,
            ["" if value is None else str(value) if isinstance(value, str) else spelled(value) for value in row],
        )


def _parquet_rows(stream: IO[bytes], name: str) -> Iterator[list[str]]:
    file = ParquetTable(stream, name)
    yield file.labels
    for table in file.batches(file.labels):
        for batch in table.to_batches(1000):
            columns = (as_text(simplified(column)) for column in batch.columns)
            yield from map(list, zip(*(column.fill_null("").to_pylist() for column in columns), strict=True))


def first_lines(path: Path, reading: Reading) -> list[str]:
    """Return the first few megabytes of a text table. Other formats have no lines."""
    for name, stream, kind in contents(path, reading, Tally()):
        block = next(text_blocks(stream, name, reading.encoding, Tally())) if kind == "text" else None
        return [*lines_of(iter([block]))] if block and not is_json(name, block[0]) else []
    return []


def json_document(path: Path, reading: Reading) -> Any:
    """Return the file's JSON if it is one document that may have its rows further in, and otherwise None."""
    for name, stream, kind in contents(path, reading, Tally()):
        blocks = text_blocks(stream, name, reading.encoding, Tally())
        if (
            kind == "text"
            and is_json(name, (first := next(blocks))[0])
            and not re.search(r"(?i)\.(jsonl|ndjson)\b", name)
        ):
            form, blocks = form_of(chain([first], blocks))
            found = documents(blocks, name) if form == "documents" or (form == "array" and _has_list(first[0])) else []
            return found[0] if len(found) == 1 else None
    return None


def _has_list(start: bytes) -> bool:
    """Some services answer with an array of the page's description and its rows."""
    return bool(re.match(rb"\s*\[\s*\{[^{}]*\}\s*,\s*\[", start))
