"""Which artifacts the ledger still has a use for."""

import re
from datetime import UTC, datetime
from functools import cache, partial
from itertools import takewhile

from sqlalchemy import ColumnElement, func, or_, select

from fullcount.ledger import tables
from fullcount.ledger.attempts import in_chunks, newest_first
from fullcount.ledger.database import Ledger
from fullcount.ledger.editions import editions_of
from fullcount.ledger.withdrawals import withdrawals
from fullcount.periods import Cadence, Calendar
from fullcount.project.graph import Project
from fullcount.records import Status
from fullcount.sources.parts import remembered

ARTIFACT_NAME = re.compile(r"[0-9a-f]{64}\.\w+")
_QUOTED_NAME = re.compile(rf'"({ARTIFACT_NAME.pattern})"')


def standing(ledger: Ledger) -> set[str]:
    """Return what each partition's served attempt and newest attempt have made or pinned."""
    heads, number = tables.heads.c, tables.attempts.c.id
    return _named_by(ledger, or_(number.in_(select(heads.served_id)), number.in_(select(heads.attempt_id))))


def irreplaceable(ledger: Ledger) -> set[str]:
    """Return the last rows that were read for each partition that is not published. Their files may be gone."""
    heads = tables.heads.c
    with ledger.reading() as connection:
        unpublished = connection.execute(
            select(heads.asset, heads.partition).where(heads.status != Status.PUBLISHED)
        ).all()
    given_up, ids = cache(partial(withdrawals, ledger)), set[int]()
    for asset, partition in unpublished:
        withdrawal = given_up(asset).get(partition)
        read = takewhile(
            lambda attempt: attempt.sources,
            newest_first(ledger, asset, partition, withdrawal.since if withdrawal else 0),
        )
        ids.update(attempt.id for attempt in remembered(read) if attempt)
    return {name for chunk in in_chunks(ids) for name in _named_by(ledger, tables.attempts.c.id.in_(chunk))}


def past_editions(ledger: Ledger, project: Project) -> set[str]:
    """Return what an input with `as_of` may yet pin: the first edition, and the last of each hour or day."""
    names = set()
    for asset in project.assets.values():
        calendar = Calendar(Cadence.HOUR if asset.cadence is Cadence.HOUR else Cadence.DAY, project.zone)
        for editions in (editions_of(ledger, item.asset) for item in asset.inputs if item.as_of):
            last = {calendar.period_at(datetime.fromtimestamp(each.since, UTC)): each for each in editions}
            names |= {edition.artifact.name for edition in (*editions[:1], *last.values())}
    return names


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
