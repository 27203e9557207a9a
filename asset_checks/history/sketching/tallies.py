"""A column's distinct values with their rows, from which every part of a sketch is made."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Numbers = NDArray[Any]


class Tally(NamedTuple):
    values: Numbers  # distinct and ascending
    rows: NDArray[np.int64]


def tally_of(numbers: Numbers) -> Tally:
    ordered = numbers.copy()
    ordered.sort()
    bounds = _bounds(ordered)
    return Tally(ordered[bounds[:-1]], bounds[1:] - bounds[:-1])


def merged(values: Numbers, rows: NDArray[np.int64]) -> Tally:
    """Add up the rows of equal values."""
    order = values.argsort(kind="stable")
    ordered = values[order]
    firsts = _bounds(ordered)[:-1]
    return Tally(ordered[firsts], np.add.reduceat(rows[order], firsts) if len(firsts) else rows)


def _bounds(ordered: Numbers) -> NDArray[np.int64]:
    is_bound = np.empty(len(ordered) + 1, bool)
    is_bound[0] = is_bound[-1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_bound[1:-1])
    return is_bound.nonzero()[0]


def whole_numbers(column: pa.Array) -> NDArray[np.int64]:
    """Return the values that are not null, of a column of integers, dates or times, as they are stored."""
    stored: Numbers = _stored(column, "u" if pa.types.is_unsigned_integer(column.type) else "i")
    return stored.astype(np.int64, copy=False)


def real_numbers(column: pa.Array) -> NDArray[np.float64]:
    """Return the finite values of a column of floats or decimals."""
    numbers = _stored(column.cast(pa.float64(), safe=False) if column.type != pa.float64() else column, "f")
    return numbers[np.isfinite(numbers)]


def _stored(column: pa.Array, code: str) -> Numbers:
    """Arrow's own conversions cost more than all the rest on a small file."""
    validity, data = column.buffers()
    width, start, stop = column.type.byte_width, column.offset, column.offset + len(column)
    if data is None:
        return np.empty(0, f"{code}{width}")
    numbers: Numbers = np.frombuffer(data, f"{code}{width}", stop)[start:]
    if not column.null_count:
        return numbers
    is_valid: NDArray[np.bool_] = np.unpackbits(np.frombuffer(validity, np.uint8), count=stop, bitorder="little").view(
        bool
    )
    return numbers[is_valid[start:]]
