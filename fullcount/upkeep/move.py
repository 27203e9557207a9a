"""Move an embedded project's ledger and store to the shared ones, and prove the copy."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, func, select, text

from fullcount.errors import FullcountError, UsageError
from fullcount.ledger import tables
from fullcount.ledger.runs import open_runs
from fullcount.project.graph import Project
from fullcount.site import LEDGER_FILE, Site, embedded_site, shared_site
from fullcount.store import s3
from fullcount.store.s3_store import S3Store
from fullcount.workers.liveness import holds_its_lock

KEPT_AS = "ledger.before-move.db"
_BATCH = 2000


class Moved(NamedTuple):
    rows: int
    artifacts: int


def move(project: Project) -> Moved:
    """It can be run again after any failure. The embedded ledger is set aside last, and never deleted."""
    shared, file = project.settings.shared, project.state_folder / LEDGER_FILE
    if not shared:
        raise UsageError("Say where to move to first: add `shared`, with `ledger` and `store`, to the project file.")
    if not file.exists():
        raise UsageError("This project has no ledger of its own, so there is nothing to move.")
    source, target = embedded_site(project), shared_site(project, shared)
    # The write lock keeps out whatever was started before the project file was changed.
    with closing(source.ledger), closing(target.ledger):
        with source.ledger.writing() as old:
            if any(holds_its_lock(source, run) for run in open_runs(source.ledger)):
                raise FullcountError("A run is in progress. Wait for it, stop `fullcount dev`, and move then.")
            artifacts = _copy_store(source, target, old)
            with target.ledger.writing() as new:
                rows = sum(_copy_table(table, old, new) for table in tables.metadata.sorted_tables)
        with source.ledger.reading() as old:
            old.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")  # so that the one file is the whole ledger
    file.replace(file.with_name(KEPT_AS))
    return Moved(rows, artifacts)


def _copy_store(source: Site, target: Site, ledger: Connection) -> int:
    store = target.store
    assert isinstance(store, S3Store)
    names = {name for name, _, _ in source.store.contents() if not name.startswith(".") and source.store.verify(name)}
    served = set(ledger.scalars(select(tables.heads.c.served_artifact))) - {None}
    if lost := served - names:
        raise FullcountError(
            f"{len(lost):,} published artifacts are missing or damaged. Take `shared` out, run, and then move."
        )

    def copy(name: str) -> None:
        store.upload(name)
        if not store.verify(name):
            raise FullcountError(f"{store.url}{name} did not come back as it was sent. Nothing was moved.")

    with ThreadPoolExecutor(s3.THREADS) as threads:
        list(threads.map(copy, names))
    return len(names)


def _copy_table(table: Table, old: Connection, new: Connection) -> int:
    rows = old.scalar(select(func.count()).select_from(table)) or 0
    was_empty = new.execute(select(table).limit(1)).first() is None
    for batch in _batches(table, old) if was_empty else ():
        new.execute(table.insert(), [row._asdict() for row in batch])
    if _checksum(table, old) != _checksum(table, new):
        if was_empty:
            raise FullcountError(f"The copy of the ledger's table {table.name} differs. Nothing was moved.")
        raise FullcountError("The shared ledger already holds something else. Give each project its own database.")
    if (counter := table.autoincrement_column) is not None and rows:
        newest = new.scalar(select(func.max(counter)))
        values = {"table": table.name, "column": counter.name, "newest": newest}
        new.execute(text("SELECT setval(pg_get_serial_sequence(:table, :column), :newest)"), values)
    return rows


def _batches(table: Table, connection: Connection) -> Iterator[Any]:
    return connection.execute(select(table).execution_options(yield_per=_BATCH)).partitions()


def _checksum(table: Table, connection: Connection) -> int:
    """A sum, because the two databases sort text differently."""
    rows = (repr(tuple(row)).encode() for batch in _batches(table, connection) for row in batch)
    return sum(int.from_bytes(hashlib.sha256(row).digest()) for row in rows)
