"""One consistent, read-only view of a database, through any SQLAlchemy driver."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import Any

import pyarrow as pa
from sqlalchemy import URL, ColumnElement, Connection, CursorResult, FromClause, Select, func, literal_column, select

from fullcount.errors import FullcountError
from fullcount.outside.databases import MYSQL, SQLITE, engine_for, family_of, is_there, title_of
from fullcount.project.columns import Column
from fullcount.sources.fetching.objects import column_of

_ROWS_AT_ONCE = 20_000
_MYSQL_TIMESTAMP = 7  # the type that holds an instant, and is shown in the session's zone
Expression = ColumnElement[Any]


def no_rows_of(source: FromClause) -> Select[Any]:
    return select(literal_column("*")).select_from(source).limit(0)


class Snapshot:
    keeps_times_as_text = False

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def labels(self, source: FromClause) -> list[str]:
        with self._connection.execute(no_rows_of(source)) as result:
            return list(result.keys())

    def exact(self, query: Select[Any], cut_by: Expression | None) -> Select[Any]:
        """Return the query with its columns in a form that the driver hands over unchanged."""
        return query

    def rows(self, query: Select[*tuple[Any, ...]]) -> list[Sequence[Any]]:
        with self._connection.execute(query) as result:
            return list(zip(*self._columns(self._in_utc(result), result.fetchall()), strict=True))

    def tables(self, query: Select[Any], declared: Mapping[str, Column]) -> Iterator[pa.Table]:
        with self._connection.execution_options(stream_results=True).execute(query) as result:
            in_utc = self._in_utc(result)
            while rows := result.fetchmany(_ROWS_AT_ONCE):
                arrays = map(column_of, self._columns(in_utc, rows), declared.values())
                yield pa.table(dict(zip(declared, arrays, strict=True)))

    def is_undated(self, column: Expression) -> Expression:
        return column.is_(None)

    def _in_utc(self, result: CursorResult[Any]) -> set[int]:
        """Return the positions of the columns whose times are in UTC, though they do not say so."""
        return set()

    def _columns(self, in_utc: set[int], rows: Sequence[Any]) -> Iterator[Sequence[Any]]:
        for at, values in enumerate(zip(*rows, strict=True)):
            yield [v.replace(tzinfo=UTC) if isinstance(v, datetime) else v for v in values] if at in in_utc else values


class _Sqlite(Snapshot):
    keeps_times_as_text = True

    def is_undated(self, column: Expression) -> Expression:
        return func.date(column).is_(None) | ~column.like("____-__-__%")


class _MySql(Snapshot):
    def is_undated(self, column: Expression) -> Expression:
        return column.is_(None) | (column < date(1, 1, 1))  # its zero date

    def _in_utc(self, result: CursorResult[Any]) -> set[int]:
        return {at for at, column in enumerate(result.cursor.description or ()) if column[1] == _MYSQL_TIMESTAMP}


def require_database(url: URL) -> None:
    if not is_there(url):
        raise FullcountError(f"{title_of(url)} does not exist.")


@contextmanager
def snapshot_of(url: URL) -> Iterator[Snapshot]:
    """Other databases keep their own level of isolation. There, a write during the read can only make counts differ."""
    family = family_of(url)
    require_database(url)
    kind, statements = {
        SQLITE: (_Sqlite, ["PRAGMA query_only = ON", "BEGIN"]),
        MYSQL: (
            _MySql,
            [
                "SET time_zone = '+00:00', net_write_timeout = 600",
                "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
            ],
        ),
    }.get(family, (Snapshot, []))
    with engine_for(url).connect() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)
        yield kind(connection)
