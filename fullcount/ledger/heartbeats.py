"""Signs of life of the daemon and the watchdog."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection, select

from fullcount.ledger.database import Ledger, upsert
from fullcount.ledger.tables import heartbeats

DAEMON, WATCHDOG = "daemon", "watchdog"


@dataclass(frozen=True)
class Heartbeat:
    name: str
    seen_at: float | None = None
    started_at: float | None = None
    stuck_since: float | None = None
    url: str | None = None


def heartbeat_of(ledger: Ledger, name: str) -> Heartbeat:
    with ledger.reading() as connection:
        return _read(connection, name)


def note_heartbeat(ledger: Ledger, name: str, **changes: Any) -> None:
    with ledger.writing() as connection:
        upsert(connection, heartbeats, [asdict(replace(_read(connection, name), **changes))])


def _read(connection: Connection, name: str) -> Heartbeat:
    row = connection.execute(select(heartbeats).where(heartbeats.c.name == name)).mappings().first()
    return Heartbeat(**row) if row else Heartbeat(name)
