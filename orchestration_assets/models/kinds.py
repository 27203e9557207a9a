"""A model and its evaluation, as the engine, `explain` and `check` know them."""

from collections.abc import Iterable
from dataclasses import replace

from fullcount.assignment import Assignment
from fullcount.digests import digest_of
from fullcount.edges.pins import Pinner
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.graph import Project
from fullcount.project.model import EVALUATION, MODEL, Model
from fullcount.project.stages import EVALUATION_DATA, Stage, labels_of
from fullcount.records import Result
from fullcount.site import Site
from fullcount.user_code.identity import library_parts
from orchestration_assets.lint.linter import Linter
from orchestration_assets.lint.shapes import Shape
from orchestration_assets.models.leaks import Leaks, SoundInputs, rows_due
from orchestration_assets.models.tracking import ARGUMENT
from orchestration_assets.protocol.kind import AssetKind
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.protocol.supply import Supply
from orchestration_assets.tasks.key_parts import check_parts, computed_parts, function_parts, shape_part
from orchestration_assets.tasks.schema_columns import with_model_columns


class ModelKind(AssetKind[Model]):
    """What a model's assets share."""

    group = "models"

    def supply(
        self, timeline: Timeline, asset: Asset, pinner: Pinner, recipe: Recipe[Model] | None, settle: float
    ) -> Supply:
        return SoundInputs(timeline, asset, pinner, self._reads_first(asset))

    def obstacles(self, timeline: Timeline, asset: Asset) -> Iterable[tuple[str, str]]:
        leak = self._reads_first(asset) and Leaks(timeline, asset.declared_name).first_in(rows_due(timeline, asset))
        return [("leak", leak)] if leak else []

    def _reads_first(self, asset: Asset) -> bool:
        return asset.kind is (MODEL if self.spec_of(asset).train else EVALUATION)

    def lint(self, linter: Linter, spec: Model) -> Shape | None:
        return None

    def icon(self, spec: Model) -> str:
        return "scikitlearn"

    def other_inputs(self, spec: Model) -> Iterable[str]:
        return [*spec.reads, *spec.uses]

    def stage_recipe(self, project: Project, asset: Asset, stage: Stage, slices: tuple[str, ...]) -> Recipe[Model]:
        parts = computed_parts(project, asset, self.spec_of(asset))
        model = with_model_columns(project, self.spec_of(asset))
        parts |= function_parts(project, model, stage.python) | library_parts(["pandas", "numpy", "sklearn", "skops"])
        parts["schema"] = digest_of([model.features, model.target, slices])
        parts |= {"labels": digest_of(model.labels.model_dump())} if model.labels else {}
        return Recipe(model, parts, check_parts(project, model) | {"types": shape_part(model)})


class Models(ModelKind):
    declared = MODEL
    output = "A trained model, with the code that it runs"

    def recipe(self, site: Site, asset: Asset) -> Recipe[Model]:
        spec = self.spec_of(asset)
        assert spec.train
        recipe = self.stage_recipe(site.project, asset, spec.train, ())
        return replace(recipe, checked_inputs=(EVALUATION_DATA, labels_of(EVALUATION_DATA)))

    def compute(self, recipe: Recipe[Model], assignment: Assignment) -> Result:
        from orchestration_assets.models.training import compute

        return compute(recipe, assignment)

    def reaudit(self, recipe: Recipe[Model], assignment: Assignment, stored: Result) -> Result:
        from orchestration_assets.models.training import reaudit

        return reaudit(recipe, assignment, stored)

    def lint(self, linter: Linter, spec: Model) -> None:
        linter.check_reads(spec)
        if spec.train:
            tracked = spec.but(params={ARGUMENT: None} | spec.params)
            linter.check_function(tracked, spec.train.python, ("train", "python"), 1, list(spec.train.inputs))
        linter.check_function(spec, spec.evaluate.python, ("evaluate", "python"), 2, [])
        declared = [name for name, column in linter.with_schema(spec).columns.items() if column.required]
        named = {"features": spec.features, "target": [spec.target], "slices": spec.slices, "columns": declared}
        if spec.labels:
            named = {setting: [name for name in names if name != spec.target] for setting, names in named.items()}
            named["labels"] = spec.labels.key
            linter.require_columns(spec.labels.asset, [*spec.labels.key, spec.target], ("labels",), exact_case=True)
        for setting, names in named.items():
            linter.require_columns(spec.input, names, (setting,), exact_case=True)


class Evaluations(ModelKind):
    declared = EVALUATION
    output = "A table of one model's metrics on one snapshot, overall and by slice"

    def recipe(self, site: Site, asset: Asset) -> Recipe[Model]:
        model = self.spec_of(asset)
        return self.stage_recipe(site.project, asset, model.evaluate, model.slices)

    def compute(self, recipe: Recipe[Model], assignment: Assignment) -> Result:
        from orchestration_assets.models.evaluation import compute

        return compute(recipe, assignment)

    def lint(self, linter: Linter, spec: Model) -> Shape:
        from orchestration_assets.models.evaluation import COLUMNS

        return linter.binder.of_schema(COLUMNS)
