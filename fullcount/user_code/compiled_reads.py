"""Have pyarrow, DuckDB, Polars and SQLite tell which files they open. Python's own audit hooks do not hear of those."""

import json
import re
import sqlite3
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from os import PathLike, fsdecode
from types import ModuleType
from typing import Any

import duckdb
import pyarrow.fs
import wrapt

Tell = Callable[[str], None]
# Each with the user's cursor, while that lives.
_logging: list[tuple[duckdb.DuckDBPyConnection, Callable[[], object]]] = []
_FILE_IN_SQL = re.compile(r"\b(?:read_\w+\s*\(|attach\s+(?:database\s+)?)\s*'([^']+)'", re.IGNORECASE)


def tell_of_compiled_reads(tell: Tell, is_watched: Callable[[], bool]) -> None:
    def telling(function: Callable[..., Any], _: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        given = arguments[0] if arguments else keywords.get("source")
        for path in (given if isinstance(given, list | tuple) else [given]) if is_watched() else ():
            if isinstance(path, str | PathLike):
                tell(fsdecode(path))
        return function(*arguments, **keywords)

    def tell_of_sql(query: str) -> None:
        for path in _FILE_IN_SQL.findall(query) if is_watched() else ():
            tell(path)

    def querying(function: Callable[..., Any], _: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        tell_of_sql(arguments[0] if arguments else keywords.get("query", ""))
        return function(*arguments, **keywords)

    def traced(connect: Callable[..., Any], _: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        connection = connect(*arguments, **keywords)
        if is_watched():
            connection.set_trace_callback(tell_of_sql)  # it gets each statement with its parameters filled in
        return connection

    def disk(make: Callable[..., Any], _: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return (heard_disk if is_watched() else make)(*arguments, **keywords)

    def in_polars(polars: ModuleType) -> None:
        wrapt.wrap_function_wrapper(polars.SQLContext, "execute", querying)
        for name in (name for name in dir(polars) if name.startswith(("read_", "scan_")) and "database" not in name):
            wrapt.wrap_function_wrapper(polars, name, telling)

    # Each path that pyarrow is given passes through this one function. Modules yet to come copy it from `util`.
    for name, module in list(sys.modules.items()):
        if name.startswith("pyarrow") and "_stringify_path" in vars(module):
            wrapt.wrap_function_wrapper(module, "_stringify_path", telling)
    # A compiled class cannot be changed, so a task gets a subclass.
    plain = pyarrow.fs.LocalFileSystem
    heard_disk = type(plain.__name__, (plain,), {})
    for name in ("open_input_file", "open_input_stream"):
        wrapt.wrap_function_wrapper(heard_disk, name, telling)
    wrapt.wrap_function_wrapper(pyarrow.fs, "LocalFileSystem", disk)
    for module in (sqlite3, sqlite3.dbapi2):
        wrapt.wrap_function_wrapper(module, "connect", traced)
    wrapt.register_post_import_hook(in_polars, "polars")
    wrapt.wrap_function_wrapper(duckdb, "connect", partial(_connect, tell, is_watched))
    _log(duckdb.default_connection(), duckdb.default_connection)


def duckdb_queries(tell: Tell) -> list[str]:
    """Tell of the files that the user's connections have opened since the last call, and return their queries."""
    queries = []
    for connection, _ in _logging:
        with suppress(duckdb.ConnectionException), connection.cursor() as cursor:
            for kind, message in cursor.execute("SELECT type, message FROM duckdb_logs").fetchall():
                if kind == "QueryLog":
                    queries.append(message)
                elif (entry := json.loads(message)).get("op") == "OPEN":
                    tell(entry["path"])
            cursor.execute("CALL truncate_duckdb_logs()")
    _logging[:] = [each for each in _logging if each[1]() is not None]
    return queries


def _connect(
    tell: Tell,
    is_watched: Callable[[], bool],
    connect: Callable[..., Any],
    _: Any,
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
) -> Any:
    if not is_watched():
        return connect(*arguments, **keywords)
    if (
        not (database := fsdecode(arguments[0] if arguments else keywords.get("database", ""))).startswith(":")
        and database
    ):
        tell(database)
        return connect(*arguments, **keywords)
    # The user gets a cursor, so that the log outlasts their `close`.
    cursor = (connection := connect(*arguments, **keywords)).cursor()
    _log(connection, weakref.ref(cursor))
    return cursor


def _log(connection: duckdb.DuckDBPyConnection, in_use: Callable[[], object]) -> None:
    connection.execute("CALL enable_logging(['FileSystem', 'QueryLog'], storage = 'memory')")
    _logging.append((connection, in_use))
