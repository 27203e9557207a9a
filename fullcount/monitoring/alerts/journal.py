"""Alerts in the ledger."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import Connection, func, select

from fullcount.ledger.database import Ledger, upsert
from fullcount.ledger.tables import alerts
from fullcount.monitoring.alerts.condition import Alert, Condition, Trouble
from fullcount.project.monitoring import Severity


def revision_of(connection: Connection) -> int:
    """Return a number that grows with each change to any alert."""
    return int(connection.scalar(select(func.sum(alerts.c.revision))) or 0)


def open_alerts(ledger: Ledger) -> list[Alert]:
    query = select(alerts).where(alerts.c.resolved_at.is_(None)).order_by(alerts.c.opened_at, alerts.c.id)
    with ledger.reading() as connection:
        rows = connection.execute(query).mappings()
        return [Alert(**{**r, "condition": _condition(r["condition"]), "told": json.loads(r["told"])}) for r in rows]


def save_alerts(connection: Connection, changed: Sequence[Alert]) -> None:
    rows = [
        vars(alert)
        | {"condition": json.dumps(asdict(alert.condition)), "told": json.dumps(alert.told)}
        | {"revision": alert.revision + 1}
        for alert in changed
    ]
    upsert(connection, alerts, rows)


def _condition(text: str) -> Condition:
    values = json.loads(text)
    values |= {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
    return Condition(**values | {"kind": Trouble(values["kind"]), "severity": Severity(values["severity"])})
