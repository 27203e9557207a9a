"""A column's values in outline, for the `values` check."""

import math

import numpy as np

from asset_checks.history.sketch import LOG_STEPS, PER_MILLE, Kind, Look
from asset_checks.history.sketching.columns import Column, Sort

_DAYS_OF_A_YEAR, _DAYS_OF_A_WEEK = 366, 7
_STRAY_ONE_IN = 50  # distinct values


def look_of(column: Column, is_counter: bool) -> Look:
    length = len(column.array)

    def share(rows: int) -> int:
        return -(-rows * PER_MILLE // length)  # rounded up, so that only no rows are none

    filled, varied = share(column.filled), share(column.filled - column.most_rows)
    if column.sort is Sort.TEXT and column.filled:
        _, offsets, _ = column.array.buffers()
        bounds = np.frombuffer(offsets, np.int32, length + 1, 4 * column.array.offset)
        size = _steps(math.log1p(int(bounds[-1] - bounds[0]) / column.filled))
        return Look(Kind.TEXT, filled, varied, 0, column.distinct, size, 0, 0)
    if column.sort not in (Sort.INTEGER, Sort.REAL) or not column.filled:
        return Look(Kind.OTHER, filled, varied if column.distinct else 0, 0, column.distinct, 0, 0, 0)
    values, rows = column.values, column.rows
    low, high, nonzero, negative = float(values[0]), float(values[-1]), column.filled, 0
    if low == 0:
        values, rows, nonzero = values[1:], rows[1:], nonzero - int(rows[0])
    elif low < 0:
        negative = int(rows[: values.searchsorted(0)].sum())
        is_nonzero = values != 0
        values, rows = np.abs(values[is_nonzero].astype(float)), rows[is_nonzero]
        nonzero = int(rows.sum())
    spared = len(values) // _STRAY_ONE_IN
    is_calendar = column.sort is Sort.INTEGER and 0 <= low <= high <= min(low + _DAYS_OF_A_WEEK, _DAYS_OF_A_YEAR)
    return Look(
        Kind.COUNTER if is_counter else Kind.CALENDAR if is_calendar else Kind.NUMBER,
        filled,
        varied,
        share(nonzero),
        column.distinct,
        _steps(float(np.log(values) @ rows) / nonzero) if nonzero else 0,
        _steps(math.log(max(values[-1 - spared], values[spared] if negative else 0))) if nonzero else 0,
        share(negative),
    )


def _steps(logarithm: float) -> int:
    return round(logarithm * LOG_STEPS)
