"""The ledger's engine on PostgreSQL."""

import time
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event

from fullcount.errors import UsageError

# Dagster's tables, some with the same names, are in the default schema. One named like the user would be that.
SCHEMA = "fullcount_ledger"
_RESTART_SECONDS = 30


def postgres_engine(url: str | URL) -> Engine:
    # A writer that freezes must not keep the write lock from everyone else.
    options = f"-c search_path={SCHEMA} -c idle_in_transaction_session_timeout=120s"
    try:
        engine = create_engine(url, pool_pre_ping=True, connect_args={"options": options, "connect_timeout": 10})
    except ImportError:
        raise UsageError('PostgreSQL is an extra. Install fullcount with it: pip install ".[postgres]"') from None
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
