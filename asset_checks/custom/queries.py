"""Evaluate one of the user's checks on a connection that has its tables."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

import duckdb
import pyarrow as pa

from fullcount.errors import FullcountError
from fullcount.project.checks import ROWS, OwnCheck, no_total
from fullcount.records import PARTITION_COLUMN, FailingRow
from fullcount.store.sql import identifier
from fullcount.wording import counted, quoted

_SAMPLE, _LONGEST_ROW = 10, 300
_FLOAT_NOISE = Decimal("1e-12")  # floats that are added in another order differ by about this share


class Failure(NamedTuple):
    message: str
    rows: tuple[FailingRow, ...] = ()


def returned_rows(batches: Iterable[pa.Table]) -> Failure | None:
    count, sample = 0, list[dict[str, object]]()
    for batch in batches:
        count += batch.num_rows
        sample += batch.slice(0, _SAMPLE - len(sample)).to_pylist()
    if not count:
        return None
    shown = [
        ", ".join(f"{name}={value}" for name, value in row.items() if name != PARTITION_COLUMN)[:_LONGEST_ROW]
        for row in sample
    ]
    rows = (
        FailingRow(f"row {number} of the query", "", text, "fails the check") for number, text in enumerate(shown, 1)
    )
    return Failure(f"its query returns {counted(count, 'row')}, such as {quoted(shown[0], 120)}", tuple(rows))


def unknown_references(cursor: duckdb.DuckDBPyConnection, check: OwnCheck, own: str, other: str) -> Failure | None:
    """An empty value refers to nothing, as in SQL. Columns of different types are compared as text."""
    types = _types(cursor, own, check.column), _types(cursor, other, check.other_columns)
    ours, matches = [f"a.{identifier(name)}" for name in check.column], []
    for column, theirs, *kinds in zip(ours, check.other_columns, *types, strict=True):
        as_text = "::VARCHAR" if kinds.count("VARCHAR") == 1 else ""
        matches.append(f"{column}{as_text} = b.{identifier(theirs)}{as_text}")
    are_filled = " AND ".join(f"{column} IS NOT NULL" for column in ours)
    found = cursor.sql(
        f"SELECT concat_ws(', ', {', '.join(ours)}) AS value, count(*), sum(count(*)) OVER (), count(*) OVER () "
        f"FROM {identifier(own)} a ANTI JOIN {identifier(other)} b ON {' AND '.join(matches)} "
        f"WHERE {are_filled} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_SAMPLE}"
    ).fetchall()
    if not found:
        return None
    columns, cause = ", ".join(check.column), f"is not among {', '.join(check.references)}"
    rows = tuple(FailingRow(counted(count, "row"), columns, value[:_LONGEST_ROW], cause) for value, count, *_ in found)
    value, _, in_all, distinct = found[0]
    others = f", nor {'is' if distinct == 2 else 'are'} {counted(distinct - 1, 'other value')}" if distinct > 1 else ""
    return Failure(f"{columns} {quoted(value)} {cause}{others} ({counted(in_all, 'row')})", rows)


def unequal_totals(cursor: duckdb.DuckDBPyConnection, check: OwnCheck, own: str, other: str) -> Failure | None:
    (ours, is_float), (theirs, is_theirs_float) = (
        _total(cursor, own, check.own_columns[0]),
        _total(cursor, other, check.other_columns[0]),
    )
    if ours.is_finite() and theirs.is_finite():
        amount = Decimal(check.tolerance.removesuffix("%"))
        allowed = abs(theirs) * amount / 100 if check.tolerance.endswith("%") else amount
        if abs(ours - theirs) <= allowed + (abs(theirs) * _FLOAT_NOISE if is_float or is_theirs_float else 0):
            return None
    figures = f"the total of {check.total} is {_figure(ours)}, and that of {check.equals} is {_figure(theirs)}"
    is_exact = not Decimal(check.tolerance.removesuffix("%"))
    return Failure(figures if is_exact else f"{figures}. They may differ by {check.tolerance} at most")


def _total(cursor: duckdb.DuckDBPyConnection, table: str, column: str) -> tuple[Decimal, bool]:
    relation, total = cursor.sql(f"FROM {identifier(table)}"), "count(*)"
    if column != ROWS or ROWS in map(str.lower, relation.columns):
        (kind,) = _types(cursor, table, [column])
        if objection := no_total(table, column, kind):
            raise FullcountError(objection)
        total = f"{'fsum' if kind == 'DOUBLE' else 'sum'}({identifier(column)})"
    value = relation.aggregate(total).fetchall()[0][0]
    # The last digits of a float are noise.
    return Decimal(f"{value:.15g}" if isinstance(value, float) else value or 0), isinstance(value, float)


def _types(cursor: duckdb.DuckDBPyConnection, table: str, columns: Sequence[str]) -> list[str]:
    relation = cursor.sql(f"FROM {identifier(table)}")
    types = dict(zip(map(str.lower, relation.columns), map(str, relation.types), strict=True))
    for column in (column for column in columns if column.lower() not in types):
        raise FullcountError(f"{table} has no column `{column}`.")
    return [types[column.lower()] for column in columns]


def _figure(number: Decimal) -> str:
    return f"{number.normalize():,f}"
