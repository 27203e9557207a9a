"""How far each Dagster instance has been told of the ledger."""

from collections.abc import Iterable

from sqlalchemy import and_, select

from fullcount.ledger import tables
from fullcount.ledger.database import Ledger, upsert
from fullcount.records import Attempt


def mark_reported(ledger: Ledger, instance: str, attempts: Iterable[Attempt]) -> None:
    rows = [{"instance": instance, "asset": a.asset, "partition": a.partition, "attempt_id": a.id} for a in attempts]
    with ledger.writing() as connection:
        upsert(connection, tables.reported, rows)


def unreported(ledger: Ledger, instance: str) -> dict[str, set[str]]:
    """Return the partitions whose newest attempt the instance has not been told of, by asset."""
    heads, told = tables.heads.c, tables.reported.c
    is_told = and_(
        told.instance == instance,
        told.asset == heads.asset,
        told.partition == heads.partition,
        told.attempt_id == heads.attempt_id,
    )
    query = select(heads.asset, heads.partition).outerjoin(tables.reported, is_told).where(told.asset.is_(None))
    found: dict[str, set[str]] = {}
    with ledger.reading() as connection:
        for asset, partition in connection.execute(query):
            found.setdefault(asset, set()).add(partition)
    return found
