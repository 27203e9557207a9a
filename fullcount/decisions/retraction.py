"""Skip, retract and restore a partition. Each takes effect in the ledger at once, without a run."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial

from fullcount.errors import UsageError
from fullcount.ledger.attempts import attempts_by_id, head_of, heads_of, newest_first, record
from fullcount.ledger.decisions import Decision, decide
from fullcount.ledger.withdrawals import FILES, RESTORE, RETRACT, SERVED, SKIP, note_of, withdrawals
from fullcount.partitions.lineage import Descendants
from fullcount.project.asset import Asset
from fullcount.records import UNDECIDED, Attempt, Head, Result, Status
from fullcount.site import Site
from fullcount.wording import label

Partitions = dict[str, set[str]]  # by asset
_Choice = Callable[[dict[str, Head]], Sequence[str]]


class NotPublished(UsageError):
    pass


def skip(site: Site, asset: str, partition: str, reason: str, delivered: Sequence[str]) -> None:
    """Record that a partition will never come. `delivered` are the digests of the files that it has now."""
    head = heads_of(site.ledger, asset).get(partition)
    if head and head.served_id:
        raise UsageError(f"{label(asset, partition)} is published. To withdraw it, use `fullcount retract`.")
    details = {FILES: list(delivered), SERVED: 0} if site.project.assets[asset].kind.is_delivered else {}
    _withdraw(site, decide(site.ledger, Decision(SKIP, asset, partition, reason=reason, details=details)))


def retract(site: Site, asset: str, partition: str, reason: str) -> Partitions:
    """Withdraw a partition's rows, and return what was built from them and has been withdrawn with them.

    A feed's rows may also be stored and not served, after an edit has left their partition out.
    """
    head, earlier = head_of(site.ledger, asset, partition), withdrawals(site.ledger, asset).get(partition)
    stored = newest_first(site.ledger, asset, partition, earlier.since if earlier else 0)
    if head and head.served_id:
        last: Attempt | None = attempts_by_id(site.ledger, [head.served_id])[head.served_id]
    else:
        is_hidden = head and head.status in (Status.ABSENT, Status.WAITING)
        last = (
            next((attempt for attempt in stored if attempt.sources and attempt.result.artifact), None)
            if is_hidden
            else None
        )
    if not (last and last.result.artifact):
        if earlier and earlier.decisions[-1].kind == RETRACT:  # this finishes one that was interrupted
            return _withdraw(site, earlier.decisions[-1])
        raise NotPublished(f"{label(asset, partition)} is not published. If it will never be, use `fullcount skip`.")
    artifact = last.result.artifact
    details = {FILES: [source.digest for source in last.sources], SERVED: last.id} if last.sources else {}
    decision = Decision(RETRACT, asset, partition, artifact.rows_digest or artifact.digest, reason, details=details)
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
    origin, partition = decision.asset, decision.partition
    _mark(site, decision, origin, Status.ABSENT, note_of(decision), lambda _: [partition])
    note = f"Withdrawn, because it was built from {label(origin, partition)}. {note_of(decision)}"
    descendants, withdrawn, for_good = Descendants(site, origin, partition), {}, {origin}
    for asset in map(site.project.asset, site.project.with_downstream([origin])):
        if asset.name == origin and not asset.reads_itself:
            continue
        if asset.name != origin and _only_follows(site, asset, for_good):
            for_good.add(asset.name)
        is_settled = asset.name in for_good - {origin} and not asset.kind.is_exported  # a run must clear the target
        choose, content = partial(descendants.served_by, asset), "" if is_settled else UNDECIDED
        if keys := _mark(site, decision, asset.name, Status.ABSENT, note, choose, content):
            withdrawn[asset.name] = keys
    return withdrawn


def _only_follows(site: Site, asset: Asset, absent: set[str]) -> bool:
    """Say whether all that it loses is the same partition, which cannot be built without those that are absent."""
    below = set(site.project.with_downstream(absent))
    return all(
        item.asset in absent
        and item.is_own_period
        and not item.offset
        and site.project.assets[item.asset].cadence is asset.cadence
        for item in asset.inputs
        if item.asset in below
    )


def _mark(
    site: Site, decision: Decision, asset: str, status: Status, note: str, choose: _Choice, content: str = ""
) -> set[str]:
    """Record a status for the chosen partitions, and choose again among those that a run has moved meanwhile."""
    marked: set[str] = set()
    while True:
        heads, now = heads_of(site.ledger, asset), datetime.now(UTC)
        entries = [
            (
                Attempt(
                    asset, key, f"{decision.kind}-{decision.id}", status, now, result=Result(content=content), note=note
                ),
                heads.get(key),
            )
            for key in choose(heads)
            if key not in marked
        ]
        recorded = record(site.ledger, entries, site.store.holds_now)
        marked.update(attempt.partition for attempt in recorded if attempt)
        if all(recorded):
            return marked
