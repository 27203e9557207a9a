"""JSON Lines: one object on each line, whose keys are matched like a header's labels."""

import re
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from fullcount.errors import BadInput, DamagedInput
from fullcount.project.columns import NUMBER_TYPES, ColumnType
from fullcount.project.feed import Feed
from fullcount.sources.readers.header import Names
from fullcount.sources.readers.json_records import Numeral, array_elements, is_array, parse, spelled
from fullcount.sources.readers.limits import require_few_columns
from fullcount.sources.readers.numbers import are_finite, unmistakable
from fullcount.sources.readers.rows import Cells, Numbers, Rejected, Tally, place
from fullcount.wording import quoted

_BATCH = 20_000
_LINES_TO_LEARN_FROM = 20
_MOST_ARROW_CELLS = 8_000_000
# Arrow crashes on some values that are not objects, so it never sees a line that goes on after its object.
_SECOND_VALUE = re.compile(rb"\}[ \t]*[^\s,\]}\"]")
_NUMBER_KINDS = {ColumnType.INTEGER: pa.int64(), ColumnType.FLOAT: pa.float64(), None: pa.float64()}


def read_json(blocks: Iterator[tuple[bytes, Numbers]], name: str, feed: Feed, tally: Tally) -> Iterator[Cells]:
    first, table, line = next(blocks), _Table(name, feed, tally), 1
    blocks = chain([first], blocks)
    if is_array(first[0]):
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


def _has_empty_row(table: pa.Table) -> bool:
    if not all(column.null_count for column in table.columns):
        return False
    return bool(pc.any(reduce(pc.and_, (column.is_null() for column in table.columns))).as_py())


class _Table:
    def __init__(self, name: str, feed: Feed, tally: Tally) -> None:
        self._name, self._feed, self._tally, self._names = name, feed, tally, Names(feed.columns)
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
                    self._learn(record)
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

    def one_by_one(self, texts: Iterable[tuple[int, str]]) -> Cells:
        records: list[dict[str, Any]] = []
        lines, rejected, doubtful = [], [], []
        for line, text in texts:
            if not text.strip():
                self._tally.skipped["blank"] += 1
            elif isinstance(record := parse(text.removeprefix("\ufeff")), str):
                rejected.append(Rejected(line, record, text))
            else:
                if not record.keys() <= self._kinds.keys():
                    self._learn(record)
                if record and not any(map(self._columns.get, record)):
                    doubtful.append((len(records), Rejected(line, "has none of the other records' keys", text)))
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
            self._names.require(self._names.among([*self._columns]), [*self._columns], f"Each record of {self._name}")
        self._tally.ignored_columns += [key for key, name in self._columns.items() if not name]

    def _learn(self, record: dict[str, Any]) -> None:
        for key, value in record.items():
            if key not in self._columns:
                self._columns[key] = self._names.of(key)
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
