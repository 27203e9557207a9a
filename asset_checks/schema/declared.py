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
from fullcount.sources.readers.rows import Fault, Numbers
from fullcount.wording import listed

IS_EMPTY = "is empty, which the column does not allow"
OUTSIDE = "is outside the partition"
_MOST_REMEMBERED = 2000


class DeclaredSchema:
    """The types are already exact, so pandera gets only the columns that have constraints."""

    def __init__(self, declared: Tabular, interval: Interval | None, zone: ZoneInfo, not_null: tuple[str, ...]) -> None:
        self._checks = {name: _not_null(name) for name in not_null}
        for name, column in declared.columns.items():
            within = interval if name == declared.date_column else None
            if check := _check_of(name, column, name in not_null, within, zone):
                self._checks[name] = check
        self._optional = {name for name, column in declared.columns.items() if not column.required}

    def faults(self, table: pa.Table, delivered: list[str]) -> list[Fault]:
        """Check a batch. An optional column that was not delivered has no values to fail."""
        return [
            fault
            for name, check in self._checks.items()
            if name in delivered or name not in self._optional
            for fault in check.faults(table[name])
        ]


class _ColumnCheck:
    """One column's pandera schema, and what has passed it.

    A call of pandera costs more than reading a small file. Every constraint goes by the value alone, so a batch
    is spared the call if all its values have passed before or, where only bounds apply, lie between two that have.
    """

    def __init__(self, name: str, checks: list[pandera.Check], nullable: bool, only_bounds: bool = True) -> None:
        self._name, self._nullable, self._has_checks, self._only_bounds = name, nullable, bool(checks), only_bounds
        self._schema = pandera.DataFrameSchema({name: pandera.Column(None, checks, nullable=nullable)})
        self._passed: set[Any] = set()

    def faults(self, values: pa.ChunkedArray) -> list[Fault]:
        has_nan = pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py()
        deciding = None if has_nan or (values.null_count and not self._nullable) else self._deciding(values)
        if deciding is not None and self._has_passed(deciding):
            return []
        table = pa.table({self._name: values})
        try:
            self._schema.validate(table, lazy=True)
        except SchemaErrors as errors:
            return [_locate(error, table) for error in errors.schema_errors]
        if deciding and len(self._passed) < _MOST_REMEMBERED:
            self._passed |= deciding
            self._passed = {min(self._passed), max(self._passed)} if self._only_bounds else self._passed
        return []

    def _deciding(self, values: pa.ChunkedArray) -> set[Any] | None:
        """Return the values on which the verdict depends, or None if they are too many to be worth remembering."""
        if not self._has_checks:
            return set()
        if self._only_bounds:
            return set(pc.min_max(values).as_py().values()) - {None}
        distinct = values.unique()
        return set(distinct.to_pylist()) - {None} if len(distinct) <= _MOST_REMEMBERED else None

    def _has_passed(self, deciding: set[Any]) -> bool:
        if self._only_bounds and deciding and self._passed:
            return bool(min(self._passed) <= min(deciding) and max(deciding) <= max(self._passed))
        return deciding <= self._passed


@lru_cache(maxsize=4096)
def _not_null(name: str) -> _ColumnCheck:
    return _ColumnCheck(name, [], nullable=False)


@lru_cache(maxsize=4096)
def _check_of(
    name: str, column: Column, not_null: bool, within: Interval | None, zone: ZoneInfo
) -> _ColumnCheck | None:
    checks = _constraints(column, zone) + ([_within(within, column, zone)] if within else [])
    nullable = column.nullable and not not_null
    if not checks and nullable:
        return None
    return _ColumnCheck(name, checks, nullable, only_bounds=column.values is None and column.pattern is None)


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


def _constraints(column: Column, zone: ZoneInfo) -> list[pandera.Check]:
    def typed(text: str) -> Any:
        value = column.typed(text)
        if isinstance(value, datetime):
            return (value if value.tzinfo else value.replace(tzinfo=zone)).astimezone(ZoneInfo("UTC"))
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
    return checks


def _within(interval: Interval, column: Column, zone: ZoneInfo) -> pandera.Check:
    if column.type is ColumnType.TIMESTAMP:
        return pandera.Check.in_range(interval.start, interval.end, include_max=False, error=OUTSIDE)
    last = interval.end - interval.end.resolution
    return pandera.Check.in_range(interval.start.astimezone(zone).date(), last.astimezone(zone).date(), error=OUTSIDE)
