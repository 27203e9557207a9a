"""What people and rules have decided. Decisions are only ever added."""

import getpass
import json
import os
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from sqlalchemy import Connection, select

from fullcount.ledger import tables
from fullcount.ledger.database import Ledger

ACCEPT = "accept"


def current_user() -> str:
    """Return the name of the operating system's account, which is all that an author's name rests on."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under a user id that has no name
        return f"uid {os.getuid()}"


@dataclass(frozen=True)
class Decision:
    kind: str
    asset: str
    partition: str = ""
    subject: str = ""  # the digest of exactly what was decided on
    reason: str = ""
    author: str = field(default_factory=current_user)
    details: dict[str, Any] = field(default_factory=dict)
    decided_at: float = field(default_factory=time.time)
    id: int = 0


def decide(ledger: Ledger, decision: Decision) -> Decision:
    with ledger.writing() as connection:
        return add_decision(connection, decision)


def add_decision(connection: Connection, decision: Decision) -> Decision:
    """Add a decision inside a transaction of the caller's."""
    row = asdict(decision) | {"details": json.dumps(decision.details)}
    del row["id"]
    number = connection.scalar(tables.decisions.insert().values(row).returning(tables.decisions.c.id))
    return replace(decision, id=number or 0)


def decisions_on(ledger: Ledger, asset: str, kinds: Iterable[str] = ()) -> list[Decision]:
    """Return an asset's decisions, oldest first: all, or those of some kinds."""
    columns, wanted = tables.decisions.c, list(kinds)
    query = select(tables.decisions).where(columns.asset == asset).order_by(columns.id)
    with ledger.reading() as connection:
        rows = connection.execute(query.where(columns.kind.in_(wanted)) if wanted else query).mappings()
        return [Decision(**{**row, "details": json.loads(row["details"])}) for row in rows]
