"""Control edges: has the word that a partition waits for been given? Waiting holds no process."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fullcount.digests import digest_of
from fullcount.errors import UsageError
from fullcount.ledger.attempts import all_heads, attempts_by_id
from fullcount.ledger.decisions import Decision, current_user, decide, decisions_on
from fullcount.periods import interval_of
from fullcount.project.asset import Asset
from fullcount.project.edges import ANYONE, Expiry, Wait
from fullcount.project.release import release_of
from fullcount.records import Attempt, Status
from fullcount.releases.requests import candidate_to_release, waits_of
from fullcount.site import Site
from fullcount.wording import label

APPROVE, REJECT, SIGNAL = "approve", "reject", "signal"
WAIT = "wait"  # the key of an attempt's evidence under which an open wait is described
RESEND = "resend"  # marks there a wait for leave to send an effect a second time
_AFTER_TIMEOUT = {Expiry.WAIT: Status.WAITING, Expiry.SKIP: Status.ABSENT, Expiry.FAIL: Status.FAILED}


@dataclass(frozen=True)
class Ruling:
    """What an edge says of a partition. Without a status, it may be built."""

    evidence: dict[str, Any]
    status: Status | None = None
    note: str = ""


@dataclass(frozen=True)
class OpenApproval:
    asset: str
    partition: str
    subject: str
    approvers: tuple[str, ...]  # who may decide now
    escalate_to: tuple[str, ...]
    since: float
    due: float | None
    is_escalated: bool
    note: str
    model: str  # the digest of the candidate that a release asks about
    is_resend: bool


class Controls:
    def __init__(self, site: Site, asset: Asset, now: datetime) -> None:
        self._project, self._asset, self._now = site.project, asset, now
        is_release = asset.kind.promotes_candidates
        self._candidate = candidate_to_release(site, asset.declared_name) if is_release else None
        self._waits = waits_of(site, asset.declared_name, self._candidate) if is_release else asset.spec.wait_for
        self._given = {
            (decision.partition, decision.subject): decision
            for decision in decisions_on(site.ledger, asset.name, [APPROVE, REJECT, SIGNAL])
        }

    def rule(self, partition: str, key: str, previous: Attempt | None, waits: Sequence[Wait] | None = None) -> Ruling:
        """An approval is bound to `key`, so other inputs or other code need a new one."""
        passed = []
        for wait in self._waits if waits is None else waits:
            subject = digest_of([key, wait.approval]) if wait.approval else wait.signal or ""
            decision = None if wait.file else self._given.get((partition, subject))
            if decision and decision.kind == REJECT:
                note = f"Rejected by {decision.author}: {decision.reason}"
                return Ruling({WAIT: self._describe(wait, subject, previous)}, Status.WAITING, note)
            if not (decision or (wait.file and self._marker(wait.file, partition).exists())):
                return self._still_waiting(wait, partition, self._describe(wait, subject, previous))
            passed.append(f"{wait.title}, given by {decision.author}" if decision else wait.title)
        return Ruling({"waited_for": passed} if self._waits or passed else {})

    def _describe(self, wait: Wait, subject: str, previous: Attempt | None) -> dict[str, Any]:
        before = previous.evidence.get(WAIT, {}) if previous else {}
        is_same = (before.get("for"), before.get("subject")) == (wait.title, subject)
        since = before["since"] if is_same else self._now.timestamp()
        due = since + wait.timeout.total_seconds() if wait.timeout is not None else None
        escalated = due is not None and self._now.timestamp() >= due
        return {
            "for": wait.title,
            "subject": subject,
            **({"model": self._candidate.files.digest} if self._candidate else {}),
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
            note = f"Waits for {wait.title}. To go ahead: `fullcount {command}`."
        if candidate := self._candidate:
            evidence = " ".join(gate.in_words for gate in candidate.gates)
            command = f"approve {self._asset.declared_name} --request {described['subject'][:12]}"
            why = "" if self._asset.spec.wait_for else ", because someone else has put the champion in place"
            note = f"Model {candidate.files.digest[:12]} waits for {wait.title}{why}. {evidence}".rstrip()
            note += f" To go ahead: `fullcount {command}`. Newer candidates wait until it is approved or rejected."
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


def open_approvals(site: Site, now: float) -> list[OpenApproval]:
    """Return the approvals that have been asked for and not answered."""
    names = [name for name, asset in site.project.assets.items() if asset.asks_people]
    answers = (answer for name in names for answer in decisions_on(site.ledger, name, [APPROVE, REJECT]))
    answered = {(answer.asset, answer.partition, answer.subject) for answer in answers}
    asked = _approvals_asked(site, names, now)
    return [wait for wait in asked if (wait.asset, wait.partition, wait.subject) not in answered]


def answer_wait(
    site: Site,
    asset: str,
    partition: str,
    kind: str,
    reason: str,
    author: str | None = None,
    request: str = "",
    via: str = "command line",
) -> Decision:
    """Approve or reject exactly what a partition is waiting with. Its subject must start with `request`."""
    author = author or current_user()
    wait = next((wait for wait in _approvals_asked(site, [asset], time.time()) if wait.partition == partition), None)
    if wait is None:
        raise UsageError(f"{label(asset, partition)} is not waiting for an approval. See `fullcount status`.")
    if not {author, ANYONE} & set(wait.approvers):
        raise UsageError(f"Only {' or '.join(wait.approvers)} may decide on {asset}, and you are {author}.")
    if not wait.subject.startswith(request):
        raise UsageError(f"The request {request} is not the one that is open now. {wait.note}")
    newest = candidate_to_release(site, site.project.asset(asset).declared_name) if wait.model else None
    if newest and newest.files.digest != wait.model:
        raise UsageError(f"A newer candidate has passed its gates since this request. Run `fullcount run {asset}`.")
    details = {"asked": wait.note, "via": via}
    return decide(site.ledger, Decision(kind, asset, partition, wait.subject, reason, author, details))


def asset_to_decide_on(site: Site, name: str) -> str:
    """A model's name stands for its release, unless its training is what waits."""
    is_released = site.project.asset(name).kind.is_model and name in site.project.releases
    return release_of(name) if is_released and not _approvals_asked(site, [name], time.time()) else name


def _approvals_asked(site: Site, names: list[str], now: float) -> list[OpenApproval]:
    heads = (head for found in all_heads(site.ledger, names).values() for head in found.values())
    asked = []
    for attempt in attempts_by_id(site.ledger, (h.attempt_id for h in heads if h.status != Status.PUBLISHED)).values():
        if (wait := attempt.evidence.get(WAIT, {})).get("approvers"):
            is_escalated, deputies = wait["due"] is not None and now >= wait["due"], tuple(wait["escalate_to"])
            approvers = tuple(dict.fromkeys([*wait["approvers"], *(deputies if is_escalated else ())]))
            what, times = (
                (attempt.asset, attempt.partition, wait["subject"]),
                (wait["since"], wait["due"], is_escalated),
            )
            asked.append(
                OpenApproval(*what, approvers, deputies, *times, attempt.note, wait.get("model", ""), RESEND in wait)
            )
    return asked
