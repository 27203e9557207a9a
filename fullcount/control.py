"""Control edges: has the word that a partition waits for been given? Waiting holds no process."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fullcount.digests import digest_of
from fullcount.errors import UsageError
from fullcount.ledger.attempts import attempts_by_id, heads_of
from fullcount.ledger.decisions import Decision, current_user, decide, decisions_on
from fullcount.periods import interval_of
from fullcount.project.edges import ANYONE, Expiry, Wait
from fullcount.project.graph import Asset
from fullcount.records import Attempt, Status
from fullcount.site import Site
from fullcount.wording import label

APPROVE, REJECT, SIGNAL = "approve", "reject", "signal"
WAIT = "wait"  # the key of an attempt's evidence under which an open wait is described
_AFTER_TIMEOUT = {Expiry.WAIT: Status.WAITING, Expiry.SKIP: Status.ABSENT, Expiry.FAIL: Status.FAILED}


@dataclass(frozen=True)
class Ruling:
    """What an edge says of a partition. Without a status, it may be built."""

    evidence: dict[str, Any]
    status: Status | None = None
    note: str = ""


class Controls:
    def __init__(self, site: Site, asset: Asset, now: datetime) -> None:
        self._project, self._asset, self._now = site.project, asset, now
        self._given = {
            (decision.partition, decision.subject): decision
            for decision in decisions_on(site.ledger, asset.name, [APPROVE, REJECT, SIGNAL])
        }

    def rule(self, partition: str, key: str, previous: Attempt | None) -> Ruling:
        """An approval is bound to `key`, so other inputs or other code need a new one."""
        passed = []
        for wait in self._asset.spec.wait_for:
            subject = digest_of([key, wait.approval]) if wait.approval else wait.signal or ""
            decision = None if wait.file else self._given.get((partition, subject))
            if decision and decision.kind == REJECT:
                note = f"Rejected by {decision.author}: {decision.reason}"
                return Ruling({WAIT: self._describe(wait, subject, previous)}, Status.WAITING, note)
            if not (decision or (wait.file and self._marker(wait.file, partition).exists())):
                return self._still_waiting(wait, partition, self._describe(wait, subject, previous))
            passed.append(f"{wait.title}, given by {decision.author}" if decision else wait.title)
        return Ruling({"waited_for": passed})

    def _describe(self, wait: Wait, subject: str, previous: Attempt | None) -> dict[str, Any]:
        before = previous.evidence.get(WAIT, {}) if previous else {}
        is_same = (before.get("for"), before.get("subject")) == (wait.title, subject)
        since = before["since"] if is_same else self._now.timestamp()
        due = since + wait.timeout.total_seconds() if wait.timeout is not None else None
        escalated = due is not None and self._now.timestamp() >= due
        return {
            "for": wait.title,
            "subject": subject,
            "since": since,
            "due": due,
            "escalated": escalated,
            "escalate_to": list(wait.escalate_to),
            "approvers": [*wait.approval, *(wait.escalate_to if escalated and wait.approval else ())],
        }

    def _still_waiting(self, wait: Wait, partition: str, described: dict[str, Any]) -> Ruling:
        target = label(self._asset.name, partition)
        if wait.file:
            note = f"Waits for the file {self._marker(wait.file, partition)}."
        else:
            command = f"approve {target}" if wait.approval else f"signal {wait.signal} {target}"
            note = f"Waits for {wait.title}. Give it with `fullcount {command}`."
        if not described["escalated"]:
            return Ruling({WAIT: described}, Status.WAITING, note)
        due = datetime.fromtimestamp(described["due"], UTC).astimezone(self._project.zone)
        escalation = f", and was escalated to {', '.join(wait.escalate_to)}" if wait.escalate_to else ""
        note += f" The wait timed out at {due:%Y-%m-%d %H:%M}{escalation}."
        return Ruling({WAIT: described}, _AFTER_TIMEOUT[wait.on_timeout], note)

    def _marker(self, pattern: str, partition: str) -> Path:
        if partition:
            start = interval_of(partition, self._project.zone).start.astimezone(self._project.zone)
            pattern = re.sub(r"\{date(?::(.*?))?\}", lambda match: start.strftime(match[1] or "%Y-%m-%d"), pattern)
        return self._project.root / pattern


def answer_wait(site: Site, asset: str, partition: str, kind: str, reason: str, author: str | None = None) -> Decision:
    """Approve or reject exactly what a partition is waiting with."""
    author = author or current_user()
    head = heads_of(site.ledger, asset).get(partition)
    attempt = attempts_by_id(site.ledger, [head.attempt_id])[head.attempt_id] if head else None
    wait = attempt.evidence.get(WAIT, {}) if attempt else {}
    if not wait.get("approvers"):
        raise UsageError(f"{label(asset, partition)} is not waiting for an approval. See `fullcount status`.")
    if not {author, ANYONE} & set(wait["approvers"]):
        raise UsageError(f"Only {' or '.join(wait['approvers'])} may decide on {asset}, and you are {author}.")
    return decide(site.ledger, Decision(kind, asset, partition, wait["subject"], reason, author))
