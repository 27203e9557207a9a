"""Python's values as an Arrow column, with nothing lost. What is not plainly of its declared type goes on as text."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from types import NoneType
from typing import Any

import pyarrow as pa

from fullcount.project.columns import Column, ColumnType

_PLAIN: dict[ColumnType, tuple[set[type], pa.DataType]] = {
    ColumnType.INTEGER: ({int}, pa.int64()),
    ColumnType.FLOAT: ({int, float}, pa.float64()),
    ColumnType.BOOLEAN: ({bool}, pa.bool_()),
    ColumnType.DATE: ({date}, pa.date32()),
    ColumnType.TIMESTAMP: ({datetime}, pa.timestamp("us")),
}
_as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


def column_of(values: Sequence[Any], column: Column) -> pa.Array:
    kinds = set(map(type, values)) - {NoneType}
    plain, target = _PLAIN.get(column.type, ({str}, pa.string()))
    if kinds == {datetime}:
        are_naive = {value.tzinfo is None for value in values if value}
        plain, target = (
            plain if len(are_naive) == 1 else set(),
            target if are_naive == {True} else pa.timestamp("us", "UTC"),
        )
    if kinds <= plain:
        with suppress(pa.ArrowInvalid, OverflowError):  # too large for the type
            return pa.array(values, target)
    return pa.array(values if kinds == {str} else list(map(_spelled, values)), pa.string())


def _spelled(value: Any) -> str | None:
    if value is None or (isinstance(value, float | date) and value != value):  # pandas' nulls
        return None
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bytes | memoryview):
        return f"\\x{value.hex()}"
    return _as_json(value) if isinstance(value, bool | dict | list | tuple) else str(value)
