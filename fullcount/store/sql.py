"""DuckDB in memory, over artifacts. No database file is shared, so no lock is."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import duckdb

from fullcount.project.columns import Column, ColumnType
from fullcount.records import PARTITION_COLUMN, Pin
from fullcount.store.local import Store

# Nothing is downloaded, and no table name is looked up among Python's variables.
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "python_enable_replacements": False}
_SQL_TYPES = {
    ColumnType.TEXT: "VARCHAR",
    ColumnType.INTEGER: "BIGINT",
    ColumnType.FLOAT: "DOUBLE",
    ColumnType.DECIMAL: "DECIMAL(38,{scale})",
    ColumnType.BOOLEAN: "BOOLEAN",
    ColumnType.DATE: "DATE",
    ColumnType.TIMESTAMP: "TIMESTAMP WITH TIME ZONE",
}


def sql_type(column: Column) -> str:
    return _SQL_TYPES[column.type].format(scale=column.scale)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def connect(zone: str = "UTC", **settings: Any) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config=OFFLINE | settings)
    connection.execute(f"SET GLOBAL TimeZone = {literal(zone)}; SET enable_progress_bar = false")
    return connection


@cache
def shared_connection(zone: str = "UTC", **settings: Any) -> duckdb.DuckDBPyConnection:
    """Return a connection that lasts as long as the process. A new one takes longer than a small query."""
    return connect(zone, **settings)


def parquet_scan(paths: Iterable[str], options: str = "") -> str:
    # DuckDB expands wildcards in paths, and would take a folder named `a=b` for a column.
    escaped = (literal(path.replace("[", "[[]").replace("*", "[*]").replace("?", "[?]")) for path in paths)
    return f"read_parquet([{', '.join(escaped)}], hive_partitioning = false{options and f', {options}'})"


def select_pins(store: Store, pins: Iterable[Pin], declared: Mapping[str, Column] | None = None) -> str:
    """Return a query for the rows of some partitions. A column that only some of them have is null in the rest."""
    by_layout: dict[str, list[str]] = {}
    for pin in pins:
        by_layout.setdefault(pin.layout, []).append(pin.artifact)
    selects = [f"SELECT * FROM {parquet_scan(store.paths(names))}" for names in by_layout.values()]
    if declared or not selects:
        # An untyped null gives way to the type that was stored.
        nulls = [
            f"NULL{'' if selects else '::' + sql_type(column)} AS {identifier(name)}"
            for name, column in (declared or {}).items()
        ]
        selects.append(f"SELECT {', '.join([*nulls, f'NULL::VARCHAR AS {PARTITION_COLUMN}'])} WHERE false")
    return " UNION ALL BY NAME ".join(selects)
