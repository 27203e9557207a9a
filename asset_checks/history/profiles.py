"""Measure a partition as it is read, for the comparison with its asset's history."""

import hashlib
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from asset_checks.history.sketching.sketcher import Sketcher
from fullcount.assignment import Assignment
from fullcount.project.feed import Feed
from fullcount.project.history import Compared
from fullcount.records import Profile
from fullcount.sources.readers.distinct import NULL_SPELLINGS

MOST_SEGMENTS = 1000  # of one column; the largest are kept
_BEYOND_CHANCE = 12  # kinds of row
_LARGEST_DIGESTED = 32 << 20


class Profiler:
    """Takes a partition's rows in their order."""

    def __init__(self, declared: Compared, assignment: Assignment) -> None:
        self._declared, self._assignment = declared, assignment
        self.filled: Counter[str] = Counter()
        self._segments: dict[str, Counter[str]] = {name: Counter() for name in declared.segments}
        # The names of files change every day, and their number is checked apart.
        self._file_column = declared.file_column if isinstance(declared, Feed) else None
        interval = assignment.interval  # without partitions there is no past to compare a sketch with
        self._sketcher = Sketcher(interval, assignment.zone, declared.segments) if interval else None

    def add(self, table: pa.Table) -> None:
        if self._sketcher:
            self._sketcher.add(
                table.drop_columns(self._file_column) if self._file_column in table.column_names else table
            )
        for name, column in zip(table.column_names, table.columns, strict=True):
            self.filled[name] += 0 if _is_placeholder(column) else len(column) - column.null_count
        for name, counts in self._segments.items():
            values, sizes = table[name].drop_null().value_counts().flatten()
            counts.update(dict(zip(map(str, values.to_pylist()), sizes.to_pylist(), strict=True)))
            if len(counts) > 100 * MOST_SEGMENTS:
                self._segments[name] = Counter(dict(counts.most_common(10 * MOST_SEGMENTS)))

    def profile(self, table: Path | None, delivered: Collection[str]) -> Profile:
        """`table` has all the rows, unless some are bad. `delivered` are the columns that were not filled in by us."""
        is_counted = table and self._declared.history.duplicates and not self._declared.key
        repeated, copies = (
            repeated_rows(table, self._assignment.scratch, self._file_column) if table and is_counted else (0, 1)
        )
        return Profile(
            filled={name: count for name, count in self.filled.items() if name in delivered},
            segments={name: dict(counts.most_common(MOST_SEGMENTS)) for name, counts in self._segments.items()},
            repeated_rows=repeated,
            copies=copies,
            sketch=self._sketcher.sketch(delivered).encoded() if self._sketcher and table else "",
        )

    def again(self, stored: Profile, table: Path) -> Profile:
        """Return a stored table's profile with new measurements, and with what only its files could tell."""
        new = self.profile(table, stored.filled or self.filled)
        return replace(
            stored,
            filled=new.filled,
            segments=new.segments,
            repeated_rows=new.repeated_rows,
            copies=new.copies,
            sketch=new.sketch,
        )


def _is_placeholder(column: pa.ChunkedArray) -> bool:
    """Say whether text is the same blank or spelling of null on every row. It is kept, but fills nothing."""
    if not len(column) or not pa.types.is_string(column.type) or (first := column[0].as_py()) is None:
        return False
    return first.strip().lower() in NULL_SPELLINGS and bool(pc.all(pc.equal(column, column[0])).as_py())


def rows_digest(table: Path, added: int = 1) -> str:
    """Digest a stored table without the columns that were added at its end. Equal rows are stored as equal bytes."""
    if table.stat().st_size > _LARGEST_DIGESTED:
        return ""
    digest, metadata = hashlib.sha256(), pq.read_metadata(table)
    with table.open("rb") as file:
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            first, last = (group.column(at) for at in (0, group.num_columns - added))
            start, stop = (chunk.dictionary_page_offset or chunk.data_page_offset for chunk in (first, last))
            file.seek(start)
            digest.update(file.read(max(stop - start, 0)))
    return digest.hexdigest()[:32]


def repeated_rows(table: Path, scratch: Path, file_column: str | None = None) -> tuple[int, int]:
    """Count the rows that equal an earlier one. Return also a number of times that all the rows are there."""
    from asset_checks.row_hashes import counted_hashes

    rows = distinct = copies = 0
    columns = f'*COLUMNS(* EXCLUDE ("{file_column}"))' if file_column else "*COLUMNS(*)"
    for _, counts in counted_hashes(table, columns, scratch):
        rows, distinct = rows + int(counts.sum()), distinct + len(counts)
        copies = math.gcd(copies, int(np.gcd.reduce(counts)))
    # Among a few kinds of row that each recur by nature, the counts may share a factor by chance.
    is_sure = distinct >= _BEYOND_CHANCE or (distinct > 1 and rows == 2 * distinct)
    return rows - distinct, copies if is_sure else 1
