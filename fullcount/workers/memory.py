"""A worker's share of the machine's memory."""

import os

import duckdb

from fullcount.workers.brood import WORKERS_VARIABLE

_OF_DUCKDBS_DEFAULT = 0.625  # which is 80%, so this is half. Frames, Arrow and the run itself need the rest.
_UNITS = {"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}


def limit_to_share(connection: duckdb.DuckDBPyConnection) -> None:
    """Have a new connection spill to disk beyond this worker's share. DuckDB knows a container's limit."""
    (default,) = connection.execute("SELECT current_setting('memory_limit')").fetchall()[0]
    amount, unit = default.split()
    share = float(amount) * _UNITS[unit] * _OF_DUCKDBS_DEFAULT / int(os.environ.get(WORKERS_VARIABLE, 1))
    connection.execute(f"SET memory_limit = '{share:.0f} bytes'")
