"""Which partitions stand published, read as bare keys so that a hundred thousand take little time."""

from sqlalchemy import ColumnElement, and_, exists, func, not_, or_, select

from fullcount.ledger import tables
from fullcount.ledger.attempts import attempts_by_id
from fullcount.ledger.database import Ledger
from fullcount.ledger.decisions import ACCEPT
from fullcount.records import Attempt, Status

_heads = tables.heads.c
# What `pinning.usable` says of one head.
_IS_USABLE = and_(
    _heads.served_id.is_not(None), not_(and_(_heads.status == Status.HELD, _heads.content == _heads.served_content))
)
_IS_ACCEPTED = exists().where(
    tables.decisions.c.asset == _heads.asset,
    tables.decisions.c.kind == ACCEPT,
    tables.decisions.c.partition == _heads.partition,
    tables.decisions.c.subject == _heads.served_content,
)


def settled_keys(ledger: Ledger, asset: str, needs_rows: bool) -> set[str]:
    """Return the partitions that are owed no more: published and checked, or absent for good."""
    counts = and_(_IS_USABLE, or_(_heads.served_rows > 0, _IS_ACCEPTED)) if needs_rows else _IS_USABLE
    return _keys(ledger, asset, or_(counts, _heads.status == Status.ABSENT))


def absent_keys(ledger: Ledger, asset: str) -> set[str]:
    return _keys(ledger, asset, _heads.status == Status.ABSENT)


def has_heads(ledger: Ledger, asset: str) -> bool:
    with ledger.reading() as connection:
        return bool(connection.scalar(select(exists().where(_heads.asset == asset))))


def newest_served(ledger: Ledger, asset: str) -> tuple[str, str] | None:
    """Return the last partition that readers get, and its artifact."""
    query = select(_heads.partition, _heads.served_artifact).where(_heads.asset == asset, _heads.served_id.is_not(None))
    with ledger.reading() as connection:
        row = connection.execute(query.order_by(_heads.partition.desc()).limit(1)).first()
    return (row[0], row[1]) if row else None


def newest_arrivals(ledger: Ledger, asset: str, most: int) -> dict[str, float | None]:
    """Return the last partitions that have come or been given up, each with when it was first served as it is."""
    query = select(_heads.partition, _heads.served_at).where(_heads.asset == asset, _heads.status != Status.WAITING)
    with ledger.reading() as connection:
        return dict(connection.execute(query.order_by(_heads.partition.desc()).limit(most)).all())


def last_loaded_at(ledger: Ledger, asset: str) -> float:
    with ledger.reading() as connection:
        return connection.scalar(select(func.max(_heads.served_at)).where(_heads.asset == asset)) or 0.0


def version_of(ledger: Ledger, asset: str, artifact: str) -> tuple[Attempt, float]:
    """Return the last attempt that published an unpartitioned asset's artifact, and since when it was served."""
    columns = tables.attempts.c
    published = (columns.asset == asset, columns.partition == "", columns.status == Status.PUBLISHED)
    with ledger.reading() as connection:
        last = connection.scalar(select(func.max(columns.id)).where(*published, columns.artifact == artifact)) or 0
        other = select(func.max(columns.id)).where(*published, columns.artifact != artifact, columns.id < last)
        after = columns.id > (connection.scalar(other) or 0)
        since = connection.scalar(select(func.min(columns.recorded_at)).where(*published, after))
    return attempts_by_id(ledger, [last])[last], since or 0.0


def _keys(ledger: Ledger, asset: str, condition: ColumnElement[bool]) -> set[str]:
    query = select(func.aggregate_strings(_heads.partition, ","), func.count()).where(_heads.asset == asset, condition)
    with ledger.reading() as connection:
        joined, count = connection.execute(query).one()
    return set((joined or "").split(",")) if count else set()
