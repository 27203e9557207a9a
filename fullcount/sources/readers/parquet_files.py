"""A delivered Parquet file, read a few megabytes at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pyarrow as pa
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
    file = open_parquet(stream, name)
    with _reading(name):
        labels = file.schema_arrow.names
    positions = Names(feed.columns).match(labels, name, tally).positions
    tally.records += file.metadata.num_rows
    first = 1
    for table in parquet_batches(file, name, [labels[at] for at in positions.values()]):
        raw = pa.table({column: table[labels[at]] for column, at in positions.items()})
        yield Cells(raw, np.arange(first, first + table.num_rows), name)
        first += table.num_rows


def open_parquet(stream: IO[bytes], name: str) -> pq.ParquetFile:
    with _reading(name):
        file = pq.ParquetFile(stream, buffer_size=MEGABYTE // 16, pre_buffer=False, page_checksum_verification=True)
        # The metadata of single columns is left alone: if it is corrupt, asking for it aborts the process.
        unpacked = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
    require_modest_expansion(unpacked, stream.seek(0, 2), name)
    return file


def parquet_batches(file: pq.ParquetFile, name: str, labels: list[str]) -> Iterator[pa.Table]:
    row_size = 0
    with _reading(name):
        for index in range(file.num_row_groups):
            group = file.metadata.row_group(index)
            if not index:  # a dictionary hides how long its values are
                first = next(file.iter_batches(_PROBED_ROWS, [0], labels, use_threads=False), None)
                row_size = first.nbytes // first.num_rows if first else 0
            by_bytes = _BATCH_BYTES // max(group.total_byte_size // max(group.num_rows, 1), row_size, 1)
            size = max(min(by_bytes, _BATCH_CELLS // max(len(labels), 1), _MOST_BATCH_ROWS), 1)
            for batch in file.iter_batches(size, [index], labels, use_threads=False):
                batch.validate(full=True)
                yield pa.Table.from_batches([batch])


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise DamagedInput(f"{name} is cut short or corrupt ({quoted(error)}). Ask for the file again.") from None
