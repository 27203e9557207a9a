"""One transaction in PostgreSQL through ADBC, which moves Arrow as binary COPY."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from sqlalchemy import URL, ClauseElement
from sqlalchemy.dialects.postgresql.base import PGDialect

from fullcount.errors import TransientError
from fullcount.outside.databases import CONNECT_SECONDS, POSTGRES, title_of

_DIALECT = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
# Each transaction has its own settings, since a pooler may give it another session.
EXACT_TEXT = "SET LOCAL extra_float_digits = 1; SET LOCAL DateStyle = ISO"


class Transaction:
    def __init__(self, connection: Any, url: URL) -> None:
        self._connection, self._url = connection, url

    def run(self, statement: ClauseElement | str) -> None:
        with self._cursor() as cursor:
            cursor.executescript(_spelled(statement))

    def rows(self, query: ClauseElement) -> list[Sequence[Any]]:
        with self._cursor() as cursor:
            cursor.execute(_spelled(query))
            return list(cursor.fetchall())

    def names(self, query: ClauseElement) -> list[str]:
        with self._cursor() as cursor:
            cursor.execute(_spelled(query))
            return list(cursor.fetch_arrow_table().column_names)

    def tables(self, query: ClauseElement, names: list[str]) -> Iterator[pa.Table]:
        with self._cursor() as cursor:
            cursor.execute(_spelled(query))
            for batch in cursor.fetch_record_batch():
                yield pa.Table.from_arrays(batch.columns, names)

    def append(self, schema: str | None, table: str, rows: pa.Table) -> None:
        """The columns must have the very types that the table has."""
        with self._cursor() as cursor:
            cursor.adbc_ingest(table, rows, "append", db_schema_name=schema)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        try:
            with self._connection.cursor() as cursor:
                yield cursor
        except OSError as error:
            if error.errno:  # of our own disk
                raise
            raise TransientError(f"{title_of(self._url)}: {' '.join(str(error).split())}") from None


@contextmanager
def transaction(url: URL, mode: str = "") -> Iterator[Transaction]:
    """Call it within `reaching`. Unless it is committed, it is undone."""
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(_libpq_address(url), autocommit=True) as connection:
        (begun := Transaction(connection, url)).run(f"BEGIN {mode}; {EXACT_TEXT}")
        yield begun


def _spelled(statement: ClauseElement | str) -> str:
    """COPY takes no parameters, so SQLAlchemy spells the values. They are our own: times, keys and numbers."""
    if isinstance(statement, str):
        return statement
    return str(statement.compile(dialect=_DIALECT, compile_kwargs={"literal_binds": True}))


def _libpq_address(url: URL) -> str:
    options = {"connect_timeout": str(CONNECT_SECONDS), "client_encoding": "utf8", **url.query}
    address = url.set(drivername=POSTGRES, query=options).render_as_string(hide_password=False)
    start, mark, query = address.partition("?")
    return start.replace(" ", "%20") + mark + query.replace("+", "%20")  # libpq does not take + for a space
