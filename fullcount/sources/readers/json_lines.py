"""JSON objects as rows: on lines of their own, in an array or inside a document. Keys are matched like labels."""

import re
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from fullcount.errors import BadInput, DamagedInput
from fullcount.project.columns import NUMBER_TYPES, ColumnType, folded
from fullcount.project.feed import Feed
from fullcount.sources.readers.header import Names
from fullcount.sources.readers.json_documents import ROOT, flattened, further_pages, rows_at, stated_count, tables_in
from fullcount.sources.readers.json_records import (
    NO_OBJECT,
    Numeral,
    array_elements,
    documents,
    form_of,
    parse,
    spelled,
)
from fullcount.sources.readers.limits import require_few_columns
from fullcount.sources.readers.numbers import are_finite, unmistakable
from fullcount.sources.readers.rows import Ambiguous, Blocks, Cells, Numbers, Rejected, Tally, place
from fullcount.wording import listed, quoted

_BATCH = 20_000
_STRAY = "has none of the other records' keys"
_LINES_TO_LEARN_FROM = 20
_MOST_ARROW_CELLS = 8_000_000
# Arrow crashes on some values that are not objects, so it never sees a line that goes on after its object.
_SECOND_VALUE = re.compile(rb"\}[ \t]*[^\s,\]}\"]")
_NUMBER_KINDS = {ColumnType.INTEGER: pa.int64(), ColumnType.FLOAT: pa.float64(), None: pa.float64()}


def read_json(blocks: Blocks, name: str, feed: Feed, tally: Tally) -> Iterator[Cells]:
    form, blocks = form_of(blocks)
    if form == "documents" or feed.rows_at or feed.count_at:
        yield from _read_documents(documents(blocks, name), name, feed, tally)
        return
    table, line = _Table(name, feed, tally), 1
    if form == "array":
        elements = array_elements(blocks, name)
        while batch := list(islice(elements, _BATCH)):
            tally.records += len(batch)
            yield table.one_by_one(batch)
        tally.is_open_ended = False
    else:
        for block, ends in blocks:
            tally.records += len(ends)
            cells = table.at_once(block, ends, line) or table.one_by_one(
                enumerate(block.decode().split("\n")[:-1], line)
            )
            line += len(ends)
            if tally.is_open_ended and cells.rejected and cells.rejected[-1].line == line - 1:
                raise DamagedInput(
                    f"{place(name, line - 1)} {cells.rejected[-1].cause} and has no line end, "
                    "so the file was cut short. Ask for it again."
                )
            yield cells
    table.finish()


def _read_documents(pages: list[Any], name: str, feed: Feed, tally: Tally) -> Iterator[Cells]:
    path = feed.rows_at or _path_of_rows(pages, name, feed)
    rows = [row for page in pages for row in rows_at(page, path, name)] if path else pages
    tally.records, tally.is_open_ended = tally.records + len(rows), False
    if feed.count_at:
        counts = [stated_count(page, feed.count_at, name) for page in pages]
        # Each page states either its own rows or those of all pages.
        stated = sum(counts) if sum(counts) == len(rows) else counts[-1]
        tally.stated_rows, tally.stated_by = (tally.stated_rows or 0) + stated, f"its `{feed.count_at}`"
    elif path and rows and not feed.paged and (sign := further_pages(pages[-1], path)):
        raise Ambiguous(
            f"{name} says at {quoted(sign)} that more pages follow, so it lacks rows. Ask for all the pages. If they "
            "come as files of their own, or only this one is wanted, set `paged: true`.",
            "paged",
            True,
        )
    if path and isinstance(pages[0], dict):
        tally.skip("outside the rows", name, [key for key in pages[0] if path not in (key, ROOT)], 0)
    table = _Table(f"{name}[{path}]" if path else name, feed, tally)
    for start in range(0, len(rows), _BATCH):
        yield table.one_by_one(enumerate(rows[start : start + _BATCH], start + 1), is_parsed=True)
    if rows:
        table.finish()


def _path_of_rows(pages: list[Any], name: str, feed: Feed) -> str | None:
    """As a header is the row, this is the place that names the most columns. None means the documents themselves."""
    names, tables = Names.of_feed(feed), dict(tables_in(pages[0]))

    def score(rows: list[Any]) -> tuple[bool, int]:
        records = [flattened(row, names.opens) for row in rows[:_BATCH] if isinstance(row, dict)]
        keys = list({key: None for record in records for key in record})
        return names.are_complete(keys), len(names.among(keys))

    own, scores = score(pages), {path: score(rows) for path, rows in tables.items()}
    best = [path for path in scores if scores[path] == max(scores.values()) > own]
    if len(best) > 1 and scores[best[0]][0]:
        advice = "Set the feed's `rows_at` to the one to read."
        raise Ambiguous(f"{name} has such rows at {listed([*map(quoted, best)])}. {advice}", "rows_at")
    if not max([own, *scores.values()])[0] and (empty := [path for path, rows in tables.items() if not rows]):
        raise BadInput(f"{name} has no rows with the declared columns. If they belong at {empty[0]}, set `rows_at`.")
    return next(iter(best), None)


def _has_empty_row(table: pa.Table) -> bool:
    if not all(column.null_count for column in table.columns):
        return False
    return bool(pc.any(reduce(pc.and_, (column.is_null() for column in table.columns))).as_py())


class _Table:
    def __init__(self, name: str, feed: Feed, tally: Tally) -> None:
        self._name, self._feed, self._tally, self._names = name, feed, tally, Names.of_feed(feed)
        self._columns: dict[str, str | None] = {}  # by key
        self._kinds: dict[str, pa.DataType | None] = {}  # by key; None if Arrow cannot read it exactly
        self._first_rejected: Rejected | None = None

    def at_once(self, block: bytes, ends: Numbers, line: int) -> Cells | None:
        """Let Arrow parse a block in which each key has the kind of value that it had before."""
        codes = np.frombuffer(block, np.uint8)
        if (codes[np.append(0, ends[:-1])] != ord("{")).any() or _SECOND_VALUE.search(block):
            return None
        if line == 1:
            for text in block[: ends[:_LINES_TO_LEARN_FROM][-1]].decode().split("\n"):
                if isinstance(record := parse(text), dict):
                    self._learn(flattened(record, self._names.opens))
        keys = {name: key for key, name in self._columns.items() if name}
        if None in self._kinds.values() or len(keys) != sum(map(bool, self._columns.values())) or not keys:
            return None
        if len(self._columns) * len(ends) > _MOST_ARROW_CELLS:
            return None
        schema = pa.schema([(key, self._kinds.get(key, pa.null())) for key in self._columns])
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(block),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
            )
            raw = pa.table({name: table.column(schema.get_field_index(key)) for name, key in keys.items()})
            raw.validate(full=True)
        except pa.ArrowException:
            return None
        if raw.num_rows != len(ends) or not all(map(are_finite, raw.columns)) or (line == 1 and _has_empty_row(raw)):
            return None
        return Cells(raw, np.arange(line, line + len(ends)), self._name)

    def one_by_one(self, texts: Iterable[tuple[int, Any]], is_parsed: bool = False) -> Cells:
        records: list[dict[str, Any]] = []
        lines, rejected, doubtful = [], [], []
        for line, text in texts:
            if not is_parsed and not text.strip():
                self._tally.skipped["blank"] += 1
                continue
            record = parse(text.removeprefix("\ufeff")) if not is_parsed else text if type(text) is dict else NO_OBJECT
            if isinstance(record, str):
                rejected.append(Rejected(line, record, spelled(text) if is_parsed else text))
            else:
                record = flattened(record, self._names.opens) if self._names.parents else record
                if not record.keys() <= self._kinds.keys():
                    self._learn(record)
                if record and not any(map(self._columns.get, record)):
                    doubtful.append((len(records), Rejected(line, _STRAY, spelled(text) if is_parsed else text)))
                records.append(record)
                lines.append(line)
        if doubtful and (usual := {key for r in records if any(map(self._columns.get, r)) for key in r}):
            # Such as the error with which a service ends a broken export.
            strays = {at: stray for at, stray in doubtful if usual.isdisjoint(records[at])}
            records, lines = (
                [r for at, r in enumerate(records) if at not in strays],
                [n for at, n in enumerate(lines) if at not in strays],
            )
            rejected = sorted([*rejected, *strays.values()])
        self._first_rejected = self._first_rejected or next(iter(rejected), None)
        columns: dict[str, list[str | None]] = {}
        for key, name in self._columns.items():
            if name:
                values = self._texts(key, name, records)
                columns[name] = self._merged(name, columns[name], values, lines) if name in columns else values
        absent = {name: [None] * len(lines) for name in sorted(self._names.required - set(columns))}
        raw = pa.table({name: pa.array(values, pa.string()) for name, values in (columns | absent).items()})
        return Cells(raw, np.array(lines, np.int64), self._name, rejected=rejected)

    def finish(self) -> None:
        if not self._columns and (first := self._first_rejected):
            raise BadInput(f"{place(self._name, first.line)} {first.cause}. Ask for one JSON object on each line.")
        if self._columns or self._tally.records > self._tally.skipped.total():
            found = {name for name in self._columns.values() if name}
            # An object that is always null has no fields to show.
            found.update(*(self._names.parents.get(folded(key), ()) for key in self._columns.keys() - self._kinds))
            self._names.require(found, [*self._columns], f"Each record of {self._name}")
        opens = self._names.opens
        self._tally.ignored_columns += [
            key for key, name in self._columns.items() if not name and (not opens(key) or self._kinds.get(key))
        ]

    def _learn(self, record: dict[str, Any]) -> None:
        for key, value in record.items():
            if key not in self._columns:
                name = self._names.of(key)
                is_twin = name != key and name in record and folded(name) == folded(key)
                self._columns[key] = None if is_twin else name
                require_few_columns(len(self._columns), self._name)
            if value is not None and key not in self._kinds:
                declared = self._feed.columns[name].type if (name := self._columns[key]) else None
                kinds = {str: pa.string(), bool: pa.bool_(), Numeral: _NUMBER_KINDS.get(declared)}
                self._kinds[key] = kinds.get(type(value))

    def _texts(self, key: str, name: str, records: list[dict[str, Any]]) -> list[str | None]:
        values = [record.get(key) for record in records]
        is_number = self._feed.columns[name].type in NUMBER_TYPES
        for at, value in enumerate(values):
            if type(value) is Numeral:
                values[at] = unmistakable(value) if is_number else value
            elif isinstance(value, bool | list | dict):
                values[at] = spelled(value)
        return values

    def _merged(self, name: str, one: list[str | None], other: list[str | None], lines: list[int]) -> list[str | None]:
        for line, first, second in zip(lines, one, other, strict=True):
            if first is not None and second is not None:
                raise BadInput(
                    f"{place(self._name, line)}: two keys match the column {name}, with {quoted(first)} and "
                    f"{quoted(second)}. Ask for a file with only one of them."
                )
        return [second if first is None else first for first, second in zip(one, other, strict=True)]
