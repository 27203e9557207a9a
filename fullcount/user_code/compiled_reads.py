"""Have pyarrow, DuckDB and Polars tell which files they open. Python's own audit hooks do not hear of those."""

import json
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from os import PathLike, fsdecode
from types import ModuleType
from typing import Any

import duckdb
import wrapt

Tell = Callable[[str], None]
_logging: list[
    tuple[duckdb.DuckDBPyConnection, Callable[[], object]]
] = []  # each with the user's cursor, while that lives


def tell_of_compiled_reads(tell: Tell, is_watched: Callable[[], bool]) -> None:
    def telling(function: Callable[..., Any], _: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        given = arguments[0] if arguments else keywords.get("source")
        for path in (given if isinstance(given, list | tuple) else [given]) if is_watched() else ():
            if isinstance(path, str | PathLike):
                tell(fsdecode(path))
        return function(*arguments, **keywords)

    def in_polars(polars: ModuleType) -> None:
        for name in (name for name in dir(polars) if name.startswith(("read_", "scan_")) and "database" not in name):
            wrapt.wrap_function_wrapper(polars, name, telling)

    # Each path that pyarrow is given passes through this one function. Modules yet to come copy it from `util`.
    for name, module in list(sys.modules.items()):
        if name.startswith("pyarrow") and "_stringify_path" in vars(module):
            wrapt.wrap_function_wrapper(module, "_stringify_path", telling)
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
