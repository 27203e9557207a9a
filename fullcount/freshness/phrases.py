"""Lateness in words."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from fullcount.freshness.schedule import Debt
from fullcount.wording import label, listed


def local_time(moment: datetime | float, zone: ZoneInfo) -> str:
    aware = moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, zone)
    return f"{aware.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def overdue_since(debts: Sequence[Debt], zone: ZoneInfo) -> str:
    first, due = debts[0], local_time(debts[0].due, zone)
    if not first.partition:
        return f"A new version of {first.asset} was due at {due}."
    which = label(first.asset, listed([debt.partition for debt in debts]))
    return f"{which} was due at {due}." if len(debts) == 1 else f"{which} are overdue, the first since {due}."


def readers_have(newest: str | None) -> str:
    if newest is None:
        return "Readers get nothing yet."
    return f"Readers get data up to {newest}." if newest else "Readers get the last good version."
