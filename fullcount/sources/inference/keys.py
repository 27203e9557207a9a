"""Propose a key: columns that are unique by the table's design, and not by luck."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import prod

import pyarrow as pa
import pyarrow.compute as pc

from fullcount.project.columns import Column, ColumnType
from fullcount.sources.inference.column_types import CODE_WORDS, odd_files_allowed
from fullcount.sources.inference.labels import mentions

_ID_WORDS = frozenset({"id", "uuid", "guid", "key", "ref", "reference", "no", "nr", "num", "serial", "identifier"})
_PLACE_IN_TIME = frozenset({"year", "month", "week", "day", "hour", "age"})
_LEAST_ROWS = 30
_MOST_CLASSES = 12  # a number with so few values may be a class, such as a sex or an age group
_LEAST_AVOIDED = 20  # repeats that chance would have brought
_MOST_COLUMNS, _WIDEST, _MOST_CANDIDATES = 12, 4, 3
_MOST_BYTES = 48 << 20  # of one partition's keys; a larger one is not checked, so it gets no key


def likely_keys(samples: Sequence[pa.Table], columns: Mapping[str, Column], partitions: int) -> list[tuple[str, ...]]:
    """Return the keys worth checking on all rows, best first. `samples` are the first rows of some partitions."""
    samples = [table for table in samples if table.num_rows > 1]
    if not samples:
        return []
    whole = pa.concat_tables(samples)
    names = [
        name for name, column in columns.items() if _can_identify(name, column, whole) and not whole[name].null_count
    ]
    names = names[:_MOST_COLUMNS]
    distinct = [{name: len(table[name].unique()) for name in names} for table in samples]
    names = [name for name in names if any(counts[name] > 1 for counts in distinct)]
    keys: list[tuple[str, ...]] = [(name,) for name in names[:1] if _is_serial(name, list(columns), whole)]
    pools = {name: len(whole[name].unique()) for name in names}
    names = [name for name in names if pools[name] * 2 <= whole.num_rows]  # what never recurs is unique by luck
    for key in (key for width in range(1, _WIDEST + 1) for key in combinations(names, width)):
        # Each row has a place of its own in a grid, such as region by date, and most places are taken.
        places = [pools[key[0]] if len(key) == 1 else prod(counts[name] for name in key) for counts in distinct]
        rows = [table.num_rows for table in samples]
        is_grid = all(0.3 * size <= count <= size for count, size in zip(rows, places, strict=True))
        avoided = sum(count * (count - 1) / 2 / size for count, size in zip(rows, places, strict=True))
        is_shown = avoided * partitions / len(samples) >= _LEAST_AVOIDED
        is_new = not any(set(known) <= set(key) for known in keys)
        if is_grid and is_shown and is_new and not any(repeats(table.select(key)) for table in samples):
            keys.append(key)
    return sorted(keys, key=lambda key: (len(key), -sum(map(_is_identifier, key))))[:_MOST_CANDIDATES]


class KeyWatch:
    """Checks one key on every partition."""

    def __init__(self, key: tuple[str, ...]) -> None:
        self.key = key
        self.doubled: list[str] = []  # partitions whose rows all come twice
        self._is_broken = False
        self._kept: list[pa.Table] = []

    def add(self, table: pa.Table) -> None:
        if not self._is_broken:
            self._kept.append(table.select(self.key))
            is_too_large = sum(kept.nbytes for kept in self._kept) > _MOST_BYTES
            self._is_broken = is_too_large or any(column.null_count for column in self._kept[-1].columns)

    def close(self, partition: str, *, counts: bool) -> None:
        """End a partition. One that has a fault of its own does not count."""
        kept, self._kept = self._kept, []
        if counts and kept and not self._is_broken and (count := repeats(keys := pa.concat_tables(kept))):
            self.doubled.append(partition)
            self._is_broken = count < 0.45 * keys.num_rows

    def holds(self, partitions: int) -> bool:
        return not self._is_broken and len(self.doubled) <= odd_files_allowed(partitions)


def _can_identify(name: str, column: Column, whole: pa.Table) -> bool:
    is_label = column.type is ColumnType.INTEGER and (
        _is_identifier(name) or mentions(name, _PLACE_IN_TIME) or len(whole[name].unique()) <= _MOST_CLASSES
    )
    is_word_or_time = column.type in (ColumnType.TEXT, ColumnType.DATE, ColumnType.TIMESTAMP)
    return column.required and bool(is_label or is_word_or_time)


def _is_identifier(name: str) -> bool:
    return mentions(name, _ID_WORDS | CODE_WORDS)


def _is_serial(name: str, columns: list[str], whole: pa.Table) -> bool:
    """The table's own identifier comes first. A later one, like customer_id, points at another table."""
    is_first = name == next((column for column in columns[:3] if _is_identifier(column)), None)
    is_unique = pc.count_distinct(whole[name]).as_py() == whole.num_rows
    return is_first and mentions(name, _ID_WORDS) and is_unique and whole.num_rows >= _LEAST_ROWS


def repeats(keys: pa.Table) -> int:
    keys = keys.rename_columns([str(at) for at in range(keys.num_columns)])  # Arrow takes a leading dot for a path
    return int(keys.num_rows - keys.group_by(keys.column_names, use_threads=False).aggregate([]).num_rows)
