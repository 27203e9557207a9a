"""Between Arrow tables and the pandas frames that the user's code sees."""

from collections.abc import Collection, Hashable
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.errors import FullcountError

# Without these, one null would turn a column of integers into floats.
_NULLABLE = {
    pa.type_for_alias(name.lower()): pd.api.types.pandas_dtype(name)
    for name in ("boolean", "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64")
}


def to_frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(types_mapper=_NULLABLE.get, date_as_object=False, use_threads=False)
    return frame


def from_frame(frame: object, dates: Collection[str] = ()) -> pa.Table:
    """Return a function's result as a table. pandas has no dates, so `dates` names columns that went in as such."""
    if isinstance(frame, pa.Table):
        return frame
    if not isinstance(frame, pd.DataFrame):
        raise FullcountError(f"The function returned {type(frame).__name__}. It must return a pandas DataFrame.")
    frame = _with_text_for_ranges(_with_index_as_columns(_with_flat_labels(frame)))
    try:
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).replace_schema_metadata()
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise FullcountError(f"The frame cannot be stored as a table: {'; '.join(map(str, error.args))}") from None
    for position, field in enumerate(table.schema):
        if field.name in dates and pa.types.is_timestamp(field.type) and not field.type.tz:
            days = table[position].cast(pa.date32())
            if pc.all(pc.equal(days.cast(field.type), table[position])).as_py() is not False:
                table = table.set_column(position, field.name, days)
    return table


def _with_flat_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """`agg` with several functions labels a column ("n", "sum"), which becomes n_sum."""
    if not isinstance(frame.columns, pd.MultiIndex):
        return frame
    return frame.set_axis(["_".join(filter(None, map(str, label))) for label in frame.columns], axis="columns")


def _with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """What a groupby, `describe` or `reindex` leaves in the index is data. Row numbers are not."""
    index, position = frame.index, 0
    for level, label in enumerate(index.names):
        values = index.get_level_values(level)
        if label is None and (pd.api.types.is_integer_dtype(values) or values.empty):
            continue
        name = label if label is not None else "index" if index.nlevels == 1 else f"level_{level}"
        if name not in frame.columns:
            frame = frame.copy(deep=False)
            frame.insert(position, name, values)
            position += 1
        elif not _is_repeated_in(frame, name, values):
            raise FullcountError(
                f"The frame's index and one of its columns are both called {name}, and differ. "
                "Rename one, or drop the index with reset_index(drop=True)."
            )
    return frame


def _is_repeated_in(frame: pd.DataFrame, name: Hashable, values: "pd.Index[Any]") -> bool:
    column = frame[name]
    return column.ndim == 1 and pd.Index(column.astype(object)).equals(values.astype(object))


def _with_text_for_ranges(frame: pd.DataFrame) -> pd.DataFrame:
    """Arrow would store a month from `to_period` as its ordinal number, and cannot store the bins of `cut`."""
    kinds = {
        name: kind.categories.dtype if isinstance(kind, pd.CategoricalDtype) else kind
        for name, kind in frame.dtypes.items()
    }
    ranges = [name for name, kind in kinds.items() if isinstance(kind, pd.PeriodDtype | pd.IntervalDtype)]
    return frame.astype(dict.fromkeys(ranges, "string")) if ranges else frame
