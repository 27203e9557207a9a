"""Compare two tables by count and checksum, whatever the order of their rows."""

from collections.abc import Iterable
from itertools import zip_longest

import pyarrow as pa

from fullcount.store.sql import shared_connection
from fullcount.wording import counted, listed

_SUMS = "SELECT count(*), sum(hash(*COLUMNS(*))), sum(hash(COLUMNS(*))) FROM batch"


class Unreadable(Exception):
    """What is there cannot be read with the columns that were written. The message goes on from "Read back,"."""


def difference(ours: Iterable[pa.Table], theirs: Iterable[pa.Table], names: list[str]) -> str | None:
    """Both have the named columns, of the same types."""
    try:
        found, found_whole, *found_columns = _sums(theirs)
    except Unreadable as error:
        return str(error)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError):
        return "it has values of other types"
    count, whole, *columns = _sums(ours)
    if found != count:
        return f"it has {counted(found, 'row')} in place of {count:,}"
    if found_whole == whole:
        return None
    altered = [name for name, one, other in zip(names, columns, found_columns, strict=True) if one != other]
    return f"it has other values in {listed(altered)}" if altered else "it has values that have moved to other rows"


def with_schema(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Columns that a later partition has brought are no difference."""
    if lacking := [name for name in schema.names if name not in table.column_names]:
        raise Unreadable(f"it has no column {listed(lacking)}")
    return table.select(schema.names).cast(schema)


def _sums(batches: Iterable[pa.Table]) -> list[int]:
    """DuckDB's hash may change with its version, so these are never stored."""
    totals = [0, 0]
    with shared_connection(threads=1).cursor() as cursor:
        for batch in (batch for batch in batches if batch.num_rows):
            cursor.register("batch", batch.rename_columns([f"c{at}" for at in range(batch.num_columns)]))
            (sums,) = cursor.execute(_SUMS).fetchall()
            totals = [one + other for one, other in zip_longest(totals, sums, fillvalue=0)]
    return totals
