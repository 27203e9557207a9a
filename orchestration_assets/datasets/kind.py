"""A dataset, as the engine, `explain` and `check` know it."""

from collections.abc import Iterable
from typing import cast

from asset_checks.history.identity import profile_parts
from fullcount.assignment import Assignment
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.dataset import DATASET, Dataset
from fullcount.records import Attempt, Result
from fullcount.site import Site
from fullcount.user_code.identity import THIS_RELEASE, library_parts, sql_of
from orchestration_assets.lint.linter import Linter
from orchestration_assets.lint.shapes import Shape
from orchestration_assets.protocol.kind import AssetKind
from orchestration_assets.protocol.permission import Permission
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.key_parts import check_parts, computed_parts, function_parts, own_checks, shape_part
from orchestration_assets.tasks.schema_columns import with_model_columns


class _ForWhatItReads(Permission):
    def is_same_work(self, before: Attempt, draft: Attempt) -> bool:
        """A query that names its columns has no part in the others."""
        from fullcount.user_code.sql_guard import names_its_columns
        from orchestration_assets.tasks.same_rows import read_the_same

        sql = cast(Dataset, self.asset.spec).sql
        if sql and names_its_columns(sql_of(self.site.project.root, sql)[0]):
            return read_the_same(self.site, self.asset, before, draft)
        return super().is_same_work(before, draft)


class Datasets(AssetKind[Dataset]):
    declared = DATASET
    output = "A checked table, computed from its inputs"
    group = "datasets"
    feeds_into = frozenset({"model", "report"})

    def recipe(self, site: Site, asset: Asset) -> Recipe[Dataset]:
        project, texts = site.project, {}
        parts = computed_parts(project, asset, self.spec_of(asset))
        dataset = with_model_columns(project, self.spec_of(asset))
        parts |= {"schema": shape_part(dataset)} | library_parts(["duckdb", "pyarrow"])
        if dataset.python:
            parts |= function_parts(project, dataset, dataset.python) | library_parts(["pandas", "numpy"])
        if dataset.sql:
            texts["sql"], code = sql_of(project.root, dataset.sql)
            parts |= code
        checks = check_parts(project, dataset) | dataset.model_dump(include={"rows"})
        checks |= profile_parts(dataset) if dataset.has_history else {}
        own, own_parts = own_checks(project, asset)
        return Recipe(
            dataset,
            parts | ({} if dataset.job else THIS_RELEASE),
            checks | own_parts,
            texts,
            own_checks=own,
            columns=dataset.columns,
        )

    def permission(self, timeline: Timeline, asset: Asset) -> Permission:
        return _ForWhatItReads(timeline, asset)

    def compute(self, recipe: Recipe[Dataset], assignment: Assignment) -> Result:
        from orchestration_assets.datasets.task import compute

        return compute(recipe, assignment)

    def reaudit(self, recipe: Recipe[Dataset], assignment: Assignment, stored: Result) -> Result | None:
        from orchestration_assets.datasets.task import reaudit

        return reaudit(recipe, assignment, stored)

    def history(self, asset: Asset) -> Dataset | None:
        return self.spec_of(asset) if self.spec_of(asset).has_history else None

    def lint(self, linter: Linter, spec: Dataset) -> Shape:
        linter.check_reads(spec)
        if spec.python:
            linter.check_function(spec, spec.python, ("python",), 0, [item.name for item in spec.inputs])
        shape = linter.check_query(spec, spec.sql, ("sql",)) if spec.sql else Shape()
        shape = linter.with_own_columns(linter.with_schema(spec), shape, segments=spec.segments)
        versions = dict.fromkeys(spec.version_columns.values() if shape.types else (), "BIGINT")
        return Shape(shape.types | versions, shape.is_complete)

    def icon(self, spec: Dataset) -> str:
        return "pandas" if spec.python else "duckdb"

    def other_inputs(self, spec: Dataset) -> Iterable[str]:
        return [*spec.reads, *spec.uses]
