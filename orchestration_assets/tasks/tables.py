"""Pass rows that were computed or stored through the same audit as delivered ones."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from asset_checks.audit import TableAudit
from fullcount.assignment import Assignment
from fullcount.errors import BadInput
from fullcount.project.columns import Tabular
from fullcount.project.reading import Reading
from fullcount.project.spelling import as_declared
from fullcount.records import PARTITION_COLUMN, Problem, Result
from fullcount.sources.readers.rows import Rows
from fullcount.sources.readers.values import typed_rows
from fullcount.store.parquet import read_batches
from fullcount.wording import listed


def audit_computed(
    assignment: Assignment,
    declared: Tabular,
    batches: Iterable[pa.Table],
    not_null: tuple[str, ...] = (),
    watch: Callable[[pa.Table], None] | None = None,
) -> tuple[TableAudit, Result]:
    """Stage and check a computed table. Undeclared columns are kept, since the code chose them."""
    audit, first = TableAudit(assignment, declared, watch=watch, not_null=not_null), 1
    reading = Reading(timezone=assignment.zone.key)
    try:
        for batch in batches:
            raw = _plain(batch.rename_columns(as_declared(batch.column_names, declared)), declared)
            rows = typed_rows(raw, np.arange(first, first + raw.num_rows), "", declared.columns, reading)
            columns = dict(zip(raw.column_names, raw.columns, strict=True))
            columns.update(zip(rows.table.column_names, rows.table.columns, strict=True))
            audit.add(replace(rows, table=pa.table(columns)))
            first += raw.num_rows
    except BadInput as error:
        return audit, replace(audit.finish(), problems=(Problem(error.check, str(error)),))
    return audit, audit.finish()


def audit_again(
    assignment: Assignment,
    declared: Tabular,
    stored: Result,
    delivered: list[str] | None = None,
    watch: Callable[[pa.Table], None] | None = None,
) -> Result:
    """Return a stored result with the verdict of today's checks."""
    assert stored.artifact
    audit, first = TableAudit(assignment, declared, watch=watch), 1
    for table in read_batches(assignment.store.path(stored.artifact.name)):
        audit.add(Rows(table, table.select(delivered or table.column_names), np.arange(first, first + table.num_rows)))
        first += table.num_rows
    found = audit.finish()
    audit.discard()
    return replace(stored, problems=found.problems, failing_rows=found.failing_rows)


def _plain(table: pa.Table, declared: Tabular) -> pa.Table:
    """Give each kind of value one Arrow type, so that equal results are stored as equal bytes."""
    if twice := [
        name
        for name, count in Counter(map(str.lower, table.column_names)).items()
        if count > 1 and name != PARTITION_COLUMN
    ]:
        raise BadInput(f"The result has two columns named {listed(twice)}. Rename or drop one.")
    columns = {
        name: column for name, column in zip(table.column_names, table.columns, strict=True) if name != PARTITION_COLUMN
    }
    if lacking := [name for name, column in declared.columns.items() if column.required and name not in columns]:
        raise BadInput(f"The result lacks {listed(lacking)}. It has {listed(list(columns), 12)}.")
    if not columns:
        raise BadInput("The result has no columns.")
    return pa.table({name: _plain_column(name, column, name in declared.columns) for name, column in columns.items()})


def _plain_column(name: str, column: pa.ChunkedArray, is_declared: bool) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain_column(name, column.cast(kind.value_type), is_declared)
    if pa.types.is_duration(kind) or pa.types.is_interval(kind):  # Parquet would keep a bare count of some unit
        raise BadInput(
            f"Column {name} is a length of time, which cannot be stored with its unit. "
            f"Make it a number: epoch({name}) in SQL, or .dt.total_seconds() in pandas."
        )
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return column.cast(pa.string())
    if pa.types.is_timestamp(kind) and kind.tz:
        return column.cast(pa.timestamp("ns" if kind.unit == "ns" else "us", "UTC"))
    if kind == pa.decimal128(38, 0):  # DuckDB's type for a sum of integers
        try:
            return column.cast(pa.int64())
        except pa.ArrowInvalid:
            if not is_declared:
                message = f"Column {name} has an integer beyond 64 bits. Declare it as a decimal, or cast it to text."
                raise BadInput(message) from None
    return column
