"""Work that need not be done twice. Losing any of it costs only time."""

from collections.abc import Iterable

from sqlalchemy import select

from fullcount.ledger import tables
from fullcount.ledger.attempts import decode, encode, in_chunks
from fullcount.ledger.database import Ledger, upsert
from fullcount.records import Attempt, Source


def known_digests(ledger: Ledger, asset: str) -> dict[tuple[str, str], str]:
    """Return the digests of a feed's files, by path and stamp."""
    columns = tables.file_digests.c
    query = select(columns.path, columns.stamp, columns.digest).where(columns.asset == asset)
    with ledger.reading() as connection:
        return {(path, stamp): digest for path, stamp, digest in connection.execute(query).all()}


def remember_digests(ledger: Ledger, asset: str, sources: Iterable[Source]) -> None:
    if rows := [{"asset": asset, "path": s.path, "stamp": s.stamp, "digest": s.digest} for s in sources if s.stamp]:
        with ledger.writing() as connection:
            upsert(connection, tables.file_digests, rows)


def scans_of(ledger: Ledger, asset: str, partitions: Iterable[str]) -> dict[str, Attempt]:
    columns = tables.scans.c
    query = select(columns.partition, columns.record).where(columns.asset == asset)
    with ledger.reading() as connection:
        return {
            partition: decode(record)
            for chunk in in_chunks(partitions)
            for partition, record in connection.execute(query.where(columns.partition.in_(chunk)))
        }


def remember_scans(ledger: Ledger, scans: Iterable[Attempt]) -> None:
    if rows := [{"asset": scan.asset, "partition": scan.partition, "record": encode(scan)} for scan in scans]:
        with ledger.writing() as connection:
            upsert(connection, tables.scans, rows)
