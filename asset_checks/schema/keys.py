"""Find rows that repeat a key, in memory while that is small and on disk beyond."""

from bisect import bisect_right
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.records import SCHEMA, FailingRow, Problem
from fullcount.sources.readers.rows import Numbers, place
from fullcount.wording import counted, quoted

_MOST_BYTES_IN_MEMORY = 48 << 20
_SAMPLE, _MOST_SUSPECTS = 10, 200_000


class LineIndex:
    """Where each written row came from. Only the rows at which lines stop being consecutive are kept."""

    def __init__(self) -> None:
        self._firsts: list[int] = []
        self._batches: list[tuple[str, Numbers, Numbers]] = []
        self.rows = 0

    def add(self, file: str, lines: Numbers) -> None:
        if len(lines):
            is_consecutive = lines[-1] - lines[0] == len(lines) - 1
            breaks = np.zeros(1, np.int64) if is_consecutive else np.flatnonzero(np.diff(lines, prepend=-1) != 1)
            self._firsts.append(self.rows)
            self._batches.append((file, breaks, lines[breaks]))
            self.rows += len(lines)

    def place(self, row: int) -> str:
        batch = bisect_right(self._firsts, row) - 1
        file, breaks, lines = self._batches[batch]
        row -= self._firsts[batch]
        last_break = np.searchsorted(breaks, row, side="right") - 1
        return place(file, int(lines[last_break] + row - breaks[last_break]))


class KeyCheck:
    def __init__(self, key: tuple[str, ...]) -> None:
        self._key = list(key)
        self._kept: list[pa.Table] | None = []
        self._bytes = 0

    def add(self, table: pa.Table) -> None:
        if self._kept is not None and self._key:
            self._kept.append(table.select(self._key))
            self._bytes += self._kept[-1].nbytes
            if self._bytes > _MOST_BYTES_IN_MEMORY:
                self._kept = None

    def finish(self, written: Path, lines: LineIndex) -> tuple[list[Problem], list[FailingRow]]:
        if not self._key or not lines.rows or (self._kept and _is_unique(pa.concat_tables(self._kept))):
            return [], []
        self._kept = None
        total, repeats = _repeats(written, self._key)
        columns = ", ".join(self._key)
        sample = [
            FailingRow(lines.place(again), columns, value, f"repeats the key of {lines.place(first)}")
            for first, again, value in repeats
        ]
        if not sample:
            return [], []
        message = (
            f"{sample[0].place}, key {columns}: {quoted(sample[0].value)} {sample[0].cause} "
            f"({counted(total, 'repeated row')} in all)."
        )
        return [Problem(SCHEMA, message)], sample


def _is_unique(keys: pa.Table) -> bool:
    if keys.num_columns > 1:
        return bool(keys.group_by(keys.column_names, use_threads=False).aggregate([]).num_rows == keys.num_rows)
    if pa.types.is_integer(keys.schema.types[0]) and not keys[0].null_count:
        ordered = np.sort(keys[0].to_numpy())  # several times faster than a hash table
        return not (ordered[1:] == ordered[:-1]).any()
    return bool(pc.count_distinct(keys[0], mode="all").as_py() == keys.num_rows)


def _repeats(written: Path, key: list[str]) -> tuple[int, list[tuple[int, int, str]]]:
    """Return how many rows repeat a key, and for the first few keys: two rows that have it, and its value."""
    from asset_checks.row_hashes import SETTINGS, counted_hashes
    from fullcount.store.sql import identifier, parquet_scan, shared_connection

    columns = ", ".join(map(identifier, key))
    complete = " AND ".join(f"{identifier(name)} IS NOT NULL" for name in key)  # an empty key is its own fault
    total, suspects = 0, np.empty(0, np.uint64)
    for hashes, counts in counted_hashes(written, columns, written.parent, complete):
        total += int(counts.sum()) - len(counts)
        suspects = np.concatenate([suspects, hashes[counts > 1]])[:_MOST_SUSPECTS]
    if not total:
        return 0, []
    # Different keys can share a hash, so the keys themselves have the last word.
    with shared_connection("UTC", **SETTINGS).cursor() as cursor:
        cursor.register("suspects", pa.table({"suspect": suspects}))
        rows = cursor.execute(
            f"SELECT min(file_row_number), max(file_row_number), concat_ws(', ', {columns}) "
            f"FROM {parquet_scan([str(written)])} WHERE hash({columns}) IN (FROM suspects) "
            f"GROUP BY {columns} HAVING count(*) > 1 ORDER BY 2 LIMIT {_SAMPLE}"
        ).fetchall()
    return total, [tuple(row) for row in rows]
