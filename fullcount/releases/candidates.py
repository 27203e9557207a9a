"""A candidate, the evidence for it, and the exceptions that people have made for it."""

import json
import time
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from fullcount.assignment import Assignment
from fullcount.errors import FullcountError, UsageError, suggestion
from fullcount.ledger.attempts import attempts_by_id, heads_of
from fullcount.ledger.decisions import Decision, current_user, decide, decisions_on
from fullcount.project.edges import ANYONE
from fullcount.project.model import CANDIDATE
from fullcount.project.release import gates_of, release_of
from fullcount.records import Attempt, Result
from fullcount.releases.line import Champion
from fullcount.site import Site

WAIVE = "waive"
CANDIDATE_DETAIL, GATES_DETAIL = "candidate", "gates"


@dataclass(frozen=True)
class Waiver:
    gate: str
    author: str
    reason: str
    until: float


@dataclass(frozen=True)
class Verdict:
    check: str
    predicate: str
    passed: bool
    summary: str  # the evidence in words
    evidence: list[dict[str, Any]]
    is_measured: bool = True  # False if the candidate's own evidence is missing, which no exception covers
    waiver: Waiver | None = None

    @property
    def in_words(self) -> str:
        ending = f" Waived by {self.waiver.author}: {self.waiver.reason}" if self.waiver else ""
        return f"Gate {self.check} ({self.predicate}) {'passed' if self.passed else 'failed'}: {self.summary}.{ending}"


@dataclass(frozen=True)
class Candidate:
    files: Champion
    rival: Champion | None  # the champion that it was judged against
    snapshot: str
    window: str
    metrics: dict[str, float]
    gates: list[Verdict] = field(default_factory=list)

    @property
    def is_foreign(self) -> bool:
        """Whether it is someone else's version, which is in the registry already."""
        return bool(self.files.version)

    def as_details(self) -> dict[str, Any]:
        values = TypeAdapter(Candidate).dump_python(self, mode="json")
        return {"model_digest": self.files.digest, GATES_DETAIL: values.pop("gates"), CANDIDATE_DETAIL: values}


def candidate_in(result: Result) -> Candidate | None:
    """Return None for a result that never got as far as its gates."""
    return candidate_from(result.details) if CANDIDATE_DETAIL in result.details else None


def candidate_from(details: dict[str, Any]) -> Candidate:
    return TypeAdapter(Candidate).validate_python(details[CANDIDATE_DETAIL] | {"gates": details[GATES_DETAIL]})


def pinned_candidate(assignment: Assignment) -> Candidate:
    (pin,) = assignment.input(CANDIDATE).pins
    return candidate_from(json.loads(Path(assignment.store.path(pin.artifact)).read_bytes()))


def passed_candidate(site: Site, model: str, judge: str = "") -> Candidate | None:
    """Return the newest candidate that has passed its gates, or those of another asset."""
    attempt = _attempt(site, judge or gates_of(model), is_served=True)
    return candidate_in(attempt.result) if attempt else None


def waivers_for(site: Site, model: str, digest: str) -> dict[str, Waiver]:
    """Return the exceptions that hold for a model now, by gate."""
    return {
        given.details["gate"]: Waiver(given.details["gate"], given.author, given.reason, given.details["until"])
        for given in decisions_on(site.ledger, release_of(model), [WAIVE])
        if given.subject in (digest, "") and given.details["until"] > time.time()
    }


def waive(site: Site, model: str, gate: str, reason: str, length: timedelta, any_candidate: bool) -> Decision:
    policy = site.project.releases[model]
    if gate not in policy.gates:
        raise UsageError(f"{model} has no gate `{gate}`. {suggestion(gate, policy.gates)}")
    if policy.approval and not {current_user(), ANYONE} & set(policy.approval.by):
        raise UsageError(f"Only {' or '.join(policy.approval.by)} may decide on {model}, and you are {current_user()}.")
    attempt = _attempt(site, gates_of(model), is_served=False)
    candidate = candidate_in(attempt.result) if attempt else None
    failed = next((v for v in candidate.gates if v.check == gate and not v.passed), None) if candidate else None
    if not (candidate and failed):
        raise UsageError(f"The newest candidate has not failed `{gate}`. See `fullcount releases {model}`.")
    if not failed.is_measured:
        raise FullcountError(f"No exception covers missing evidence. {failed.in_words}")
    details = {"gate": gate, "until": time.time() + length.total_seconds(), "evidence": failed.in_words}
    subject = "" if any_candidate else candidate.files.digest
    return decide(site.ledger, Decision(WAIVE, release_of(model), "", subject, reason, details=details))


def _attempt(site: Site, judge: str, is_served: bool) -> Attempt | None:
    head = heads_of(site.ledger, judge).get("")
    number = head and (head.served_id if is_served else head.attempt_id)
    return attempts_by_id(site.ledger, [number])[number] if number else None
