"""Convert values that already have a type: from Parquet, a spreadsheet, SQL or pandas."""

import json
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from fullcount.project.columns import NUMBER_TYPES, TIME_TYPES, Column, ColumnType
from fullcount.project.reading import Reading
from fullcount.sources.readers.arrays import as_mask, only
from fullcount.sources.readers.numbers import Numerals, are_finite
from fullcount.sources.readers.spellings import Converted
from fullcount.sources.readers.times import HAS_TIME, TOO_FINE
from fullcount.sources.readers.zones import DAY, FIRST, INSTANT, LAST, localized

LAST_SURE_INTEGER = 2**53 - 1  # above it a float skips integers, so digits may have been lost already
_as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode
_SIMPLE = {kind.id for kind in (pa.string(), pa.int64(), pa.date32(), pa.timestamp("us"), pa.bool_())}
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def simplified(values: pa.Array, wanted: ColumnType | None = None) -> pa.Array:
    """Undo the ways of storing that make no difference to a value. NaN is how pandas spells null."""
    kind = values.type
    if kind.id in _SIMPLE:
        return values
    if pa.types.is_dictionary(kind):
        return simplified(values.dictionary_decode(), wanted)
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind) or pa.types.is_null(kind):
        return values.cast(pa.string())
    if isinstance(kind, pa.UuidType):
        return pa.array([value and str(value) for value in values.to_pylist()], pa.string())
    if isinstance(kind, pa.BaseExtensionType):
        return simplified(values.storage, wanted)
    if pa.types.is_float32(kind) and wanted in (ColumnType.DECIMAL, ColumnType.TEXT):
        values = values.cast(pa.string())  # 12.07 was meant, and widening would make it 12.069999694824219
    if pa.types.is_floating(kind) and not are_finite(values := values.cast(pa.float64())):
        return only(values, ~as_mask(pc.is_nan(values)))
    return values


def without_spellings(values: pa.Array, nulls: tuple[str, ...]) -> pa.Array:
    """A declared null such as -999 is one in a format that stores it as a number, too."""
    if not any(text[-1:].isdigit() for text in nulls):
        return values
    return only(values, ~as_mask(pc.is_in(as_text(values), pa.array(nulls))))


def from_typed(values: pa.Array, column: Column, target: pa.DataType, reading: Reading) -> Converted | None:
    """Return None for a pair of types that must go by way of text."""
    kind = values.type
    if column.type in TIME_TYPES and (pa.types.is_date(kind) or pa.types.is_timestamp(kind)):
        return _times(values, column, reading)
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    if column.type not in NUMBER_TYPES or not is_number:
        return None
    if pa.types.is_floating(kind) and column.type is ColumnType.INTEGER:
        return _whole(values), []
    if pa.types.is_integer(kind):
        with suppress(pa.ArrowInvalid):
            return values.cast(target), []
        if column.type is ColumnType.FLOAT:
            exact = [None if n is None or float(n) != n else float(n) for n in values.to_pylist()]
            return pa.array(exact, target), []
    # Arrow's own casts between floats and decimals round; a float's shortest spelling is what was meant.
    return Numerals(values.cast(pa.string()), target, ()).read(".")


def as_text(values: pa.Array) -> pa.Array:
    """Spell the values, with null for any that have no spelling, such as bytes. A nested value becomes JSON."""
    if pa.types.is_nested(values.type):
        return pa.array([None if value is None else _as_json(value) for value in values.to_pylist()], pa.string())
    if pa.types.is_floating(values.type):
        return pc.coalesce(_whole(values).cast(pa.string()), values.cast(pa.string()))
    try:
        return values.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.nulls(len(values), pa.string())


def _whole(floats: pa.Array) -> pa.Array:
    is_sure = as_mask(pc.less_equal(pc.abs(floats), float(LAST_SURE_INTEGER)))
    return only(floats, is_sure & as_mask(pc.equal(floats, pc.floor(floats)))).cast(pa.int64())


def _times(values: pa.Array, column: Column, reading: Reading) -> Converted:
    if pa.types.is_date(values.type):
        values = values.cast(pa.timestamp("ms"))
    unit, is_instant = values.type.unit, values.type.tz is not None
    is_given, counts = as_mask(values.is_valid()), values.cast(pa.int64()).fill_null(0).to_numpy()
    is_fine = is_given & False
    if unit == "ns":
        is_fine, micros = (counts % 1000 != 0) & (not column.drop_nanoseconds), counts // 1000
    else:
        factor = _PER_SECOND["us"] // _PER_SECOND[unit]
        is_given, micros = is_given & (counts >= FIRST // factor) & (counts <= LAST // factor), counts * factor
    is_given = is_given & ~is_fine
    clock, causes = only(pa.array(micros, pa.timestamp("us")), is_given), [(TOO_FINE, is_fine)]
    if column.type is ColumnType.TIMESTAMP:
        instants, more = (clock.cast(INSTANT), []) if is_instant else localized(clock, reading)
        return instants, causes + more
    if is_instant:
        local = pc.local_timestamp(clock.cast(INSTANT).cast(pa.timestamp("us", reading.timezone or "UTC")))
        # A date that was stored as an instant is midnight either there or in UTC.
        local = local.cast(pa.int64()).fill_null(0).to_numpy()
        micros = pc.if_else(pa.array(local % DAY == 0), local, micros).to_numpy()
    has_time = is_given & (micros % DAY != 0)
    dates = only(pa.array(micros // DAY), is_given & ~has_time).cast(pa.int32()).cast(pa.date32())
    return dates, [*causes, (HAS_TIME, has_time)]
