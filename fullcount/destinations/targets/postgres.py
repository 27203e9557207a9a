"""A table in PostgreSQL, written and read back by binary COPY."""

from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from fullcount.destinations.targets.checksums import difference
from fullcount.destinations.targets.database import DatabaseTable
from fullcount.destinations.targets.protocol import Rows, require_exact
from fullcount.digests import digest_of
from fullcount.outside.databases import reaching
from fullcount.outside.postgres import EXACT_TEXT, Transaction, transaction
from fullcount.records import PARTITION_COLUMN

_STAMP_SETTINGS = f"SET LOCAL TimeZone = 'UTC'; {EXACT_TEXT}"
# Binary COPY converts nothing, so a column is sent in the width that it has there. The first that fits counts.
_SENT_AS: dict[type[sa.types.TypeEngine[Any]], pa.DataType] = {
    sa.SmallInteger: pa.int16(),
    sa.BigInteger: pa.int64(),
    sa.Integer: pa.int32(),
    sa.REAL: pa.float32(),
    sa.Float: pa.float64(),
    sa.Time: pa.time64("us"),
}


class PostgresTable(DatabaseTable):
    def __init__(self, url: sa.URL, name: str, title: str) -> None:
        options = {"client_encoding": "utf8", **url.query}
        super().__init__(url.set(drivername="postgresql+psycopg2", query=options), name, title)

    def set_up(self, connection: sa.Connection) -> None:
        """Each transaction has its own settings, since a pooler may give it another session."""
        sa.event.listen(connection, "begin", lambda _: connection.connection.cursor().execute(_STAMP_SETTINGS))

    def lock(self, connection: sa.Connection, subject: str) -> None:
        connection.execute(self._lock_on(subject))

    def create(self, connection: sa.Connection, table: sa.Table) -> None:
        if self.schema and not sa.inspect(connection).has_schema(self.schema):
            connection.execute(sa.schema.CreateSchema(self.schema))
        table.create(connection)

    def load(self, partition: str, rows: Rows) -> None:
        table = self.table(rows.schema)
        with reaching(self.url), transaction(self.url) as begun:
            begun.run(self._lock_on(f"partition {partition}"))
            begun.run(table.delete().where(table.c[PARTITION_COLUMN] == partition))
            for batch in rows.batches():
                columns = [*map(self._fitted, table.c, batch.columns), pa.repeat(partition, batch.num_rows)]
                begun.append(self.schema, self.name, pa.table(columns, [column.name for column in table.c]))
            require_exact(self.title, self._difference(begun, partition, rows))
            begun.run("COMMIT")

    def read_back(self, connection: sa.Connection, partition: str, rows: Rows) -> str | None:
        connection.rollback()  # behind a pooler, it might hold the only session
        with transaction(self.url) as begun:
            return self._difference(begun, partition, rows)

    def _difference(self, begun: Transaction, partition: str, rows: Rows) -> str | None:
        *columns, key = self.table(rows.schema).c
        query = sa.select(*map(self._readable, columns)).where(key == partition)
        theirs = (batch.cast(rows.schema) for batch in begun.tables(query, rows.schema.names))
        return difference(rows.batches(), theirs, rows.schema.names)

    def _fitted(self, column: sa.Column[Any], values: pa.ChunkedArray) -> pa.ChunkedArray:
        """A value that does not fit is spoilt here, and so differs when it is read back."""
        there = self._type_there(column)
        if isinstance(there, sa.Numeric) and not isinstance(there, sa.Float):
            return values if pa.types.is_decimal(values.type) else values.cast(pa.decimal128(20))
        sent = next((sent for kind, sent in _SENT_AS.items() if isinstance(there, kind)), values.type)
        return values.cast(sent, safe=False)

    def _readable(self, column: sa.Column[Any]) -> sa.ColumnElement[Any]:
        there = self._type_there(column)
        if isinstance(there, sa.REAL):  # by its shortest spelling, 0.1 comes back as 0.1
            return sa.cast(sa.cast(column, sa.Text), sa.Double)
        if isinstance(there, sa.Date | sa.DateTime):  # the driver cannot read infinity
            return sa.case((~sa.func.isfinite(column), sa.literal_column("'0001-01-01'")), else_=column)
        return column if isinstance(there, sa.Integer | sa.Float | sa.Boolean | sa.Time) else sa.cast(column, sa.Text)

    def _type_there(self, column: sa.Column[Any]) -> sa.types.TypeEngine[Any]:
        return self.there[column.name.lower()]["type"]

    def _lock_on(self, subject: str) -> sa.Select[Any]:
        about = [self.schema] if subject == "shape" else [self.schema, self.name, subject]  # a schema is created too
        return sa.select(sa.func.pg_advisory_xact_lock(int(digest_of(about)[:15], 16)))
