"""A table in any database of SQLAlchemy's. The column `_partition` marks the rows that are ours."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy.engine.interfaces import ReflectedColumn

from fullcount.destinations.targets.checksums import Unreadable, difference
from fullcount.destinations.targets.protocol import Rows, Target, refuse_nested, refuse_other_columns, require_exact
from fullcount.destinations.targets.sql_types import sql_type
from fullcount.digests import digest_of
from fullcount.errors import FullcountError
from fullcount.outside.checksums import checksum_of
from fullcount.outside.databases import engine_for, family_of, reaching, type_family
from fullcount.records import PARTITION_COLUMN
from fullcount.wording import listed

_ROWS_AT_ONCE = 10_000
_KEY_TYPE = sa.String(32)


class DatabaseTable(Target):
    def __init__(self, url: sa.URL, name: str, title: str) -> None:
        schema, _, self.name = name.rpartition(".")
        self.url, self.schema, self.title = url, schema or None, title
        self._engine: sa.Engine | None = None
        self.there: dict[str, ReflectedColumn] = {}  # as last seen, by their names in lower case

    def has(self, partition: str) -> bool:
        with self.connected() as connection:
            table = self.table()
            one = sa.select(sa.literal(1)).where(table.c[PARTITION_COLUMN] == partition).limit(1)
            return PARTITION_COLUMN in self._columns(connection) and connection.scalar(one) is not None

    def replace(self, partition: str, rows: Rows) -> None:
        refuse_nested(rows.schema, "a database")
        with self.connected() as connection:
            self._fit(connection, rows.schema)
            connection.commit()  # so that readers do not wait for the load behind a change of the table
            self._columns(connection)  # `load` goes by the columns as they are now
        self.load(partition, rows)

    def remove(self, partition: str) -> None:
        with self.connected() as connection:
            if PARTITION_COLUMN in self._columns(connection):
                self.delete(connection, partition)
                connection.commit()

    def difference(self, partition: str, rows: Rows) -> str | None:
        with self.connected() as connection:
            if not (there := self._columns(connection)):
                return "the table is gone" if rows.count else None
            if lacking := [name for name in (*rows.schema.names, PARTITION_COLUMN) if name.lower() not in there]:
                return f"it has no column {listed(lacking)}"
            return self.read_back(connection, partition, rows)

    def stamps(self, partitions: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
        with self.connected() as connection:
            if not self._columns(connection).keys() >= {PARTITION_COLUMN, *map(str.lower, columns)}:
                return {}
            *ours, key = self.table(pa.schema((name, pa.string()) for name in columns)).c
            if (checksum := checksum_of(family_of(self.url), ours)) is None:
                return {}
            query = sa.select(key, sa.func.count(), checksum).where(key.in_(partitions)).group_by(key)
            return {found: digest_of(list(map(str, sums)))[:32] for found, *sums in connection.execute(query)}

    # What a family of databases may do in its own way

    def set_up(self, connection: sa.Connection) -> None:
        pass

    def lock(self, connection: sa.Connection, subject: str) -> None:
        """Keep out other writers of a partition, or of the table's shape, at least until the transaction ends."""

    def create(self, connection: sa.Connection, table: sa.Table) -> None:
        table.create(connection)

    def load(self, partition: str, rows: Rows) -> None:
        """Replace a partition in one transaction, in a table that has all its columns."""
        table = self.table(rows.schema)
        with self.connected() as connection:
            self.delete(connection, partition)
            for batch in (part for whole in rows.batches() for part in whole.to_batches(_ROWS_AT_ONCE) if len(part)):
                keys = [column.key for column in table.c][:-1]
                values = [row | {PARTITION_COLUMN: partition} for row in batch.rename_columns(keys).to_pylist()]
                connection.execute(table.insert(), values)
            require_exact(self.title, self.read_back(connection, partition, rows))
            connection.commit()

    def read_back(self, connection: sa.Connection, partition: str, rows: Rows) -> str | None:
        *columns, key = self.table(rows.schema).c
        theirs = self.read(connection, sa.select(*columns).where(key == partition), rows.schema)
        return difference(rows.batches(), theirs, rows.schema.names)

    def read(self, connection: sa.Connection, query: sa.Select[Any], schema: pa.Schema) -> Iterator[pa.Table]:
        with connection.execute(query.execution_options(stream_results=True)) as result:
            try:
                while rows := result.fetchmany(_ROWS_AT_ONCE):
                    yield pa.table(list(map(_array, zip(*rows, strict=True), schema.types)), schema=schema)
            except (ValueError, TypeError, OverflowError):
                raise Unreadable("it has values of other types") from None

    @contextmanager
    def connected(self) -> Iterator[sa.Connection]:
        with reaching(self.url):
            self._engine = self._engine or engine_for(self.url)
            with self._engine.connect() as connection:
                self.set_up(connection)
                yield connection

    def delete(self, connection: sa.Connection, partition: str) -> None:
        table = self.table()
        self.lock(connection, f"partition {partition}")
        connection.execute(table.delete().where(table.c[PARTITION_COLUMN] == partition))

    def _fit(self, connection: sa.Connection, schema: pa.Schema) -> None:
        """Create the table, or add the columns that it lacks."""
        table = self.table(schema)
        if not self._lacking(connection, table):
            return
        self.lock(connection, "shape")
        lacking = self._lacking(connection, table)
        if not self._columns(connection):
            self.create(connection, table)
            return
        is_unmarked = any(column.name == PARTITION_COLUMN for column in lacking)
        if is_unmarked and connection.scalar(sa.select(sa.literal(1)).select_from(table).limit(1)):
            raise FullcountError(
                f"{self.title} has rows that fullcount did not write, so nothing was written. Empty it, or choose "
                f"another table. To keep those rows beside the exported ones, add the text column {PARTITION_COLUMN}."
            )
        for column in lacking:
            new = sa.Column(column.name, column.type)
            Operations(MigrationContext.configure(connection)).add_column(self.name, new, schema=self.schema)
        for index in table.indexes if is_unmarked else ():
            index.create(connection)

    def _lacking(self, connection: sa.Connection, table: sa.Table) -> list[sa.Column[Any]]:
        """A narrower type of the same family is fine for as long as the values come back as they went."""
        there = {name: type_family(column["type"]) for name, column in self._columns(connection).items()}
        ours = {column.name.lower(): type_family(column.type) for column in table.c}
        way_out = "Alter the table to agree; or drop it, and run the export with --force."
        refuse_other_columns(self.title, there, ours, way_out)
        return [column for column in table.c if column.name.lower() not in there]

    def _columns(self, connection: sa.Connection) -> dict[str, Any]:
        """Return them by their names in lower case; none if there is no such table."""
        try:
            found = sa.inspect(connection).get_columns(self.name, self.schema)
        except sa.exc.NoSuchTableError:
            found = []
        self.there = {column["name"].lower(): column for column in found}
        return self.there

    def table(self, fields: Any = ()) -> sa.Table:
        """A key of its own keeps a column's name, which may hold a % or a bracket, out of the parameters."""
        spelled = {name: column["name"] for name, column in self.there.items()}
        columns = (
            sa.Column(spelled.get(field.name.lower(), field.name), sql_type(field.type), key=f"c{at}")
            for at, field in enumerate(fields)
        )
        marker = sa.Column(PARTITION_COLUMN, _KEY_TYPE)
        index = sa.Index(f"ix_{digest_of(self.name)[:12]}{PARTITION_COLUMN}", marker)
        return sa.Table(self.name, sa.MetaData(), *columns, marker, index, schema=self.schema)


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Arrow would cut a float to an integer without a word. A time without an offset was stored in UTC."""
    if pa.types.is_integer(kind):
        values = [int(v) if isinstance(v, float | Decimal) and v == int(v) else v for v in values]
        if any(isinstance(value, float | Decimal) for value in values):
            raise ValueError
    if pa.types.is_timestamp(kind) and kind.tz:
        values = [v.replace(tzinfo=UTC) if isinstance(v, datetime) and not v.tzinfo else v for v in values]
    return pa.array(values, kind)
