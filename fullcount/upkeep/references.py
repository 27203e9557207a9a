"""Which artifacts the ledger still has a use for."""

import re

from sqlalchemy import ColumnElement, func, or_, select

from fullcount.ledger import tables
from fullcount.ledger.database import Ledger
from fullcount.records import Status

ARTIFACT_NAME = re.compile(r"[0-9a-f]{64}\.\w+")
_QUOTED_NAME = re.compile(rf'"({ARTIFACT_NAME.pattern})"')


def standing(ledger: Ledger) -> set[str]:
    """Return what each partition's served attempt and newest attempt have made or pinned."""
    heads, number = tables.heads.c, tables.attempts.c.id
    return _named_by(ledger, or_(number.in_(select(heads.served_id)), number.in_(select(heads.attempt_id))))


def recorded_after(ledger: Ledger, attempt_id: int) -> set[str]:
    return _named_by(ledger, tables.attempts.c.id > attempt_id)


def in_use_since(ledger: Ledger, moment: float) -> set[str]:
    """Return the results that were served, or were their partition's newest, at any time since a moment."""
    columns = tables.attempts.c
    # A held or failed attempt ends no version's service, so the served ones are looked for apart.
    newest_then = select(func.max(columns.id)).where(columns.recorded_at <= moment)
    newest_then = newest_then.group_by(columns.asset, columns.partition)
    served_then = newest_then.where(columns.status.in_([Status.PUBLISHED, Status.ABSENT]))
    query = select(columns.artifact, columns.quarantine).where(
        or_(columns.recorded_at > moment, columns.id.in_(newest_then), columns.id.in_(served_then))
    )
    with ledger.reading() as connection:
        return {name for names in connection.execute(query) for name in names if name}


def quarantines(ledger: Ledger) -> set[str]:
    column = tables.attempts.c.quarantine
    with ledger.reading() as connection:
        return set(connection.scalars(select(column).where(column.is_not(None))))


def _named_by(ledger: Ledger, condition: ColumnElement[bool]) -> set[str]:
    """Searching the text finds a name in whichever field it is, and is quicker than decoding."""
    query = select(tables.attempts.c.record).where(condition).execution_options(yield_per=1000)
    found: set[str] = set()
    with ledger.reading() as connection:
        for record in connection.scalars(query):
            found.update(_QUOTED_NAME.findall(record))
    return found
