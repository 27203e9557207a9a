"""Evaluate one of the user's checks on a connection that has its tables."""

from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

import duckdb
import pyarrow as pa

from fullcount.project.checks import ROWS, OwnCheck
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
    types = [
        {row[0].lower(): row[1] for row in cursor.sql(f"DESCRIBE {identifier(name)}").fetchall()}
        for name in (own, other)
    ]
    ours, matches = [f"a.{identifier(name)}" for name in check.column], []
    for column, name, theirs in zip(ours, check.column, check.other_columns, strict=True):
        as_text = (
            "::VARCHAR" if [types[0].get(name.lower()), types[1].get(theirs.lower())].count("VARCHAR") == 1 else ""
        )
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
    return Failure(
        f"{columns} {quoted(value)} {cause} ({counted(in_all, 'row')} with {counted(distinct, 'such value')})", rows
    )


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
    return Failure(f"{figures}. They may differ by {check.tolerance}")


def _total(cursor: duckdb.DuckDBPyConnection, table: str, column: str) -> tuple[Decimal, bool]:
    relation = cursor.sql(f"FROM {identifier(table)}")
    kind = str(dict(zip(map(str.lower, relation.columns), relation.types, strict=True)).get(column.lower(), ""))
    total = (
        "count(*)" if column == ROWS and not kind else f"{'fsum' if kind == 'DOUBLE' else 'sum'}({identifier(column)})"
    )
    value = relation.aggregate(total).fetchall()[0][0]
    return Decimal(str(value or 0)), isinstance(value, float)


def _figure(number: Decimal) -> str:
    return f"{number.normalize():,f}"
