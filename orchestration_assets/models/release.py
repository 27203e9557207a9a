"""Promote the candidate that has passed its gates, and has its approval if it needs one."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from fullcount.assignment import Assignment
from fullcount.edges.pins import usable
from fullcount.edges.waits import Controls
from fullcount.errors import FullcountError
from fullcount.ledger.attempts import head_of
from fullcount.project.model import CANDIDATE, Model
from fullcount.project.release import PROMOTION, OnDrift
from fullcount.records import Problem, Result
from fullcount.releases.candidates import Candidate, pinned_candidate
from fullcount.releases.following import accept
from fullcount.releases.line import Champion, Line, number_of
from fullcount.releases.managed import in_words, managed
from fullcount.releases.promotion import Paused, promote
from fullcount.releases.requests import standing_request
from fullcount.releases.resolution import adopt_judged, reconcile_model
from fullcount.site import Site, open_site
from orchestration_assets.models.lineage import lineage_of
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.receipts import with_receipt


def compute(recipe: Recipe[Model], assignment: Assignment) -> Result:
    candidate = pinned_candidate(assignment)
    digest = candidate.files.digest
    with open_site(assignment.root) as site:
        model = managed(site, assignment.asset, assignment.run_id)
        authorise = partial(_authorise, site, assignment, candidate)
        is_due = bool(model.line().open_move or not model.line().has_decided_on(digest))
        try:
            if is_due and candidate.is_foreign:
                (accept if model.theirs else adopt_judged)(model, candidate.files, authorise)
            elif is_due:
                if model.policy.on_drift is not OnDrift.PAUSE:
                    reconcile_model(model, probe=False)
                promote(model, *_to_register(site, assignment, candidate, model.line()), authorise)
        except Paused as pause:
            return Result(problems=(Problem(PROMOTION, str(pause)),), details={"model_digest": digest})
        champion = model.line().recorded
    where = f"{model.title} is {in_words(number_of(champion))}"
    is_ours = champion and (champion.digest == digest or champion.key == candidate.files.key)
    outcome = f"{where}." if is_ours else f"{where}. A person has moved away from this model, so it is not promoted."
    details = {PROMOTION: outcome, "model_digest": digest, "version": number_of(champion)}
    return with_receipt(assignment, Result(rows_in=1, details=details, was_done_before=not is_due))


def reaudit(recipe: Recipe[Model], assignment: Assignment, stored: Result) -> Result | None:
    """Only a promotion counts as work done."""
    with open_site(assignment.root) as site:
        line = managed(site, assignment.asset).line()
    return compute(recipe, assignment) if line.has_decided_on(stored.details["model_digest"]) else None


def _authorise(site: Site, assignment: Assignment, candidate: Candidate, line: Line) -> None:
    """Raise unless all that the plan rested on is still so."""
    pinned = assignment.input(CANDIDATE)
    request = standing_request(site, site.project.asset(assignment.asset).declared_name)
    newest = request.asking.inputs[0].pins[0] if request else usable(head_of(site.ledger, pinned.asset, ""))
    if newest != pinned.pins[0]:
        raise FullcountError("A newer candidate has been judged meanwhile, so this one is not promoted. Run again.")
    if line.wanted != candidate.rival:
        raise FullcountError(f"The champion has changed since this candidate was judged. Run {pinned.asset}+ again.")
    in_force = site.project.releases[site.project.asset(assignment.asset).declared_name].gates_before_promotion
    if {gate.check: gate.predicate for gate in candidate.gates} != {n: gate.predicate for n, gate in in_force.items()}:
        raise FullcountError(f"The gates have changed since this candidate was judged. Run {pinned.asset}+ again.")
    for gate in candidate.gates:
        if gate.waiver and gate.waiver.until <= time.time():
            raise FullcountError(f"The exception to the gate {gate.check} has expired. Run {pinned.asset}+ again.")
    if (ruling := _controls(site, assignment).rule("", assignment.key, None)).status:
        raise FullcountError(ruling.note)


def _to_register(
    site: Site, assignment: Assignment, candidate: Candidate, line: Line
) -> tuple[Champion, dict[str, str]]:
    """A challenger is promoted as the version that it is."""
    if (version := line.challenger) and version.package == candidate.files.package:
        return replace(version, version=0, created=0), line.lineage_of(version)
    waits = _controls(site, assignment).rule("", assignment.key, None).evidence.get("waited_for", [])
    evidence = assignment.input(CANDIDATE).pins[0].artifact
    return candidate.files, lineage_of(site.project.settings.name, candidate, evidence, waits)


def _controls(site: Site, assignment: Assignment) -> Controls:
    return Controls(site, site.project.asset(assignment.asset), datetime.now(UTC))
