"""A snapshot of PostgreSQL through ADBC, which reads binary COPY straight into Arrow."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from sqlalchemy import URL, FromClause, Numeric, Select, Text, cast, false, func, literal, select
from sqlalchemy.dialects.postgresql.base import PGDialect

from fullcount.errors import TransientError
from fullcount.outside.databases import libpq_address, title_of
from fullcount.project.columns import Column
from fullcount.sources.fetching.snapshot import Expression, Snapshot, no_rows_of

_DIALECT = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
_TIMES = {"date", "timestamp with time zone", "timestamp without time zone"}
# Any other type goes as the text that the server writes for it. The driver would give money in cents, for one.
_EXACT = {"smallint", "integer", "bigint", "double precision", "boolean", "text", "character varying", *_TIMES}
_BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL extra_float_digits = 1; SET LOCAL DateStyle = ISO"


class _Postgres(Snapshot):
    def __init__(self, connection: Any, url: URL) -> None:
        self._adbc, self._url = connection, url

    def labels(self, source: FromClause) -> list[str]:
        with self._cursor(no_rows_of(source)) as cursor:
            return list(cursor.fetch_arrow_table().column_names)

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
        with self._cursor(query) as cursor:
            return list(cursor.fetchall())

    def tables(self, query: Select[Any], declared: Mapping[str, Column]) -> Iterator[pa.Table]:
        with self._cursor(query) as cursor:
            for batch in cursor.fetch_record_batch():
                yield pa.Table.from_arrays(batch.columns, list(declared))

    def is_undated(self, column: Expression) -> Expression:
        return column.is_(None) | ~func.isfinite(column)

    @contextmanager
    def _cursor(self, query: Select[*tuple[Any, ...]]) -> Iterator[Any]:
        """COPY takes no parameters. SQLAlchemy spells the only values, which are the bounds of periods."""
        try:
            with self._adbc.cursor() as cursor:
                cursor.execute(str(query.compile(dialect=_DIALECT, compile_kwargs={"literal_binds": True})))
                yield cursor
        except OSError as error:
            if error.errno:  # of our own disk
                raise
            raise TransientError(f"{title_of(self._url)}: {' '.join(str(error).split())}") from None


@contextmanager
def postgres_snapshot(url: URL) -> Iterator[Snapshot]:
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(libpq_address(url), autocommit=True) as connection:
        with connection.cursor() as cursor:
            cursor.executescript(_BEGIN)
        yield _Postgres(connection, url)
