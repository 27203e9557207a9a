"""The `schema` check of declared columns: pandera over each batch, and the rows that it failed."""

from datetime import datetime
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandera.pyarrow as pandera
import pyarrow as pa
import pyarrow.compute as pc
from pandera.errors import SchemaErrors

from fullcount.periods import Interval
from fullcount.project.columns import Column, ColumnType, Tabular
from fullcount.readers.rows import Fault, Numbers
from fullcount.wording import listed

IS_EMPTY = "is empty, which the column does not allow"


class DeclaredSchema:
    """The types are already exact, so pandera gets only the columns that have constraints."""

    def __init__(self, declared: Tabular, interval: Interval | None, zone: ZoneInfo, not_null: tuple[str, ...]) -> None:
        self._columns = {name: pandera.Column(None, required=False) for name in not_null}
        for name, column in declared.columns.items():
            checks = [*_constraints(column, zone.key)]
            if name == declared.date_column and interval:
                checks.append(_within(interval, column, zone))
            nullable = column.nullable and name not in not_null
            if checks or not nullable:
                self._columns[name] = pandera.Column(None, checks, nullable=nullable, required=False)
        self._optional = {name for name, column in declared.columns.items() if not column.required}
        self._schema = pandera.DataFrameSchema(self._columns)

    def faults(self, table: pa.Table, delivered: list[str]) -> list[Fault]:
        """Check a batch. An optional column that was not delivered has no values to fail."""
        names = [name for name in self._columns if name in delivered or name not in self._optional]
        if not names or not table.num_rows:
            return []
        try:
            self._schema.validate(table.select(names), lazy=True)
        except SchemaErrors as errors:
            return [_locate(error, table) for error in errors.schema_errors]
        return []


def _locate(error: Any, table: pa.Table) -> Fault:
    """On Arrow, pandera names the values that failed and not their rows. Each check goes by value alone."""
    name = error.schema.name
    if error.check == "not_nullable":
        return Fault(name, IS_EMPTY, rows_where(table[name].is_null(nan_is_null=True)))
    if not isinstance(error.failure_cases, pa.Table):
        raise error  # the check itself broke
    values = error.failure_cases.column(name if name in error.failure_cases.column_names else 0)
    return Fault(name, error.check.error, rows_where(pc.is_in(table[name], values.unique())))


def rows_where(mask: pa.ChunkedArray) -> Numbers:
    return np.flatnonzero(mask.fill_null(False).to_numpy(zero_copy_only=False))


@lru_cache(maxsize=4096)
def _constraints(column: Column, zone: str) -> tuple[pandera.Check, ...]:
    def typed(text: str) -> Any:
        value = column.typed(text)
        if isinstance(value, datetime):
            return (value if value.tzinfo else value.replace(tzinfo=ZoneInfo(zone))).astimezone(ZoneInfo("UTC"))
        return value

    checks = []
    if column.min is not None:
        checks.append(pandera.Check.ge(typed(column.min), error=f"is below the minimum of {column.min}"))
    if column.max is not None:
        checks.append(pandera.Check.le(typed(column.max), error=f"is above the maximum of {column.max}"))
    if column.values is not None:
        allowed = [typed(value) for value in column.values]
        checks.append(pandera.Check.isin(allowed, error=f"is not one of {listed(column.values, 8)}"))
    if column.pattern is not None:
        whole = f"^(?:{column.pattern})$"
        checks.append(pandera.Check.str_matches(whole, error=f"does not match {column.pattern}"))
    return tuple(checks)


def _within(interval: Interval, column: Column, zone: ZoneInfo) -> pandera.Check:
    cause = "is outside the partition"
    if column.type is ColumnType.TIMESTAMP:
        return pandera.Check.in_range(interval.start, interval.end, include_max=False, error=cause)
    last = interval.end - interval.end.resolution
    return pandera.Check.in_range(interval.start.astimezone(zone).date(), last.astimezone(zone).date(), error=cause)
