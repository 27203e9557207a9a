"""A table in PostgreSQL, written and read back by COPY."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from pyarrow import csv

from fullcount.destinations.targets.csv_text import read_csv
from fullcount.destinations.targets.database import DatabaseTable
from fullcount.destinations.targets.protocol import Rows
from fullcount.digests import digest_of

_LOCAL = "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 1"
_CHUNK = 1 << 20


class PostgresTable(DatabaseTable):
    def __init__(self, url: sa.URL, name: str, title: str, scratch: Path) -> None:
        options = {"client_encoding": "utf8", **url.query}
        super().__init__(url.set(drivername="postgresql+psycopg2", query=options), name, title, scratch)

    def set_up(self, connection: sa.Connection) -> None:
        """Each transaction has its own settings, since a pooler may give it another session."""
        sa.event.listen(connection, "begin", lambda _: self._cursor(connection).execute(_LOCAL))

    def lock(self, connection: sa.Connection, subject: str) -> None:
        about = [self.schema] if subject == "shape" else [self.schema, self.name, subject]  # a schema is created too
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(int(digest_of(about)[:15], 16))))

    def create(self, connection: sa.Connection, table: sa.Table) -> None:
        if self.schema and not sa.inspect(connection).has_schema(self.schema):
            connection.execute(sa.schema.CreateSchema(self.schema))
        table.create(connection)

    def insert(self, connection: sa.Connection, table: sa.Table, partition: str, rows: Rows) -> None:
        """Arrow quotes all text and no null, which is just how COPY tells them apart."""
        names = connection.dialect.identifier_preparer
        into = f"{names.format_table(table)} ({', '.join(names.quote(column.name) for column in table.c)})"
        statement = f"COPY {into} FROM STDIN (FORMAT csv)".replace("%%", "%")  # it takes no parameters
        for batch in rows.batches():
            text = io.BytesIO()
            marked = batch.append_column("", pa.repeat(partition, batch.num_rows))
            csv.write_csv(marked, text, csv.WriteOptions(include_header=False))
            text.seek(0)
            self._cursor(connection).copy_expert(statement, text, _CHUNK)

    def read(self, connection: sa.Connection, query: sa.Select[Any], schema: pa.Schema) -> Iterator[pa.Table]:
        # The column there may have a zone where ours has none, or the other way round.
        columns = (sa.cast(c, c.type) if isinstance(c.type, sa.DateTime) else c for c in query.selected_columns)
        cursor, compiled = self._cursor(connection), query.with_only_columns(*columns).compile(connection)
        statement = b"COPY (" + cursor.mogrify(str(compiled), compiled.params) + b") TO STDOUT (FORMAT csv)"
        with tempfile.NamedTemporaryFile(dir=self.scratch) as copy:
            cursor.copy_expert(statement, copy.file)
            copy.flush()
            yield from read_csv(Path(copy.name), schema, has_header=False)

    def _cursor(self, connection: sa.Connection) -> Any:
        return connection.connection.cursor()
