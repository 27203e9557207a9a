"""One column of a batch, with what several parts of a sketch ask of it."""

from enum import Enum, auto
from functools import cache

import numpy as np
import pyarrow as pa

from asset_checks.history.sketching.tallies import Numbers, real_numbers, tally_of, whole_numbers

_NONE = np.empty(0, np.int64)


class Sort(Enum):
    INTEGER = auto()
    REAL = auto()
    TIME = auto()
    TEXT = auto()
    OTHER = auto()


class Column:
    def __init__(self, name: str, array: pa.Array) -> None:
        self.name, self.sort = name, sort_of(array.type)
        self.array = array.cast(pa.string()) if isinstance(array, pa.BooleanArray) else array
        self.numbers: Numbers = _NONE  # those that are not null, in the file's order
        self.texts: pa.Array = None  # distinct, as they first come
        if self.sort is Sort.TEXT:
            self.texts, rows = (self.array.drop_null() if array.null_count else self.array).value_counts().flatten()
            self.values, self.rows = self.numbers, whole_numbers(rows)
        else:
            if self.sort is not Sort.OTHER:
                self.numbers = real_numbers(array) if self.sort is Sort.REAL else whole_numbers(array)
            self.values, self.rows = tally_of(self.numbers)
        self.distinct = len(self.rows)
        self.filled = len(self.numbers) if self.sort is Sort.REAL else len(array) - array.null_count
        self.most_rows = int(self.rows[self.rows.argmax()]) if self.distinct else 0


@cache
def sort_of(kind: pa.DataType) -> Sort:
    if pa.types.is_integer(kind):
        return Sort.INTEGER
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return Sort.REAL
    if pa.types.is_timestamp(kind) or pa.types.is_date32(kind) or pa.types.is_time(kind):
        return Sort.TIME
    return Sort.TEXT if pa.types.is_string(kind) or pa.types.is_boolean(kind) else Sort.OTHER


def as_list(texts: pa.Array) -> list[str]:
    strings: list[str] = texts.to_numpy(zero_copy_only=False).tolist()
    return strings
