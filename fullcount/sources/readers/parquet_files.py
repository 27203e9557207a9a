"""A delivered Parquet file, read a few megabytes at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fullcount.errors import DamagedInput
from fullcount.project.feed import Feed
from fullcount.sources.readers.header import Names
from fullcount.sources.readers.limits import MEGABYTE, require_modest_expansion
from fullcount.sources.readers.rows import Cells, Tally
from fullcount.wording import quoted

_BATCH_BYTES, _BATCH_CELLS, _MOST_BATCH_ROWS = 16 * MEGABYTE, 2_000_000, 65_536
_PROBED_ROWS = 32


def read_parquet(stream: IO[bytes], name: str, feed: Feed, tally: Tally) -> Iterator[Cells]:
    file = ParquetTable(stream, name)
    labels = file.labels
    positions = Names.of_feed(feed).match(labels, name, tally).positions
    tally.records += file.rows
    first = 1
    for table in file.batches([labels[at] for at in positions.values()]):
        raw = pa.table({column: table[labels[at]] for column, at in positions.items()})
        yield Cells(raw, np.arange(first, first + table.num_rows), name)
        first += table.num_rows


class ParquetTable:
    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name = stream, name
        with _reading(name):
            self._file = file = self._opened("us")
            # The metadata of single columns is left alone: if it is corrupt, asking for it aborts the process.
            unpacked = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
            self.labels: list[str] = file.schema_arrow.names
            self.rows: int = file.metadata.num_rows
        require_modest_expansion(unpacked, stream.seek(0, 2), name)

    def batches(self, labels: list[str]) -> Iterator[pa.Table]:
        file, row_size = self._file, 0
        with _reading(self._name):
            old_times = [one.path for one in file.schema if one.physical_type == "INT96" and one.path in labels]
            finer = self._opened("ns") if old_times else None
            for index in range(file.num_row_groups):
                group = file.metadata.row_group(index)
                if not index:  # a dictionary hides how long its values are
                    first = next(file.iter_batches(_PROBED_ROWS, [0], labels, use_threads=False), None)
                    row_size = first.nbytes // first.num_rows if first else 0
                by_bytes = _BATCH_BYTES // max(group.total_byte_size // max(group.num_rows, 1), row_size, 1)
                size = max(min(by_bytes, _BATCH_CELLS // max(len(labels), 1), _MOST_BATCH_ROWS), 1)
                nanos = finer.iter_batches(size, [index], old_times, use_threads=False) if finer else None
                for batch in file.iter_batches(size, [index], labels, use_threads=False):
                    batch.validate(full=True)
                    table = pa.Table.from_batches([batch])
                    yield _with_nanoseconds(table, next(nanos)) if nanos else table

    def _opened(self, unit: str) -> pq.ParquetFile:
        return pq.ParquetFile(
            self._stream,
            buffer_size=MEGABYTE // 16,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit=unit,
        )


def _with_nanoseconds(table: pa.Table, nanos: pa.RecordBatch) -> pa.Table:
    """INT96 wraps around outside 1677 to 2262 if it is read as nanoseconds, and loses them otherwise."""
    for label in nanos.column_names:
        rest = pc.subtract(nanos[label].cast(pa.int64()), pc.multiply(table[label].cast(pa.int64()), 1000))
        if pc.max(rest).as_py():
            digits = pc.utf8_lpad(rest.cast(pa.string()), 3, "0")
            spelled = pc.binary_join_element_wise(table[label].cast(pa.timestamp("us")).cast(pa.string()), digits, "")
            table = table.set_column(table.column_names.index(label), label, spelled)
    return table


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise DamagedInput(f"{name} is cut short or corrupt ({quoted(error)}). Ask for the file again.") from None
