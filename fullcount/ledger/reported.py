"""What Dagster is told of the ledger, and how far each instance has been told."""

from collections.abc import Collection, Iterable

from sqlalchemy import and_, exists, func, select

from fullcount.ledger import tables
from fullcount.ledger.database import Ledger, upsert
from fullcount.records import UNDECIDED, Attempt, Status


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


def skipped_keys(ledger: Ledger, asset: str) -> set[str]:
    """Return the partitions that are absent for good, and not because a person has taken their rows back."""
    heads, attempts, earlier = tables.heads.c, tables.attempts.c, tables.attempts.alias().c
    last_published = (
        select(func.max(earlier.id))
        .where(earlier.asset == heads.asset, earlier.partition == heads.partition, earlier.status == Status.PUBLISHED)
        .correlate(tables.heads)
        .scalar_subquery()
    )
    is_retracted = exists().where(
        attempts.asset == heads.asset,
        attempts.partition == heads.partition,
        attempts.id > last_published,
        attempts.run_id.startswith("retract-"),
    )
    is_absent = and_(heads.asset == asset, heads.status == Status.ABSENT, heads.content != UNDECIDED)
    with ledger.reading() as connection:
        return set(connection.scalars(select(heads.partition).where(is_absent, ~is_retracted)))


def newest_publications(ledger: Ledger, asset: str, count: int) -> list[tuple[str, float]]:
    """Return the last partitions that are served, each with the time since when."""
    heads = tables.heads.c
    query = select(heads.partition, heads.served_at).where(heads.asset == asset, heads.served_at.is_not(None))
    with ledger.reading() as connection:
        return [(key, at) for key, at in connection.execute(query.order_by(heads.partition.desc()).limit(count))]


def newest_ids(ledger: Ledger) -> dict[str, int]:
    """Return each asset's newest attempt."""
    heads = tables.heads.c
    query = select(heads.asset, func.max(heads.attempt_id)).group_by(heads.asset)
    with ledger.reading() as connection:
        return dict(connection.execute(query).all())


def assets_at_work(ledger: Ledger, run_ids: Collection[str]) -> set[str]:
    """Return the assets for which some runs have recorded anything, which they will tell Dagster of themselves."""
    query = select(tables.attempts.c.asset).where(tables.attempts.c.run_id.in_(run_ids)).distinct()
    with ledger.reading() as connection:
        return set(connection.scalars(query))
