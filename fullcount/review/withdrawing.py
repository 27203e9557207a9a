"""Skip, retract and restore a partition. Each takes effect in the ledger at once, without a run."""

import os
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial

from sqlalchemy import or_, select

from fullcount.errors import UsageError
from fullcount.ledger import tables
from fullcount.ledger.attempts import attempts_by_id, attempts_where, heads_of, record
from fullcount.ledger.decisions import Decision, decide
from fullcount.outlets import refresh_outlets
from fullcount.project.graph import Kind
from fullcount.records import Attempt, Head, Pin, Status
from fullcount.site import Site
from fullcount.withdrawal import FILES, RESTORE, RETRACT, SERVED, SKIP, note_of, withdrawals
from fullcount.wording import label

Partitions = dict[str, set[str]]  # by asset
_Choice = Callable[[dict[str, Head]], Sequence[str]]


def skip(site: Site, asset: str, partition: str, reason: str, delivered: Sequence[str]) -> None:
    """Record that a partition will never come. `delivered` are the digests of the files that it has now."""
    head = heads_of(site.ledger, asset).get(partition)
    if head and head.served_id:
        raise UsageError(f"{label(asset, partition)} is published. To withdraw it, use `fullcount retract`.")
    details = {FILES: list(delivered), SERVED: 0} if site.project.assets[asset].kind is Kind.FEED else {}
    _withdraw(site, decide(site.ledger, Decision(SKIP, asset, partition, reason=reason, details=details)))


def retract(site: Site, asset: str, partition: str, reason: str) -> Partitions:
    """Withdraw a published partition, and return what was built from it and has been withdrawn with it."""
    head = heads_of(site.ledger, asset).get(partition)
    if not (head and head.served_id):
        earlier = withdrawals(site.ledger, asset).get(partition)
        if earlier and earlier.decisions[-1].kind == RETRACT:  # this finishes one that was interrupted
            return _withdraw(site, earlier.decisions[-1])
        raise UsageError(f"{label(asset, partition)} is not published. If it will never be, use `fullcount skip`.")
    served = attempts_by_id(site.ledger, [head.served_id])[head.served_id]
    assert served.result.artifact
    details = {FILES: [source.digest for source in served.sources], SERVED: served.id} if served.sources else {}
    decision = Decision(RETRACT, asset, partition, served.result.artifact.digest, reason, details=details)
    return _withdraw(site, decide(site.ledger, decision))


def restore(site: Site, asset: str, partition: str, reason: str) -> None:
    """Await the partition again. Publishing it is left to a run, so that it passes today's checks."""
    if partition not in withdrawals(site.ledger, asset):
        raise UsageError(f"{label(asset, partition)} is neither skipped nor retracted, so there is nothing to undo.")
    decision = decide(site.ledger, Decision(RESTORE, asset, partition, reason=reason))

    def if_absent(heads: dict[str, Head]) -> list[str]:
        return [partition] if partition in heads and heads[partition].status == Status.ABSENT else []

    _mark(site, decision, asset, Status.WAITING, note_of(decision), if_absent)


def _withdraw(site: Site, decision: Decision) -> Partitions:
    """Go down the graph in order: `record` refuses what is built on an absent input, so no run can get behind us."""
    origin = decision.asset
    withdrawn = {
        origin: _mark(site, decision, origin, Status.ABSENT, note_of(decision), lambda _: [decision.partition])
    }
    note = f"Withdrawn, because it was built from {label(origin, decision.partition)}. {note_of(decision)}"
    for attempt in attempts_where(site.ledger, tables.attempts.c.run_id == _run_id(decision)):
        withdrawn.setdefault(attempt.asset, set()).add(attempt.partition)  # before an interruption
    for name in site.project.with_downstream([origin]):
        inputs = {parent: withdrawn[parent] for parent in site.project.assets[name].parents if parent in withdrawn}
        if inputs and (
            keys := _mark(site, decision, name, Status.ABSENT, note, partial(_built_from, site, name, inputs))
        ):
            withdrawn.setdefault(name, set()).update(keys)
    refresh_outlets(site)
    return {name: keys for name, keys in withdrawn.items() if name != origin}


def _run_id(decision: Decision) -> str:
    return f"{decision.kind}-{decision.id}"


def _mark(site: Site, decision: Decision, asset: str, status: Status, note: str, choose: _Choice) -> set[str]:
    """Record a status for the chosen partitions, and choose again among those that a run has moved meanwhile."""
    marked: set[str] = set()
    while True:
        heads, now = heads_of(site.ledger, asset), datetime.now(UTC)
        entries = [
            (Attempt(asset, key, _run_id(decision), status, now, note=note), heads.get(key))
            for key in choose(heads)
            if key not in marked
        ]
        recorded = record(site.ledger, entries, site.store.holds)
        marked.update(attempt.partition for attempt in recorded if attempt)
        if all(recorded):
            return marked


def _built_from(site: Site, asset: str, inputs: Partitions, _: dict[str, Head]) -> list[str]:
    """Return the partitions whose served version was computed from one of the inputs."""
    attempts, served = tables.attempts.c, select(tables.heads.c.served_id).where(tables.heads.c.asset == asset)
    # Decoding is the cost, so the database first sifts out the records that name no such key.
    starts = {os.path.commonprefix(list(keys)) for keys in inputs.values()}  # noqa: RUF071 - keys are no paths
    may_name_one = or_(*(attempts.record.contains(f'"{start}') for start in starts))
    return [
        attempt.partition
        for attempt in attempts_where(site.ledger, attempts.id.in_(served), may_name_one)
        if any(pin.partition in inputs.get(pin.asset, ()) for pin in _computed_from(attempt))
    ]


def _computed_from(attempt: Attempt) -> list[Pin]:
    """Leave out the inputs that were only checked, as a model's evaluation data is before it trains."""
    return [pin for pinned in attempt.inputs if f"input {pinned.name}" in attempt.key_parts for pin in pinned.pins]
