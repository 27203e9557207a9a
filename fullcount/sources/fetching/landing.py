"""Fetched rows on their way to the checks: one scratch file for each partition, and a digest that ignores order."""

import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from fullcount.digests import digest_of
from fullcount.project.feed import Feed
from fullcount.records import THE_SOURCE, Fetched, Source
from fullcount.sources.readers.rows import Cells, Rows, Tally
from fullcount.sources.readers.values import Converter
from fullcount.store.sql import shared_connection

_MOST_BUFFERED = 48 << 20
_BATCH_ROWS = 65_536


class Landing:
    """Takes tables with all the declared columns, whose types may differ from one to the next."""

    def __init__(self, scratch: Path) -> None:
        self._stem = scratch / uuid.uuid4().hex
        self._files: dict[str, Path] = {}
        self._buffered: dict[str, list[pa.Table]] = {}
        self._size = 0
        self._rows, self._sums = Counter[str](), Counter[str]()

    def add(self, partition: str, table: pa.Table) -> None:
        self._buffered.setdefault(partition, []).append(table)
        self._rows[partition] += table.num_rows
        self._size += table.nbytes
        if self._size > _MOST_BUFFERED:
            self._flush()

    def source(self, partition: str, about: Fetched, stamp: str = "") -> Source:
        self._flush()
        (file := self._file(partition)).touch()
        rows = self._rows[partition]
        digest = digest_of([rows, str(self._sums[partition]), about.absent, about.stated_rows in (None, rows)])
        return Source(THE_SOURCE, digest, file.stat().st_size, stamp, fetched=replace(about, file=str(file), rows=rows))

    def _file(self, partition: str) -> Path:
        return self._files.setdefault(partition, self._stem.with_suffix(f".{len(self._files)}.arrows"))

    def _flush(self) -> None:
        for partition, tables in self._buffered.items():
            for schema, alike in groupby(tables, lambda table: table.schema):
                table = pa.concat_tables(alike).combine_chunks()
                with self._file(partition).open("ab") as file, pa.ipc.new_stream(file, schema) as writer:
                    writer.write_table(table, _BATCH_ROWS)
                self._sums[partition] += _sum_of_hashes(table)
        self._buffered, self._size = {}, 0


def _sum_of_hashes(table: pa.Table) -> int:
    names = [f"c{at}" for at in range(table.num_columns)]
    with shared_connection("UTC", threads=1).cursor() as cursor:
        # The inner hash only mixes the last column in, so a sum would miss some exchanges between rows.
        summed = cursor.from_arrow(table.rename_columns(names)).aggregate(f"sum(hash(hash({', '.join(names)})))")
        return int(summed.fetchall()[0][0] or 0)


def read_fetched(fetched: Fetched, feed: Feed, tally: Tally) -> Iterator[Rows]:
    """Like `read_file`, it yields a batch even if there are no rows."""
    tally.records, tally.ignored_columns = fetched.rows, list(fetched.ignored_columns)
    converter = Converter(feed.columns, feed, lambda: _cells(fetched))
    yield from map(converter.convert, _cells(fetched))
    if not fetched.rows:
        yield converter.convert(Cells(pa.table({}), np.empty(0, np.int64)))


def _cells(fetched: Fetched) -> Iterator[Cells]:
    first = 1
    with pa.OSFile(fetched.file) as file:
        while file.tell() < file.size():
            for batch in pa.ipc.open_stream(file):
                raw = pa.Table.from_batches([batch]).drop_columns(list(fetched.absent))
                yield Cells(raw, np.arange(first, first + batch.num_rows))
                first += batch.num_rows
