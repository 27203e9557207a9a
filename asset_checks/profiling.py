"""Measure a feed's partition as it is read, for the comparison with the feed's history."""

import os
from collections import Counter
from pathlib import Path

import pyarrow as pa

from asset_checks.repeats import SPILL_SETTINGS

MOST_SEGMENTS = 1000  # of one column; the largest are kept


class Profiler:
    def __init__(self, segments: tuple[str, ...]) -> None:
        self.filled: Counter[str] = Counter()
        self._segments: dict[str, Counter[str]] = {name: Counter() for name in segments}

    def add(self, table: pa.Table) -> None:
        for name, column in zip(table.column_names, table.columns, strict=True):
            self.filled[name] += len(column) - column.null_count
        for name, counts in self._segments.items():
            values, sizes = table[name].drop_null().value_counts().flatten()
            counts.update(dict(zip(map(str, values.to_pylist()), sizes.to_pylist(), strict=True)))
            if len(counts) > 100 * MOST_SEGMENTS:
                self._segments[name] = Counter(dict(counts.most_common(10 * MOST_SEGMENTS)))

    @property
    def segments(self) -> dict[str, dict[str, int]]:
        return {name: dict(counts.most_common(MOST_SEGMENTS)) for name, counts in self._segments.items()}


def repeated_rows(table: Path, scratch: Path) -> int:
    """Count the rows that equal an earlier one."""
    from fullcount.sql import parquet_scan, shared_connection

    query = f"SELECT count(*) - count(DISTINCT hash(*COLUMNS(*))) FROM {parquet_scan([str(table)])}"
    connection = shared_connection(temp_directory=f"{scratch}/spill-{os.getpid()}", **SPILL_SETTINGS)
    return int(connection.execute(query).fetchall()[0][0])
