"""Connections and transactions."""

import importlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Executable, Table, create_engine, event, make_url

from fullcount.disk import locked
from fullcount.ledger.postgres import postgres_engine
from fullcount.ledger.versioning import bring_up_to_date, is_up_to_date

_BUSY_SECONDS = 120
_WRITE_LOCK = 0x66756C6C  # any number that all writers agree on


class Ledger:
    def __init__(self, url: str | URL) -> None:
        self._is_sqlite = make_url(url).get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(url) if self._is_sqlite else postgres_engine(url)
        self._bring_up_to_date()

    @classmethod
    def at(cls, file: Path) -> "Ledger":
        return cls(URL.create("sqlite", database=str(file)))

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Yield a connection on which each statement sees one committed state."""
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Yield a transaction that excludes all other writers, so what it reads stays true until it ends."""
        with self.engine.begin() as connection:
            lock = "BEGIN IMMEDIATE" if self._is_sqlite else f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
            connection.exec_driver_sql(lock)
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    def _bring_up_to_date(self) -> None:
        with self.reading() as connection:
            if is_up_to_date(connection):
                return
        # SQLite does not wait for other connections when it changes its journal mode; it fails.
        with locked(Path(f"{self.engine.url.database}.lock")) if self._is_sqlite else nullcontext():
            if self._is_sqlite:
                with self.reading() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.writing() as connection:
                bring_up_to_date(connection)


@lru_cache(maxsize=4)
def _sqlite_engine(url: str | URL) -> Engine:
    """An engine keeps its compiled statements, which a task that opens the ledger would otherwise compile again."""
    # Without an isolation level the driver leaves BEGIN to us.
    engine = create_engine(url, connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None})
    event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA synchronous=FULL"))
    return engine


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows, each in place of the one with its primary key."""
    if rows:
        connection.execute(_upsert_into(table, connection.dialect.name), rows)


@cache
def _upsert_into(table: Table, dialect: str) -> Executable:
    statement = importlib.import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    changes = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    replacing: Executable = statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
    return replacing
