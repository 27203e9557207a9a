"""Runs: when each began, how it ended, and what it built and reused."""

import json
import socket
import time
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import ColumnElement, select

from fullcount.ledger import tables
from fullcount.ledger.database import Ledger, upsert

Counts = dict[str, dict[str, int]]  # by asset: built, reused, held and failed


class Ending(StrEnum):
    FINISHED = "finished"
    INTERRUPTED = "interrupted"
    CRASHED = "crashed"


@dataclass(frozen=True)
class Run:
    id: str
    trigger: str
    host: str
    started_at: float
    renewed_at: float | None
    finished_at: float | None
    ending: str | None
    counts: Counts


def begin_run(ledger: Ledger, run_id: str, trigger: str) -> None:
    row = {"id": run_id, "trigger": trigger, "host": socket.gethostname(), "started_at": time.time()}
    with ledger.writing() as connection:
        upsert(connection, tables.runs, [row])


def renew_lease(ledger: Ledger, run_id: str) -> None:
    # Not under the write lock, so that a queue of writers does not make a live run look dead.
    with ledger.engine.begin() as connection:
        connection.execute(tables.runs.update().where(tables.runs.c.id == run_id).values(renewed_at=time.time()))


def end_run(ledger: Ledger, run_id: str, ending: Ending, counts: Counts) -> None:
    columns = tables.runs.c
    update = tables.runs.update().where(columns.id == run_id, columns.finished_at.is_(None))
    with ledger.writing() as connection:
        connection.execute(update.values(finished_at=time.time(), ending=ending.value, counts=json.dumps(counts)))


def runs_where(ledger: Ledger, *conditions: ColumnElement[bool]) -> list[Run]:
    """Return the matching runs, oldest first."""
    query = select(tables.runs).where(*conditions).order_by(tables.runs.c.started_at)
    with ledger.reading() as connection:
        rows = connection.execute(query).mappings()
        return [Run(**{**row, "counts": json.loads(row["counts"] or "{}")}) for row in rows]


def open_runs(ledger: Ledger) -> list[Run]:
    return runs_where(ledger, tables.runs.c.finished_at.is_(None))
