"""Who is there: the values of the columns that may name senders, places or hours."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from asset_checks.history.sketch import Roster, bits_of
from asset_checks.history.sketching.columns import Column, Sort, as_list

_MOST_COLUMNS = 16
_MOST_NAMED, _MOST_NAMED_IN_ALL = 32, 192
_MOST_VALUES = 1024  # of one column
_BITS_FOR_A_VALUE, _MOST_BITS = 10, 4096
LONGEST_NAME = 48  # letters of a value
# Among many values, one must be this large for its absence to mean anything.
_LEAST_ROWS, _LEAST_SHARE = 10, 0.01


class RosterCount:
    def __init__(self) -> None:
        self._rows: dict[str, int] | None = {}  # None once there are too many values

    def add(self, column: Column) -> None:
        if self._rows is None or max(column.distinct, len(self._rows)) > _MOST_VALUES:
            self._rows = None
            return
        names = as_list(column.texts) if column.sort is Sort.TEXT else list(map(str, column.values.tolist()))
        rows = column.rows.tolist()
        if not self._rows and max(map(len, names), default=0) <= LONGEST_NAME:
            self._rows = dict(zip(names, rows, strict=True))
            return
        for name, count in zip(names, rows, strict=True):
            self._rows[name[:LONGEST_NAME]] = self._rows.get(name[:LONGEST_NAME], 0) + count

    @property
    def is_open(self) -> bool:
        return self._rows is not None

    def roster(self, columns: int) -> Roster | None:
        """The more columns have a roster, the fewer values each names."""
        if not self._rows or len(self._rows) > _MOST_VALUES:
            return None
        most = min(_MOST_NAMED, _MOST_NAMED_IN_ALL // columns)
        if len(self._rows) <= most:
            return Roster(self._rows, "")
        ranked = Counter(self._rows).most_common()
        width = min(_BITS_FOR_A_VALUE * (len(ranked) - most), _MOST_BITS) // 8 * 8 + 16
        bits = np.zeros(width, bool)
        bits[[bit for name, _ in ranked[most:] for bit in bits_of(name, width)]] = True
        return Roster(dict(ranked[:most]), np.packbits(bits).tobytes().hex())


def roster_columns(columns: Sequence[Column], declared: Collection[str], is_whole: bool) -> list[str]:
    """Text comes before whole numbers, which are as often measurements."""
    fit = [column for column in columns if _may_be_roster(column) and (column.distinct > 1 or not is_whole)]
    fit.sort(key=lambda column: (column.name not in declared, column.sort is not Sort.TEXT))
    return [column.name for column in fit[:_MOST_COLUMNS]]


def _may_be_roster(column: Column) -> bool:
    if column.sort not in (Sort.TEXT, Sort.INTEGER) or not 0 < column.distinct <= _MOST_VALUES:
        return False
    if column.sort is Sort.INTEGER and column.values[0] < 0:
        return False
    if column.distinct <= _MOST_NAMED:
        return True
    is_even = column.most_rows * column.distinct <= 2 * column.filled and column.most_rows > 2
    return is_even or column.most_rows >= max(
        _LEAST_ROWS, _LEAST_SHARE * column.filled, 2.5 * column.filled / column.distinct
    )
