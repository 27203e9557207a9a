"""The successive contents of a feed without partitions."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from fullcount.ledger import tables
from fullcount.ledger.attempts import decode
from fullcount.ledger.database import Ledger
from fullcount.periods import UNPARTITIONED
from fullcount.records import Artifact, Status


class Edition(NamedTuple):
    since: float  # when it was first published
    first_id: int  # by this attempt
    artifact: Artifact  # as it was last read
    rows: int


def editions_of(ledger: Ledger, feed: str) -> list[Edition]:
    """Return them oldest first. A new declaration makes no new edition, and a retraction gives up all before it."""
    columns, content = tables.attempts.c, ""
    query = select(columns.recorded_at, columns.record).where(columns.asset == feed, columns.partition == UNPARTITIONED)
    query = query.where(columns.status.in_([Status.PUBLISHED, Status.ABSENT])).order_by(columns.id)
    with ledger.reading() as connection:
        recorded = [(at, decode(record)) for at, record in connection.execute(query)]
    editions: list[Edition] = []
    for at, attempt in recorded:
        result = attempt.result
        if attempt.status is Status.ABSENT or not result.artifact:
            editions.clear()
        elif editions and (result.content == content or result.artifact.identity == editions[-1].artifact.identity):
            editions[-1] = editions[-1]._replace(artifact=result.artifact, rows=result.rows_out)
        else:
            editions.append(Edition(at, attempt.id, result.artifact, result.rows_out))
        content = result.content
    return editions


def edition_at(editions: Sequence[Edition], moment: float) -> Edition:
    """The first stands for all the time before it."""
    return editions[max(bisect_left(editions, moment, key=lambda edition: edition.since) - 1, 0)]
