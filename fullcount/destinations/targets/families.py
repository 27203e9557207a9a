"""What SQLite and MySQL need so that a partition is replaced in one step."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from fullcount.destinations.targets.database import DatabaseTable
from fullcount.destinations.targets.protocol import Rows
from fullcount.digests import digest_of
from fullcount.errors import FullcountError, TransientError
from fullcount.outside.databases import is_there

_PATIENCE_SECONDS = 600
_OPTIONS = {"engine": "InnoDB", "charset": "utf8mb4"}
_WITHOUT_TRANSACTIONS = ("myisam", "aria", "memory", "csv")


class SqliteTable(DatabaseTable):
    def set_up(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_PATIENCE_SECONDS * 1000}")

    def lock(self, connection: sa.Connection, subject: str) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def read(self, connection: sa.Connection, query: sa.Select[Any], schema: pa.Schema) -> Iterator[pa.Table]:
        """It keeps a decimal as a float, whose shortest spelling is the decimal if that has up to 15 digits."""
        columns = (
            sa.type_coerce(column, _Shortest()) if pa.types.is_decimal(kind) else column
            for column, kind in zip(query.selected_columns, schema.types, strict=True)
        )
        return super().read(connection, query.with_only_columns(*columns), schema)

    def has(self, partition: str) -> bool:
        return is_there(self.url) and super().has(partition)

    def replace(self, partition: str, rows: Rows) -> None:
        Path(self.url.database or "").parent.mkdir(parents=True, exist_ok=True)
        super().replace(partition, rows)

    def difference(self, partition: str, rows: Rows) -> str | None:
        return super().difference(partition, rows) if is_there(self.url) else "the database's file is gone"

    def stamps(self, partitions: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
        return {}


class _Shortest(sa.TypeDecorator[Decimal]):
    impl = sa.types.NullType
    cache_ok = True

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return Decimal(repr(value)) if isinstance(value, int | float) else value


class MySqlTable(DatabaseTable):
    def set_up(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("SET time_zone = '+00:00', net_write_timeout = 600")

    def lock(self, connection: sa.Connection, subject: str) -> None:
        """One for the whole table, until the connection closes. Loads side by side would deadlock on gaps."""
        name = digest_of([self.schema or self.url.database, self.name])[:48]
        if not connection.scalar(sa.select(sa.func.get_lock(name, _PATIENCE_SECONDS))):
            raise TransientError(f"Another load has held {self.title} for too long.")

    def create(self, connection: sa.Connection, table: sa.Table) -> None:
        table.dialect_kwargs.update({f"{connection.dialect.name}_{name}": value for name, value in _OPTIONS.items()})
        table.create(connection)

    def delete(self, connection: sa.Connection, partition: str) -> None:
        options = sa.inspect(connection).get_table_options(self.name, self.schema)
        if (engine := options.get(f"{connection.dialect.name}_engine", "").lower()) in _WITHOUT_TRANSACTIONS:
            raise FullcountError(f"{self.title} uses {engine}, where readers would see half a load. Use InnoDB.")
        super().delete(connection, partition)
