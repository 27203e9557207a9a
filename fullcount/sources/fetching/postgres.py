"""A snapshot of PostgreSQL, read as Arrow wherever that is exact."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from sqlalchemy import URL, FromClause, Numeric, Select, Text, cast, false, func, literal, select

from fullcount.outside.postgres import Transaction, transaction
from fullcount.project.columns import Column
from fullcount.sources.fetching.snapshot import Expression, Snapshot, no_rows_of

_TIMES = {"date", "timestamp with time zone", "timestamp without time zone"}
# Any other type goes as the text that the server writes for it. The driver would give money in cents, for one.
_EXACT = {"smallint", "integer", "bigint", "double precision", "boolean", "text", "character varying", *_TIMES}


class _Postgres(Snapshot):
    def __init__(self, begun: Transaction) -> None:
        self._transaction = begun

    def labels(self, source: FromClause) -> list[str]:
        return self._transaction.names(no_rows_of(source))

    def exact(self, query: Select[Any], cut_by: Expression | None) -> Select[Any]:
        no_rows, columns = query.limit(0).subquery(), list(query.selected_columns)
        types = (cast(func.pg_typeof(one), Text) for one in no_rows.c)
        (names,) = self.rows(select(*types).select_from(select(literal(1)).subquery().outerjoin(no_rows, false())))
        as_text = {at for at, name in enumerate(names) if name not in _EXACT}
        # The driver takes infinity for a date.
        if times := [at for at, name in enumerate(names) if name in _TIMES and columns[at] is not cut_by]:
            (are_finite,) = self.rows(
                query.with_only_columns(*(func.bool_and(func.isfinite(columns[at])) for at in times))
            )
            as_text |= {at for at, is_finite in zip(times, are_finite, strict=True) if is_finite is False}
        numbers = (cast(one, Numeric) if name == "money" else one for one, name in zip(columns, names, strict=True))
        return query.with_only_columns(*(cast(one, Text) if at in as_text else one for at, one in enumerate(numbers)))

    def rows(self, query: Select[*tuple[Any, ...]]) -> list[Sequence[Any]]:
        return self._transaction.rows(query)

    def tables(self, query: Select[Any], declared: Mapping[str, Column]) -> Iterator[pa.Table]:
        return self._transaction.tables(query, list(declared))

    def is_undated(self, column: Expression) -> Expression:
        return column.is_(None) | ~func.isfinite(column)


@contextmanager
def postgres_snapshot(url: URL) -> Iterator[Snapshot]:
    with transaction(url, "ISOLATION LEVEL REPEATABLE READ READ ONLY") as begun:
        yield _Postgres(begun)
