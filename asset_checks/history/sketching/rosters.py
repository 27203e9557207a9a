"""Who is there: the values of the columns that may name senders, places or hours."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow.compute as pc

from asset_checks.history.sketch import Roster, bits_of, number_of
from asset_checks.history.sketching.columns import Column, Sort, as_list
from asset_checks.history.sketching.tallies import Numbers, merged

LONGEST_NAME = 48
_MOST_COLUMNS, _MOST_LONG_LISTS_OF_NUMBERS = 16, 2
_MOST_NAMED, _MOST_NAMED_IN_ALL = 32, 192
_MOST_VALUES = 1024  # of one column
_BITS_FOR_A_VALUE, _MOST_BITS = 8, 4096
# Among many values, one must be this large for its absence to mean anything.
_LEAST_ROWS, _LEAST_SHARE = 10, 0.005


class RosterCount:
    def __init__(self) -> None:
        self.is_open = True  # until there are too many values
        self._values: Numbers = np.empty(0)
        self._rows: Numbers = np.empty(0, np.int64)

    def add(self, column: Column) -> None:
        if column.distinct > _MOST_VALUES:
            self.is_open = False
            return
        values, rows = column.values, column.rows
        if column.sort is Sort.TEXT:
            values = np.array([text[:LONGEST_NAME] for text in as_list(column.texts)], object)
        if len(self._rows):
            values, rows = np.concatenate([self._values, values]), np.concatenate([self._rows, rows])
        self._values, self._rows = merged(values, rows) if values is not column.values else (values, rows)
        self.is_open = len(self._rows) <= _MOST_VALUES

    def roster(self, columns: int, sample: Column) -> Roster | None:
        """The more columns have a roster, the fewer values each names."""
        if not (self.is_open and len(self._rows)):
            return None
        most = min(_MOST_NAMED, _MOST_NAMED_IN_ALL // columns)
        ranked = (-self._rows).argsort(kind="stable")
        named, others = ranked[:most], self._values[ranked[most:]]
        rows = dict(zip(map(str, self._values[named].tolist()), self._rows[named].tolist(), strict=True))
        if not len(others):
            return Roster(rows, "", _is_grouped(sample))
        numbers = np.array(list(map(number_of, others))) if others.dtype == object else others & 0xFFFFFFFF
        bits = np.zeros(min(_BITS_FOR_A_VALUE * (len(others) + 2), _MOST_BITS), bool)
        bits[np.concatenate(bits_of(numbers.astype(np.uint64), len(bits)))] = True
        return Roster(rows, np.packbits(bits).tobytes().hex(), _is_grouped(sample))


def roster_columns(columns: Sequence[Column], declared: Collection[str], is_whole: bool) -> list[str]:
    """Text comes before whole numbers, which are as often measurements."""
    fit = [column for column in columns if _may_be_roster(column) and (column.distinct > 1 or not is_whole)]
    long = [one for one in fit if one.sort is Sort.INTEGER and one.distinct > _MOST_NAMED and one.name not in declared]
    surplus = sorted(long, key=lambda column: -column.most_rows)[_MOST_LONG_LISTS_OF_NUMBERS:]
    fit.sort(key=lambda column: (column.name not in declared, column.sort is not Sort.TEXT))
    return [column.name for column in fit if column not in surplus][:_MOST_COLUMNS]


def _is_grouped(column: Column) -> bool:
    if column.distinct < 2 or column.most_rows < _LEAST_ROWS:
        return False
    if column.sort is Sort.TEXT:
        changes = pc.not_equal(column.array[1:], column.array[:-1]).true_count
    else:
        changes = np.count_nonzero(column.numbers[1:] != column.numbers[:-1])
    # A value on nearly every row has few changes in any order.
    return bool(changes < 2 * column.distinct and 4 * changes < column.filled - column.most_rows)


def _may_be_roster(column: Column) -> bool:
    if column.sort not in (Sort.TEXT, Sort.INTEGER) or not 0 < column.distinct <= _MOST_VALUES:
        return False
    if column.distinct <= _MOST_NAMED:
        return column.sort is Sort.TEXT or column.values[0] >= 0
    if column.most_rows < max(_LEAST_ROWS, _LEAST_SHARE * column.filled):
        return False
    # Many whole numbers of which one has most rows are a measurement: one item, no delay.
    return column.sort is Sort.TEXT or (column.values[0] >= 0 and 2 * column.most_rows < column.filled)
