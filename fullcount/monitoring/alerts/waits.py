"""Conditions that wait for a person: an approval, and any wait that has timed out."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlalchemy import func, select

from fullcount.edges.waits import WAIT, open_approvals
from fullcount.ledger import tables
from fullcount.ledger.attempts import attempts_by_id, heads_of
from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.monitoring.alerts.partitions import which
from fullcount.project.monitoring import Severity
from fullcount.records import Status
from fullcount.site import Site
from fullcount.wording import label

_MOST_NAMED = 3
_SKIPPED_IS_NEWS = 86400  # seconds for which a partition that its timeout has skipped is reported


class _Wait(NamedTuple):
    partition: str
    subject: str
    note: str
    is_overdue: bool
    people: tuple[str, ...]


def waits(site: Site, running: Collection[str], now: float) -> Iterator[Condition]:
    found = {name: list(_timed_out(site, name, now)) for name, a in site.project.assets.items() if a.spec.wait_for}
    resent = set()
    for approval in open_approvals(site, now):
        resent.update([approval.asset] if approval.is_resend else [])
        people = (*approval.approvers, *(approval.escalate_to if approval.is_escalated else ()))
        wait = _Wait(approval.partition, approval.subject, approval.note, approval.is_escalated, people)
        found.setdefault(approval.asset, []).append(wait)
    for name, group in found.items():
        if not group:
            continue
        overdue = [wait for wait in group if wait.is_overdue]
        named = which(name, [wait.partition for wait in overdue or group])
        asking = f"what was sent for {named} is outdated" if name in resent else f"approval is due for {named}"
        yield Condition(
            kind=Trouble.WAITING,
            asset=name,
            severity=Severity.ERROR if overdue else Severity.WARNING,
            title=f"escalated: the wait of {named} has timed out" if overdue else asking,
            lines=tuple(f"{label(name, wait.partition)}: {wait.note}" for wait in (overdue or group)[:_MOST_NAMED]),
            action="Nothing goes ahead by itself.",
            recovery=f"{name} is no longer waiting",
            items=tuple(f"{wait.partition} {wait.subject[:8]} {wait.is_overdue}" for wait in group),
            also_for=tuple(dict.fromkeys(person for wait in group for person in wait.people)),
            grew_at=None if overdue else _last_asked(site, name, running),
        )


def _last_asked(site: Site, name: str, running: Collection[str]) -> float | None:
    """Other runs do not count, or runs that overlap would put the message off for ever."""
    columns = tables.attempts.c
    asking = columns.asset == name, columns.status == Status.WAITING, columns.run_id.in_(running)
    with site.ledger.reading() as connection:
        return connection.scalar(select(func.max(columns.recorded_at)).where(*asking)) if running else None


def _timed_out(site: Site, name: str, now: float) -> Iterator[_Wait]:
    """Yield the waits for a file or a signal that are past their time."""
    heads = heads_of(site.ledger, name).values()
    ids = [head.attempt_id for head in heads if head.status in (Status.WAITING, Status.ABSENT)]
    for attempt in attempts_by_id(site.ledger, ids).values():
        wait = attempt.evidence.get(WAIT, {})
        if wait.get("due") is None or now < wait["due"] or wait["approvers"]:
            continue
        if attempt.status is Status.WAITING or now < wait["due"] + _SKIPPED_IS_NEWS:
            yield _Wait(attempt.partition, wait["subject"], attempt.note, True, tuple(wait["escalate_to"]))
