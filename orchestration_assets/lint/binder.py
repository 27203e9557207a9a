"""Find the columns that a query will have, by binding it against empty tables."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import duckdb
import pyarrow as pa

from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.project.columns import Column
from fullcount.project.dataset import Computed
from fullcount.records import PARTITION_COLUMN
from fullcount.store.local import Store
from fullcount.store.sql import connect, identifier, select_pins
from fullcount.user_code.sql_guard import parameters_in, refuse_hidden_reads
from orchestration_assets.lint.shapes import Shape, Unbound
from orchestration_assets.tasks.parameters import parameters_of
from orchestration_assets.tasks.sql_step import run_query

_PIVOT = re.compile(r"\bpivot(_wider)?\b", re.IGNORECASE)  # its columns are named after values
_ALL_COLUMNS = re.compile(r"(?<!\()\*|(^|\(|\))\s*from\b|\bcolumns\s*\(", re.IGNORECASE)  # may match too much
_ECHO = re.compile(r"\s*LINE (\d+):.*", re.DOTALL)


class Binder:
    """Asks DuckDB what a query would return. It executes none, and can open no file."""

    def __init__(self, zone: str) -> None:
        self._connection = connect(zone, threads=1)
        self._connection.execute("SET enable_external_access = false")

    def declared(self, columns: Mapping[str, Column]) -> dict[str, str]:
        query = select_pins(Store(Path()), [], columns)
        return _types(self._connection.execute(f"DESCRIBE {query}").fetchall())

    def of_schema(self, schema: pa.Schema) -> Shape:
        table = self._connection.from_arrow(schema.empty_table())
        return Shape(_types(zip(table.columns, table.types, strict=True)), is_complete=True)

    def bind(self, assignment: Assignment, spec: Computed, tables: dict[str, Shape], query: str, origin: str) -> Shape:
        """Raise Unbound, or FullcountError for what a run would refuse whatever the columns are."""
        try:
            refuse_hidden_reads(query, spec.uses, origin)
        except duckdb.Error as error:
            raise FullcountError(_placed(error, origin)) from None
        with self._connection.cursor() as cursor:
            for name, shape in tables.items():
                columns = (shape.types | {PARTITION_COLUMN: "VARCHAR"}).items()
                nulls = ", ".join(f"NULL::{kind} AS {identifier(column)}" for column, kind in columns)
                cursor.execute(f"CREATE TEMP TABLE {identifier(name)} AS SELECT {nulls} LIMIT 0")
            if _PIVOT.search(query):
                return Shape()
            known, question = parameters_of(assignment, spec), f"DESCRIBE {query}"
            values = {name: known[name] for name in parameters_in(query) if name in known}
            try:
                types = _types(cursor.execute(question, values).fetchall())
            except duckdb.BinderException as error:
                raise Unbound(_placed(error, origin)) from None
            except duckdb.Error as error:
                list(run_query(cursor, assignment, spec, question, origin))  # fails as a run would, with its advice
                raise FullcountError(_placed(error, origin)) from None
        return Shape(types, all(shape.is_complete for shape in tables.values()) or not _ALL_COLUMNS.search(query))


def _types(described: Iterable[tuple[object, ...]]) -> dict[str, str]:
    # DuckDB describes a column of bare nulls with a type that cannot be written back.
    found = {str(name): "INTEGER" if str(kind) == '"NULL"' else str(kind) for name, kind, *_ in described}
    return {name: kind for name, kind in found.items() if name != PARTITION_COLUMN}


def _placed(error: duckdb.Error, origin: str) -> str:
    """DuckDB ends a message with the line that it is about. Keep only that line's number."""
    echo = _ECHO.search(str(error))
    return f"{origin}{f' line {echo[1]}' if echo else ''}: {' '.join(_ECHO.sub('', str(error)).split())}"
