"""An attempt next to what was there before it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from sqlalchemy import Row, select

from fullcount.edges.branches import BRANCH
from fullcount.ledger import tables
from fullcount.ledger.attempts import attempts_by_id, in_chunks
from fullcount.monitoring.status import State, standings
from fullcount.partitions.timeline import Timeline
from fullcount.records import Attempt, FailingRow, Status, Work
from fullcount.site import Site
from orchestration_assets.engine.reuse import why_built
from orchestration_assets.explain.reach import Key
from orchestration_assets.kinds import kind_of


@dataclass(frozen=True, slots=True)
class Version:
    rows: int
    artifact: str
    published_at: datetime


@dataclass(frozen=True, slots=True)
class Change:
    asset: str
    partition: Key
    state: str  # an attempt's status, or missing
    reasons: list[str]
    run: str | None = None
    at: datetime | None = None
    work: str = Work.NONE
    why: str = ""  # which part of its key differs from the attempt before
    before: Version | None = None  # what readers got until then
    after: Version | None = None  # and what they got from then on
    state_now: str | None = None  # if there has been a later attempt
    retried: Sequence[str] = ()
    failing_rows: Sequence[FailingRow] = ()
    evidence: dict[str, Any] = field(default_factory=dict)

    @property
    def is_trouble(self) -> bool:
        return self.state not in (Status.PUBLISHED, Status.ABSENT)

    @property
    def effect_on_readers(self) -> str:
        if self.after is None:
            return "withdrawn" if self.before else "not published"
        if self.before is None:
            return "published"
        if self.state != Status.PUBLISHED:
            return "not replaced"
        return "published unchanged" if self.before.artifact == self.after.artifact else "replaced"


def changes_of(site: Site, asset: str, attempts: Sequence[Attempt]) -> list[Change]:
    """Describe some attempts of one asset, in the order of their partitions."""
    wanted = {attempt.id: attempt for attempt in attempts}
    rows = _history(site, asset, {attempt.partition for attempt in attempts})
    newest = {row.partition: row for row in rows}
    served: dict[str, Version | None] = {}
    last_keyed: dict[str, int] = {}
    steps = []
    for row in rows:
        before, at = served.get(row.partition), datetime.fromtimestamp(row.recorded_at, UTC)
        if row.status == Status.ABSENT:
            served[row.partition] = None
        elif row.status == Status.PUBLISHED and not (before and before.artifact == row.artifact):
            served[row.partition] = Version(row.rows_out, row.artifact, at)
        if row.id in wanted:
            steps.append((wanted[row.id], at, before, served.get(row.partition), last_keyed.get(row.partition)))
        last_keyed |= {row.partition: row.id} if row.key else {}
    earlier = attempts_by_id(site.ledger, {number for *_, number in steps if number})
    return [
        Change(
            asset,
            attempt.partition,
            attempt.status,
            [*(attempt.reasons or filter(None, [attempt.note])), *(warning.message for warning in attempt.warnings)],
            attempt.run_id,
            at,
            attempt.work,
            why_built(attempt, earlier[number]) if number and attempt.key not in ("", earlier[number].key) else "",
            before,
            after,
            newest[attempt.partition].status if newest[attempt.partition].id != attempt.id else None,
            attempt.retried,
            (*attempt.result.failing_rows, *chain(*attempt.result.own_failures.values())),
            _evidence(attempt) | kind_of(site.project.assets[asset]).evidence(attempt),
        )
        for attempt, at, before, after, number in steps
    ]


def never_attempted(site: Site, timeline: Timeline, asset: str, keys: Collection[str]) -> list[Change]:
    reasons = {standing.partition: standing.reasons for standing in standings(site, timeline, [asset])} if keys else {}
    return [Change(asset, key, State.MISSING, reasons.get(key, ["It is not due yet."])) for key in sorted(keys)]


def _history(site: Site, asset: str, partitions: set[str]) -> list[Row[Any]]:
    columns = tables.attempts.c
    query = select(*(column for column in columns if column.name != "record")).where(columns.asset == asset)
    query = query.order_by(columns.partition, columns.id)
    with site.ledger.reading() as connection:
        return [
            row
            for chunk in in_chunks(sorted(partitions))
            for row in connection.execute(query.where(columns.partition.in_(chunk)))
        ]


def _evidence(attempt: Attempt) -> dict[str, Any]:
    return {name: attempt.evidence[name] for name in (BRANCH, "waited_for") if name in attempt.evidence}
