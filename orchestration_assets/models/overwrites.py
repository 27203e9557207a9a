"""Has a table without partitions changed the features of rows that are older than the change?"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from sqlalchemy import select

from fullcount.ledger import tables
from fullcount.ledger.attempts import attempts_by_id
from fullcount.ledger.database import Ledger
from fullcount.ledger.editions import Edition, editions_of
from fullcount.records import Status


def rewritten_by(
    ledger: Ledger, feed: str, table: str, ends: Mapping[str, float], features: Collection[str]
) -> tuple[str, Edition] | None:
    """Return a partition of `table` that has, or may have, and the change. `ends` says when each period ended.

    A partition may have the edition that it found when it was built in its turn, as it would in production.
    """
    if not (changes := editions_of(ledger, feed)[1:]) or not (builds := _builds(ledger, table)):
        return None
    begun = min(each[0][0] for each in builds.values())
    for key in sorted(ends.keys() & builds.keys()):
        later = [change for change in changes if change.since > ends[key]]
        if later and later[0].first_id < begun:  # the table is younger than the change, so it never knew better
            return key, later[0]
        if change := next((change for change in later if change.first_id > builds[key][0][0]), None):
            before, now = [build for build in builds[key] if build[0] < change.first_id][-1], builds[key][-1]
            if before[1] != now[1] and not _have_equal(ledger, features, before[0], now[0]):
                return key, change
    return None


def _builds(ledger: Ledger, table: str) -> dict[str, list[tuple[int, str]]]:
    """Return each partition's published attempts, with their artifacts."""
    columns, builds = tables.attempts.c, defaultdict(list)
    query = select(columns.partition, columns.id, columns.artifact).order_by(columns.id)
    with ledger.reading() as connection:
        for row in connection.execute(query.where(columns.asset == table, columns.status == Status.PUBLISHED)):
            builds[row.partition].append((row.id, row.artifact))
    return builds


def _have_equal(ledger: Ledger, features: Collection[str], *ids: int) -> bool:
    one, other = (attempt.result.artifact for attempt in attempts_by_id(ledger, ids).values())
    assert one and other
    old, new = (dict(zip(each.columns, each.column_digests, strict=False)) for each in (one, other))
    is_equal = all(old.get(column) == digest for column, digest in new.items() if column[0] in features)
    return one.identity == other.identity or (bool(new) and is_equal)
