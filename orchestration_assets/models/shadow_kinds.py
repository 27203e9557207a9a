"""A model's challenger and its trial in shadow, as the engine, `explain` and `check` know them."""

from dataclasses import replace

from fullcount.assignment import Assignment
from fullcount.edges.pins import Pinner
from fullcount.ledger.attempts import Heads
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.model import CHALLENGER, SHADOW, Model
from fullcount.project.release import Challenger, Gate
from fullcount.records import Result
from fullcount.releases.requests import GATES_PART, LIVE_PART
from fullcount.site import Site
from orchestration_assets.models.kinds import ModelKind
from orchestration_assets.models.release_kinds import Gates
from orchestration_assets.models.shadow_edges import ChallengerSupply, InShadow, LiveRows
from orchestration_assets.protocol.permission import Permission
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.protocol.recoveries import Case, Options, for_a_halted_change
from orchestration_assets.protocol.supply import Supply


class Challengers(ModelKind):
    declared = CHALLENGER
    output = "The candidate as a version in the registry, with the challenger's alias on it"
    reuses_earlier_results = False

    def recipe(self, site: Site, asset: Asset) -> Recipe[Model]:
        return Recipe(self.spec_of(asset), {"alias": _settings(asset).alias}, {})

    def supply(
        self, timeline: Timeline, asset: Asset, pinner: Pinner, recipe: Recipe[Model] | None, settle: float
    ) -> Supply:
        return ChallengerSupply(timeline, asset, pinner)

    def compute(self, recipe: Recipe[Model], assignment: Assignment) -> Result:
        from orchestration_assets.models.shadow import challenge

        return challenge(recipe, assignment)

    def checks(self, asset: Asset) -> dict[str, str]:
        return {}

    def recoveries(self, case: Case) -> Options:
        return for_a_halted_change(case)

    def icon(self, spec: Model) -> str:
        return "mlflow"

    def outside_change(self, asset: Asset) -> str:
        return f"moves {asset.declared_name}@{_settings(asset).alias} in the registry"


class Shadows(Gates):
    declared = SHADOW
    output = "The live evidence on which a challenger may become the champion"

    def recipe(self, site: Site, asset: Asset) -> Recipe[Model]:
        model = self.spec_of(asset)
        assert model.release
        recipe = self.stage_recipe(site.project, asset, model.evaluate, model.slices)
        parts = {GATES_PART: model.release.gates_digest, LIVE_PART: model.release.live_digest}
        return replace(recipe, parts=recipe.parts | parts)

    def supply(
        self, timeline: Timeline, asset: Asset, pinner: Pinner, recipe: Recipe[Model] | None, settle: float
    ) -> Supply:
        return LiveRows(timeline, asset, pinner)

    def permission(self, timeline: Timeline, asset: Asset) -> Permission:
        return InShadow(
            timeline, asset, LiveRows(timeline, asset, Pinner(asset, timeline, Heads(timeline.site.ledger)))
        )

    def compute(self, recipe: Recipe[Model], assignment: Assignment) -> Result:
        from orchestration_assets.models.shadow import judge

        return judge(recipe, assignment)

    def gates(self, asset: Asset) -> dict[str, Gate]:
        return _settings(asset).gates

    def recoveries(self, case: Case) -> Options:
        """No exception covers a live gate."""
        return for_a_halted_change(case)


def _settings(asset: Asset) -> Challenger:
    assert asset.release and asset.release.challenger
    return asset.release.challenger
