"""A model's monitor, as the engine, `explain` and `check` know it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from asset_checks.outcomes import TABLE_CHECKS, Outcome, outcome_of
from fullcount.assignment import Assignment
from fullcount.digests import digest_of
from fullcount.edges.pins import Pinner, Unready
from fullcount.errors import FullcountError
from fullcount.monitoring.advice import decision_command
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.model import FORMER, MONITOR, TRAINED, Model
from fullcount.project.release import FEATURE_DRIFT, PREDICTION_DRIFT, Monitor
from fullcount.project.stages import EVALUATION_DATA
from fullcount.records import Attempt, Result
from fullcount.releases.breaches import TRAINED_ON, reading_in
from fullcount.releases.champions import Champions, pinned_version
from fullcount.releases.line import Champion, Line, files_in
from fullcount.releases.managed import managed
from fullcount.releases.resolution import roll_back_if_breached
from fullcount.releases.training import trained_until
from fullcount.site import Site
from orchestration_assets.lint.linter import Linter
from orchestration_assets.lint.shapes import Shape
from orchestration_assets.models.kinds import ModelKind
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.protocol.recoveries import Case, Options, for_a_table
from orchestration_assets.protocol.supply import Supplied, Supply

_OF_DRIFT = {
    FEATURE_DRIFT: "Each feature is spread as it was in training.",
    PREDICTION_DRIFT: "The predictions are spread as they were in evaluation.",
}


class _Unseen(Supply):
    """Pins a champion that was not trained on the rows, and the one to which a rollback of it would lead."""

    def __init__(self, site: Site, asset: Asset, pinner: Pinner) -> None:
        self._site, self._asset, self._pinner, self._champions = site, asset, pinner, Champions(site, asset)
        self._item = next(item for item in asset.inputs if item.champion)
        self._seen = cache(lambda file: trained_until(site.ledger, asset.declared_name, file))

    def pin(self, partition: str) -> Supplied | Unready:
        if isinstance(found := self._pinner.pin(partition), Unready):
            return found
        inputs, as_former = {pinned.name: pinned for pinned in found}, self._item.but(alias=FORMER)
        newest, version = inputs[EVALUATION_DATA].pins[-1].partition, files_in(inputs[TRAINED])
        if self._seen(version.model) >= newest:
            if not (other := next(self._usable(self._line.earlier, newest), None)):
                return Unready(TRAINED_ON, is_final=True)
            version, inputs[TRAINED] = other, pinned_version(self._item, other)
        former = self._champions.kept(as_former, partition)
        former = former if former and self._site.store.holds(former.package) else None
        if partition not in self._champions.scored and (now := self._line.recorded) and now.version == version.version:
            former = next(self._usable(self._line.earlier[-1:], newest), None)
        return Supplied((*inputs.values(), *([pinned_version(as_former, former)] if former else [])))

    @cached_property
    def _line(self) -> Line:
        return managed(self._site, self._asset.name).line()

    def _usable(self, champions: list[Champion], newest: str) -> Iterator[Champion]:
        for champion in reversed(champions):
            if champion.package and champion.key not in self._line.doomed and self._seen(champion.model) < newest:
                yield from [champion] if self._site.store.holds(champion.package) else []


class Monitors(ModelKind):
    declared = MONITOR
    output = "A table of the champion's metrics and drift in each period"

    def recipe(self, site: Site, asset: Asset) -> Recipe[Model]:
        model = self.spec_of(asset)
        recipe = self.stage_recipe(site.project, asset, model.evaluate, model.slices)
        terms = _settings(asset).model_dump(exclude={"on_breach"})
        return replace(recipe, parts=recipe.parts | {"monitor": digest_of(terms)}, checks={})

    def supply(
        self, timeline: Timeline, asset: Asset, pinner: Pinner, recipe: Recipe[Model] | None, settle: float
    ) -> Supply:
        return _Unseen(timeline.site, asset, pinner)

    def compute(self, recipe: Recipe[Model], assignment: Assignment) -> Result:
        from orchestration_assets.models.monitor import compute

        return compute(recipe, assignment)

    def reaudit(self, recipe: Recipe[Model], assignment: Assignment, stored: Result) -> Result:
        """Its checks are all that it computes."""
        return self.compute(recipe, assignment)

    def after_run(self, site: Site, run_id: str, was_interrupted: bool) -> Iterable[str]:
        for name in () if was_interrupted else site.project.releases:
            with suppress(FullcountError):  # the alert stands, and the next reconciliation tries again
                yield from (finding.message for finding in roll_back_if_breached(managed(site, name, run_id)))

    def checks(self, asset: Asset) -> dict[str, str]:
        return TABLE_CHECKS | _OF_DRIFT | {name: gate.predicate for name, gate in _settings(asset).checks.items()}

    def outcome(self, check: str, attempt: Attempt, was_checked: bool) -> Outcome:
        if not (reading := reading_in(attempt)) and check not in TABLE_CHECKS:
            return Outcome(False, "It was not measured.", is_warning=True)
        return outcome_of(check, attempt, was_checked, reading.passed.get(check, "") if reading else "")

    def lint(self, linter: Linter, spec: Model) -> Shape:
        from orchestration_assets.models.monitor import COLUMNS

        return linter.binder.of_schema(COLUMNS)

    def recoveries(self, case: Case) -> Options:
        if case.attempt and (reading := reading_in(case.attempt)) and reading.before_passes:
            rollback = decision_command("rollback", case.asset.declared_name, "", "the champion fails its monitor")
            yield f"If version {reading.version} is still the champion, to return to version {reading.before}", rollback
        yield from for_a_table(case)

    def evidence(self, attempt: Attempt) -> dict[str, Any]:
        reading = reading_in(attempt)
        return {"version": reading.version, "passed": reading.passed} if reading else {}


def _settings(asset: Asset) -> Monitor:
    assert asset.release and asset.release.monitor
    return asset.release.monitor
