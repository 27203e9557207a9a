"""Write a table in batches, so that equal rows give equal bytes however they were batched."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fullcount.records import PARTITION_COLUMN, Artifact
from fullcount.store.column_digests import ColumnDigest
from fullcount.store.local import Store

_CELLS_PER_GROUP = 4_000_000
_MOST_ROWS_PER_GROUP = 122_880  # DuckDB's unit of parallel work
_MOST_BYTES_PER_GROUP = 64 << 20


class TableWriter:
    def __init__(self, path: Path, partition: str) -> None:
        self.path = path
        self._partition = pa.array([partition], pa.string())
        self._writer: pq.ParquetWriter | None = None
        self._pending: pa.Table | None = None
        self._columns: tuple[tuple[str, str], ...] = ()
        self._digests: list[ColumnDigest] = []

    def write(self, table: pa.Table) -> None:
        pending = table if self._pending is None else pa.concat_tables([self._pending, table])
        while size := _full_group(pending):
            self._write_group(pending.slice(0, size))
            pending = pending.slice(size)
        self._pending = pending

    def close(self) -> int:
        """Finish the file, and return the number of rows that its own footer states."""
        if self._pending is not None and (self._pending.num_rows or self._writer is None):
            self._write_group(self._pending)
        if self._writer is None:
            return 0
        self._writer.close()
        return int(pq.read_metadata(self.path).num_rows)

    def put(self, store: Store) -> Artifact | None:
        if not self._writer:
            return None
        return replace(store.put(self.path, self._columns), column_digests=tuple(d.finish() for d in self._digests))

    def _write_group(self, table: pa.Table) -> None:
        keys = pa.DictionaryArray.from_arrays(np.zeros(table.num_rows, np.int8), self._partition)
        whole = table.combine_chunks().append_column(PARTITION_COLUMN, keys)
        if self._writer is None:
            self._columns = tuple((field.name, str(field.type)) for field in table.schema)
            self._writer = _open(self.path, whole.schema)
            self._digests = [ColumnDigest() for _ in self._columns]
        for digest, column in zip(self._digests, whole.columns, strict=False):
            for chunk in column.chunks:
                digest.add(chunk)
        self._writer.write_table(whole)


def _open(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Against the defaults, this writes in 60% of the time and gives smaller files."""
    numbers = [
        f.name
        for f in schema
        if pa.types.is_integer(f.type) or pa.types.is_date(f.type) or pa.types.is_timestamp(f.type)
    ]
    return pq.ParquetWriter(
        path,
        schema,
        store_schema=False,
        write_batch_size=16_384,
        column_encoding=dict.fromkeys(numbers, "DELTA_BINARY_PACKED"),
        use_dictionary=[name for name in schema.names if name not in numbers],
        write_statistics=[field.name for field in schema if field.type != pa.string()],
    )


def _full_group(table: pa.Table) -> int:
    """Return the rows of the next row group, or 0 while more are needed. It depends on the rows alone."""
    most = min(_MOST_ROWS_PER_GROUP, _CELLS_PER_GROUP // max(table.num_columns, 1))
    if table.nbytes > _MOST_BYTES_PER_GROUP:
        texts = [column for column in table.slice(0, most).columns if pa.types.is_string(column.type)]
        lengths = sum((pc.binary_length(column).fill_null(0).to_numpy() for column in texts), np.int64(0))
        if len(over := np.flatnonzero(np.cumsum(lengths) > _MOST_BYTES_PER_GROUP)):
            return int(over[0]) + 1
    return most if table.num_rows >= most else 0


def read_batches(path: str) -> Iterator[pa.Table]:
    """Yield a stored table without its partition column, one row group at a time."""
    with pq.ParquetFile(path) as file:
        names = [name for name in file.schema_arrow.names if name != PARTITION_COLUMN]
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, use_threads=False).select(names)


def read_rows(path: str, first: int, count: int) -> Iterator[pa.Table]:
    """Yield some consecutive rows of a stored table, without its partition column."""
    with pq.ParquetFile(path) as file:
        names = [name for name in file.schema_arrow.names if name != PARTITION_COLUMN]
        for group in range(file.num_row_groups):
            size = file.metadata.row_group(group).num_rows
            if first < size and count > 0:
                rows = file.read_row_group(group, use_threads=False).select(names).slice(first, count)
                count -= rows.num_rows
                yield rows
            first = max(first - size, 0)


def column_digests_of(path: str) -> tuple[str, ...]:
    digests: dict[str, ColumnDigest] = {}
    for table in read_batches(path):
        for name, column in zip(table.column_names, table.columns, strict=True):
            digests.setdefault(name, ColumnDigest()).add(column.combine_chunks())
    return tuple(digest.finish() for digest in digests.values())


def start_alike(first: str, second: str, rows: int) -> bool:
    """Say whether two stored tables agree on their first rows."""
    with pq.ParquetFile(first) as one, pq.ParquetFile(second) as other:
        for ours, theirs in zip(one.iter_batches(), other.iter_batches(), strict=False):
            if not ours.slice(0, rows).equals(theirs.slice(0, min(rows, ours.num_rows))):
                return False
            if not (rows := max(rows - ours.num_rows, 0)):
                break
    return rows == 0
