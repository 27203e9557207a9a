"""Which candidate a release is about. One that a person was asked about keeps its place while newer ones come."""

import time
from typing import NamedTuple

from fullcount.ledger.attempts import attempts_where, head_of, newest_first
from fullcount.ledger.decisions import decisions_on
from fullcount.ledger.tables import attempts
from fullcount.partitions.lineage import computed_from
from fullcount.project.edges import ANYONE, Wait
from fullcount.project.model import CANDIDATE
from fullcount.project.release import gates_of, release_of
from fullcount.records import Attempt, Status
from fullcount.releases.candidates import Candidate, candidate_from, passed_candidate
from fullcount.releases.findings import read_sighting
from fullcount.releases.line import line_of
from fullcount.releases.training import trainings_of
from fullcount.site import Site

GATES_PART, LIVE_PART = "gates", "live gates"  # of the keys of those who judge


class Request(NamedTuple):
    asking: Attempt  # it has pinned the evidence
    candidate: Candidate


def standing_request(site: Site, model: str) -> Request | None:
    """Return the request that waits, or that was approved and is not carried out yet."""
    head = head_of(site.ledger, release_of(model), "")
    if not head or head.status in (Status.PUBLISHED, Status.ABSENT):
        return None
    asking = next(newest_first(site.ledger, head.asset, ""), None)
    if not asking or asking.status is Status.PUBLISHED or not ({"wait", "waited_for"} & asking.evidence.keys()):
        return None
    return standing(site, model, asking, is_rejected(site, asking))


def standing(site: Site, model: str, asking: Attempt, is_turned_down: bool) -> Request | None:
    """A refusal stands too, until there is another model to ask about."""
    (judged, candidate), newest = judgement_behind(site, asking), passed_candidate(site, model)
    if is_turned_down and not (newest and newest.files.digest == candidate.files.digest):
        return None
    if judged.asset != site.project.assets[release_of(model)].inputs[0].asset:
        return None
    if live := site.project.releases[model].live_digest:  # a challenger's evidence stands only while it is the newest
        head = head_of(site.ledger, judged.asset, "")
        if not head or (head.status, head.content) != (Status.PUBLISHED, candidate.files.digest):
            return None
        if judged.key_parts[LIVE_PART] != live:
            return None
    return None if has_lapsed(site, model, judged, candidate) else Request(asking, candidate)


def judgement_behind(site: Site, attempt: Attempt) -> tuple[Attempt, Candidate]:
    """Return the evidence that an attempt has pinned."""
    (pin,) = next(pinned.pins for pinned in attempt.inputs if pinned.name == CANDIDATE)
    judged = attempts_where(site.ledger, attempts.c.asset == pin.asset, attempts.c.artifact == pin.artifact)[-1]
    return judged, candidate_from(judged.result.details)


def is_rejected(site: Site, asking: Attempt) -> bool:
    subject = asking.evidence.get("wait", {}).get("subject")
    answers = [made.kind for made in decisions_on(site.ledger, asking.asset) if made.subject == subject]
    return answers[-1:] == ["reject"]


def candidate_to_release(site: Site, model: str) -> Candidate | None:
    request = standing_request(site, model)
    judge = site.project.assets[release_of(model)].inputs[0].asset
    return request.candidate if request else passed_candidate(site, model, judge)


def waits_of(site: Site, model: str, candidate: Candidate | None) -> tuple[Wait, ...]:
    """Whoever has moved the alias by hand had a reason, so only a person's word puts another model there."""
    policy = site.project.releases[model]
    line = line_of(site.ledger, model, policy.alias)
    if not candidate or line.has_decided_on(candidate.files.digest):
        return ()
    if policy.approval:
        return (policy.approval.wait,)
    return (Wait(approval=(ANYONE,)),) if line.is_overruled and not candidate.is_foreign else ()


def is_outdated(site: Site, model: str, candidate: Candidate) -> bool:
    """Say whether a candidate was judged for a registry that is otherwise now."""
    line = line_of(site.ledger, model, site.project.releases[model].alias)
    with site.ledger.reading() as connection:
        is_passed_over = candidate.is_foreign and read_sighting(connection, model).version != candidate.files.version
    return not line.has_decided_on(candidate.files.digest) and (is_passed_over or line.wanted != candidate.rival)


def has_lapsed(site: Site, model: str, judged: Attempt, candidate: Candidate) -> bool:
    ledger, policy, digest = site.ledger, site.project.releases[model], candidate.files.digest
    line, gates = line_of(ledger, model, policy.alias), head_of(ledger, gates_of(model), "")
    return bool(
        (line.has_decided_on(digest) and not line.open_move)
        or is_outdated(site, model, candidate)
        or judged.key_parts[GATES_PART] != policy.gates_digest
        or (gates and gates.status == Status.HELD and gates.content == digest)
        or any(gate.waiver and gate.waiver.until <= time.time() for gate in candidate.gates)
        or _rests_on_a_retraction(site, model, judged, candidate)
    )


def _rests_on_a_retraction(site: Site, model: str, judged: Attempt, candidate: Candidate) -> bool:
    trained = (
        pin for made in trainings_of(site.ledger, model, candidate.files.model)[-1:] for pin in computed_from(made)
    )
    places = {pin[:2] for pin in (*trained, *(pin for pinned in judged.inputs for pin in pinned.pins))}
    places.add((judged.asset, ""))
    since = attempts.c.id > judged.id, attempts.c.asset.in_({asset for asset, _ in places})
    withdrawn = attempts_where(site.ledger, *since, attempts.c.status == Status.ABSENT)
    return any((attempt.asset, attempt.partition) in places for attempt in withdrawn)
