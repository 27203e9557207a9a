"""What to do about one partition, given what is known of it. These rules read nothing and change nothing."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from fullcount.edges.pins import Unready
from fullcount.edges.waits import WAIT, Ruling
from fullcount.records import Attempt, Head, Pinned, Result, Status
from orchestration_assets.engine.keys import Keys
from orchestration_assets.engine.steps import Action, Step
from orchestration_assets.protocol.supply import Supplied

NO_PARTITION = "It is no longer a partition: `every`, `start`, `end` or a window has changed, here or upstream."
_NO_FILE = "No file has arrived."


@dataclass(frozen=True)
class Terms:
    """What holds for all of an asset's partitions in one plan."""

    asset: str
    run_id: str
    now: datetime
    force: bool
    retries: bool  # what has failed, though nothing has changed
    is_never_reused: bool
    shared_parts: dict[str, str]  # of their keys
    declared_key: str
    seen_id: int


class Facts(NamedTuple):
    partition: str
    head: Head | None
    newest: Attempt | None = None  # unless it is published
    ruled_out: Ruling | None = None  # it is no partition, is withdrawn, or cannot be read or keyed
    details: dict[str, str] | None = None  # of the failure to ask its source
    unready: Unready | None = None
    supplied: Supplied | None = None  # None if its source has nothing for it
    checked: tuple[Pinned, ...] = ()
    keys: Keys | None = None
    is_stored: bool = True  # whether the store holds what is served
    is_as_seen: bool = True  # whether all that its code looked at outside its inputs is unchanged


def decide(terms: Terms, facts: Facts) -> Step:
    """Return a step that keeps, notes or waits, or else one with work that its edges must still allow."""
    head, keys = facts.head, facts.keys
    if facts.ruled_out:
        return noted(terms, facts, facts.ruled_out, _draft(terms, facts, result=Result(details=facts.details or {})))
    if facts.unready:
        return while_unready(terms, facts, facts.unready)
    if head and keys and is_up_to_date(terms, facts, keys):
        return Step(facts.partition, head, Action.KEEP)
    if not (keys and facts.supplied):
        return _without_source(terms, facts)
    parts = keys.parts | terms.shared_parts
    draft = _draft(
        terms, facts, keys, key=keys.computation, key_parts=parts, checked=facts.checked, **facts.supplied._asdict()
    )
    # Under an interim's key the partition is not done, so it must not look up to date.
    return Step(facts.partition, head, Action.COMPUTE, replace(draft, declared_key="") if draft.is_interim else draft)


def is_up_to_date(terms: Terms, facts: Facts, keys: Keys) -> bool:
    """Without a source there is no key to compare. What was published from it stands while its settings do."""
    head = facts.head
    if not head or (head.audit_key, head.branch_key, head.declared_key) != (
        keys.audit,
        keys.branch,
        terms.declared_key,
    ):
        return False
    if not facts.supplied:
        return not facts.newest and facts.is_stored
    return head.key == keys.computation and facts.is_as_seen and not terms.force and _is_settled(terms, facts)


def after_edges(terms: Terms, facts: Facts, step: Step, ruling: Ruling, block: str | None) -> Step:
    """Stop a step that has work if its branch or a wait says so, or if lateness blocks it."""
    assert step.draft
    if ruling.status:
        return noted(terms, facts, ruling, step.draft)
    if block:
        return Step(step.partition, step.head, Action.WAIT, why=block)
    return replace(step, draft=replace(step.draft, evidence=ruling.evidence)) if ruling.evidence else step


def noted(terms: Terms, facts: Facts, ruling: Ruling, draft: Attempt | None = None) -> Step:
    """Record a ruling, unless the head already says the same."""
    assert ruling.status
    draft = replace(draft or _draft(terms, facts), status=ruling.status, note=ruling.note, evidence=ruling.evidence)
    if facts.newest and _gist(facts.newest) == _gist(draft):
        return Step(facts.partition, facts.head, Action.KEEP)
    return Step(facts.partition, facts.head, Action.NOTE, draft, why=ruling.note)


def _gist(attempt: Attempt) -> tuple[object, ...]:
    return (
        attempt.status,
        attempt.note,
        attempt.evidence,
        attempt.key,
        attempt.audit_key,
        attempt.branch_key,
        attempt.declared_key,
    )


def while_unready(terms: Terms, facts: Facts, unready: Unready) -> Step:
    if unready.is_final:
        return noted(terms, facts, Ruling({}, Status.ABSENT, unready.reason))
    if facts.head and facts.head.status == Status.ABSENT and not facts.supplied:  # it is awaited again, as its input is
        return noted(terms, facts, Ruling({}, Status.WAITING, unready.reason))
    return Step(facts.partition, facts.head, Action.WAIT, why=unready.reason, is_news=unready.is_news)


def with_clearing(terms: Terms, facts: Facts, step: Step, left: str) -> Step:
    """What is not served must not stay in an outside system. `left` is the key of what is there."""
    head, draft = step.head, step.draft
    is_served = head and head.served_id and not (draft and draft.status is Status.ABSENT)
    if is_served or step.action not in (Action.KEEP, Action.WAIT, Action.NOTE):
        return step
    if head and head.status == Status.FAILED and not terms.retries:
        return Step(step.partition, head, Action.KEEP)
    if not draft and facts.newest and step.action is Action.KEEP:
        draft = replace(facts.newest, run_id=terms.run_id, started_at=terms.now)
    draft = draft or replace(_draft(terms, facts), status=Status.WAITING, note=step.why)
    return Step(
        step.partition,
        head,
        Action.CLEAR,
        draft,
        why="it is withdrawn, but not yet removed from its target",
        clears=left,
    )


def _is_settled(terms: Terms, facts: Facts) -> bool:
    """Say whether a head whose keys still hold needs no second look."""
    if not facts.newest:
        return not terms.is_never_reused and facts.is_stored
    status = facts.newest.status
    if status in (Status.FAILED, Status.ABSENT) and WAIT in facts.newest.evidence:
        return False  # the word may still come after the timeout
    return status is Status.ABSENT or (status is Status.FAILED and not terms.retries)


def _without_source(terms: Terms, facts: Facts) -> Step:
    head = facts.head
    if head and head.served_id:
        return noted(terms, facts, Ruling({}, Status.ABSENT, "Its files now belong to other partitions."))
    if head:
        return noted(terms, facts, Ruling({}, Status.WAITING, _NO_FILE))
    return Step(facts.partition, head, Action.WAIT, why=_NO_FILE)


def _draft(terms: Terms, facts: Facts, keys: Keys | None = None, **fields: Any) -> Attempt:
    fields |= {"audit_key": keys.audit, "branch_key": keys.branch} if keys else {}
    return Attempt(
        terms.asset,
        facts.partition,
        terms.run_id,
        Status.FAILED,
        terms.now,
        declared_key=terms.declared_key,
        seen_id=terms.seen_id,
        **fields,
    )
