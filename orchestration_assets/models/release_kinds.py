"""A model's gates and its release, as the engine, `explain` and `check` know them. Their keys rest on the ledger."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from pydantic import TypeAdapter

from asset_checks.outcomes import TABLE_CHECKS, Outcome, outcome_of
from fullcount.assignment import Assignment
from fullcount.digests import digest_of
from fullcount.edges.pins import Pinner
from fullcount.effects.model import Effect, State
from fullcount.monitoring.advice import command_line, decision_command
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.base import Location
from fullcount.project.model import GATES, RELEASE, Model
from fullcount.project.release import PROMOTION, Gate, Release
from fullcount.records import SCHEMA, Attempt, Result, Status
from fullcount.releases.candidates import Verdict, candidate_in
from fullcount.releases.findings import news_count
from fullcount.releases.line import Why
from fullcount.releases.registry.mlflow_registry import unfitness
from fullcount.releases.requests import GATES_PART, standing_request
from fullcount.site import Site
from orchestration_assets.models.kinds import ModelKind
from orchestration_assets.models.release_edges import CandidateSupply, ReleasePermission
from orchestration_assets.models.terms import Terms, terms_of
from orchestration_assets.protocol.permission import Permission
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.protocol.recoveries import (
    RUN,
    Case,
    Options,
    for_a_halted_change,
    for_a_table,
    for_an_unknown_effect,
)
from orchestration_assets.protocol.supply import Supply

_OF_GATES = TABLE_CHECKS | {
    SCHEMA: "The evaluation rows are valid, and through MLflow the model predicts as evaluated."
}


class Gates(ModelKind):
    declared = GATES
    output = "The evidence on which a candidate has passed its gates"

    def recipe(self, site: Site, asset: Asset) -> Recipe[Model]:
        """Add to the evaluation's recipe the gates, the champion to beat, and the exceptions that hold now."""
        name, model, policy = asset.declared_name, self.spec_of(asset), _policy(asset)
        evaluation = self.stage_recipe(site.project, asset, model.evaluate, model.slices)
        terms = terms_of(site, name)
        parts = {"champion": digest_of(terms.rival and asdict(terms.rival)), GATES_PART: policy.gates_digest}
        parts["exceptions"] = digest_of([asdict(waiver) for waiver in terms.waivers])
        parts |= {"version": str(terms.files.version)} if terms.files.version else {}
        texts = {"terms": TypeAdapter(Terms).dump_json(terms).decode()}
        return replace(evaluation, parts=evaluation.parts | parts, texts=texts)

    def compute(self, recipe: Recipe[Model], assignment: Assignment) -> Result:
        from orchestration_assets.models.gates import compute

        return compute(recipe, assignment)

    def gates(self, asset: Asset) -> dict[str, Gate]:
        return _policy(asset).gates

    def checks(self, asset: Asset) -> dict[str, str]:
        return _OF_GATES | {name: gate.predicate for name, gate in self.gates(asset).items()}

    def outcome(self, check: str, attempt: Attempt, was_checked: bool) -> Outcome:
        if gate := next((gate for gate in _verdicts(attempt) if gate.check == check), None):
            metadata = {"predicate": gate.predicate, "evidence": gate.evidence}
            return Outcome(gate.passed, gate.in_words, metadata, is_warning=bool(gate.waiver))
        outcome = outcome_of(check, attempt, was_checked)
        is_unjudged = outcome.passed and check not in _OF_GATES
        return Outcome(False, "It was not judged, so it has not passed.") if is_unjudged else outcome

    def recoveries(self, case: Case) -> Options:
        for gate in _verdicts(case.fault) if case.fault else ():
            if gate.is_measured and not (gate.passed or gate.waiver):
                terms = ("--for", "1d", "--reason", "acceptable for this candidate")
                waive = command_line("waive", case.asset.declared_name, gate.check, *terms)
                yield f"If the candidate should go ahead although it fails {gate.check}", waive, RUN
        yield from for_a_halted_change(case) if case.fault else for_a_table(case)

    def contract(self, asset: Asset) -> dict[str, str]:
        gates = self.gates(asset)
        return {"gates": "; ".join(f"{check}: {gate.predicate}" for check, gate in gates.items()) or "none"}

    def evidence(self, attempt: Attempt) -> dict[str, Any]:
        return {"gates": [gate.in_words for gate in _verdicts(attempt)]} if candidate_in(attempt.result) else {}


class Releases(ModelKind):
    declared = RELEASE
    output = "The candidate as a version in the registry, with the alias on it"

    def recipe(self, site: Site, asset: Asset) -> Recipe[Model]:
        """What the reconciler finds makes it due again. That is kept out of the key, to which approvals are bound."""
        news = news_count(site.ledger, asset.declared_name)
        return Recipe(self.spec_of(asset), {"alias": _policy(asset).alias}, {"findings": news})

    def compute(self, recipe: Recipe[Model], assignment: Assignment) -> Result:
        from orchestration_assets.models.release import compute

        return compute(recipe, assignment)

    def reaudit(self, recipe: Recipe[Model], assignment: Assignment, stored: Result) -> Result | None:
        from orchestration_assets.models.release import reaudit

        return reaudit(recipe, assignment, stored)

    def supply(
        self, timeline: Timeline, asset: Asset, pinner: Pinner, recipe: Recipe[Model] | None, settle: float
    ) -> Supply:
        return CandidateSupply(timeline.site, asset, pinner, standing_request(timeline.site, asset.declared_name))

    def permission(self, timeline: Timeline, asset: Asset) -> Permission:
        return ReleasePermission(timeline, asset)

    def refusals(self, timeline: Timeline, assets: list[Asset]) -> Iterator[tuple[Location, str]]:
        yield from super().refusals(timeline, assets)
        if why := unfitness(timeline.site):
            yield (*assets[0].location, "release"), why

    def checks(self, asset: Asset) -> dict[str, str]:
        return {PROMOTION: "No drift keeps the candidate from becoming the champion."}

    def outcome(self, check: str, attempt: Attempt, was_checked: bool) -> Outcome:
        return outcome_of(check, attempt, was_checked, attempt.result.details.get(PROMOTION, "It was applied."))

    def recoveries(self, case: Case) -> Options:
        if case.fault and case.fault.status is Status.HELD:
            yield "To see what someone else has changed in the registry", command_line("reconcile")
            for verb, why in (("adopt", "their change is right"), ("restore", "their change is wrong")):
                yield f"If {why}", command_line("drift", verb, case.asset.declared_name, "--reason", why), RUN
        else:
            yield from for_a_halted_change(case)

    def effect_recoveries(self, asset: Asset, effect: Effect) -> Options:
        yield from for_an_unknown_effect(effect)
        if effect.state is State.APPLIED and effect.change.get("why") == Why.PROMOTION and effect.change["from"]:
            rollback = decision_command("rollback", asset.declared_name, "", "the champion is wrong")
            yield f"To return {effect.target} to the champion before", rollback

    def icon(self, spec: Model) -> str:
        return "mlflow"

    def contract(self, asset: Asset) -> dict[str, str]:
        name, alias = asset.declared_name, _policy(asset).alias
        if self.spec_of(asset).follows:
            return {"output": "The version to score with.", "compensate": "ask the model's team to move their alias"}
        return {
            "effects": f"registers a version, and moves {name}@{alias} (confirmed by reading the registry)",
            "compensate": f"fullcount rollback {name} --reason TEXT",
        }

    def outside_change(self, asset: Asset) -> str | None:
        return (
            None
            if self.spec_of(asset).follows
            else f"moves {asset.declared_name}@{_policy(asset).alias} in the registry"
        )


def _policy(asset: Asset) -> Release:
    assert asset.release
    return asset.release


def _verdicts(attempt: Attempt) -> list[Verdict]:
    candidate = candidate_in(attempt.result)
    return candidate.gates if candidate else []
