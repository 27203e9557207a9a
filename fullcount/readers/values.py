"""Convert a column to its declared type: exactly, or not at all."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.project.columns import Column, ColumnType
from fullcount.project.reading import Reading
from fullcount.readers.rows import Fault, Numbers, Rejected, Rows

_ARROW_TYPES = {
    ColumnType.TEXT: pa.string(),
    ColumnType.INTEGER: pa.int64(),
    ColumnType.FLOAT: pa.float64(),
    ColumnType.BOOLEAN: pa.bool_(),
    ColumnType.DATE: pa.date32(),
    ColumnType.TIMESTAMP: pa.timestamp("us", "UTC"),
}
_NULLS = {"", "na", "n/a", "null", "nan", "none"}
_BOOLEANS = {
    "true": True,
    "t": True,
    "yes": True,
    "1": True,
    "false": False,
    "f": False,
    "no": False,
    "0": False,
}


def arrow_type(column: Column) -> pa.DataType:
    return pa.decimal128(38, column.scale) if column.type is ColumnType.DECIMAL else _ARROW_TYPES[column.type]


def typed_rows(
    raw: pa.Table,
    lines: Numbers,
    file: str,
    columns: Mapping[str, Column],
    reading: Reading,
    rejected: Sequence[Rejected] = (),
) -> Rows:
    """Convert the declared columns, which may come as text or typed. One that `raw` lacks is all null."""
    arrays, faults = {}, []
    for name, column in columns.items():
        if name not in raw.column_names:
            arrays[name] = pa.nulls(raw.num_rows, arrow_type(column))
            continue
        arrays[name], failed = _convert(raw[name].combine_chunks(), column, reading)
        if len(failed):
            article = "an" if column.type is ColumnType.INTEGER else "a"
            faults.append(Fault(name, f"is not {article} {column.type}", failed))
    return Rows(pa.table(arrays), raw, lines, file, faults, list(rejected))


def _convert(array: pa.Array, column: Column, reading: Reading) -> tuple[pa.Array, Numbers]:
    target, none = arrow_type(column), np.empty(0, np.int64)
    if array.type == target:
        return array, none
    text = array.cast(pa.string())
    if column.type is ColumnType.TEXT:
        return text, none
    try:
        # Arrow also takes 0x10 and inf, so it gets only text with no letters.
        if not column.format and np.frombuffer(text.buffers()[2] or b"", np.uint8).max(initial=0) < ord("A"):
            return text.cast(target), none
    except pa.ArrowInvalid:
        pass
    encoded = text.dictionary_encode()
    values, failed = [], []
    for spelling in encoded.dictionary.to_pylist():
        value, has_failed = None, False
        try:
            if spelling.strip().lower() not in _NULLS:
                value = pa.scalar(_PARSERS[column.type](spelling.strip(), column, reading), target).as_py()
        except (ValueError, ArithmeticError, KeyError):
            has_failed = True
        values.append(value)
        failed.append(has_failed)
    is_failed = pa.array(failed, pa.bool_()).take(encoded.indices)
    return pa.array(values, target).take(encoded.indices), pc.indices_nonzero(is_failed).to_numpy().astype(np.int64)


def _number(text: str, *_: Any) -> Decimal:
    number = Decimal(text)
    if "_" in text or not number.is_finite() or abs(number.adjusted()) > 307:
        raise ValueError
    return number


def _integer(text: str, *_: Any) -> int:
    number = _number(text)
    if number != int(number):
        raise ValueError
    return int(number)


def _moment(text: str, column: Column) -> datetime:
    for spelling in column.format:
        try:
            return datetime.strptime(text, spelling)  # noqa: DTZ007
        except ValueError:
            continue
    return datetime.fromisoformat(text)


def _date(text: str, column: Column, _: Reading) -> date:
    moment = _moment(text, column)
    if moment.time() != time():
        raise ValueError
    return moment.date()


def _timestamp(text: str, column: Column, reading: Reading) -> datetime:
    moment = _moment(text, column)
    return (moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(reading.timezone or "UTC"))).astimezone(UTC)


_PARSERS: dict[ColumnType, Callable[[str, Column, Reading], Any]] = {
    ColumnType.INTEGER: _integer,
    ColumnType.FLOAT: lambda text, *_: float(_number(text)),
    ColumnType.DECIMAL: _number,
    ColumnType.BOOLEAN: lambda text, *_: _BOOLEANS[text.lower()],
    ColumnType.DATE: _date,
    ColumnType.TIMESTAMP: _timestamp,
}
