"""The ledger's engine on PostgreSQL."""

import time
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event

from fullcount.errors import UsageError

# Dagster's tables, some with the same names, are in the default schema. One named like the user would be that.
SCHEMA = "fullcount_ledger"
_RESTART_SECONDS = 30
# For each transaction, because PgBouncer refuses them at start-up and hands a session from client to client.
# The timeout keeps a writer that freezes from holding the write lock against everyone else.
_SETTINGS = f"SET LOCAL search_path = {SCHEMA}; SET LOCAL idle_in_transaction_session_timeout = '120s'"


def postgres_engine(url: str | URL) -> Engine:
    try:
        engine = create_engine(url, pool_pre_ping=True, connect_args={"connect_timeout": 10})
    except ImportError:
        raise UsageError('PostgreSQL is an extra. Install fullcount with it: pip install ".[postgres]"') from None
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(_SETTINGS))
    has_connected = False

    @event.listens_for(engine, "do_connect")
    def wait_out_a_restart(dialect: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        nonlocal has_connected
        deadline = time.monotonic() + (_RESTART_SECONDS if has_connected else 0)
        while True:
            try:
                connection = dialect.connect(*arguments, **keywords)
            except dialect.loaded_dbapi.OperationalError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.5)
            else:
                has_connected = True
                return connection

    return engine
