"""Between Arrow tables and the pandas frames that the user's code sees."""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.errors import FullcountError

# Without these, one null would turn a column of integers into floats.
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.int32(): pd.Int32Dtype(), pa.bool_(): pd.BooleanDtype()}


def to_frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(types_mapper=_NULLABLE.get, date_as_object=False, use_threads=False)
    return frame


def from_frame(frame: object, dates: Collection[str] = ()) -> pa.Table:
    """Return a function's result as a table. pandas has no dates, so `dates` names columns that went in as such."""
    if isinstance(frame, pa.Table):
        return frame
    if not isinstance(frame, pd.DataFrame):
        raise FullcountError(f"The function returned {type(frame).__name__}. It must return a pandas DataFrame.")
    if any(name is not None for name in frame.index.names):  # what a groupby leaves in the index is data
        frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    try:
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).replace_schema_metadata()
    except (pa.ArrowException, ValueError) as error:
        raise FullcountError(f"The frame cannot be stored as a table: {'; '.join(map(str, error.args))}") from None
    for position, field in enumerate(table.schema):
        if field.name in dates and pa.types.is_timestamp(field.type) and not field.type.tz:
            days = table[position].cast(pa.date32())
            if pc.all(pc.equal(days.cast(field.type), table[position])).as_py() is not False:
                table = table.set_column(position, field.name, days)
    return table
