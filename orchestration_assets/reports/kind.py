"""A report, as the engine, `explain` and `check` know it."""

from collections.abc import Iterable
from typing import Any

from fullcount.assignment import Assignment
from fullcount.destinations.pages import page_path
from fullcount.digests import digest_of, digest_of_text
from fullcount.errors import FullcountError
from fullcount.project.asset import Asset
from fullcount.project.graph import Project
from fullcount.project.report import REPORT, Report
from fullcount.records import Attempt, Result
from fullcount.site import Site
from fullcount.user_code.identity import THIS_RELEASE, library_parts, sql_of, text_of
from orchestration_assets.lint.linter import Linter
from orchestration_assets.protocol.kind import AssetKind
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.key_parts import check_parts, computed_parts, shape_part
from orchestration_assets.tasks.schema_columns import with_model_columns


class Reports(AssetKind[Report]):
    declared = REPORT
    output = "An HTML page in published/"
    group = "reports"

    def recipe(self, site: Site, asset: Asset) -> Recipe[Report]:
        project, report, texts = site.project, self.spec_of(asset), {}
        parts = computed_parts(project, asset, report)
        queries = {name: with_model_columns(project, query) for name, query in report.queries.items()}
        for name, query in queries.items():
            texts[name], code = sql_of(project.root, query.sql)
            parts |= {f"{part} ({name})": digest for part, digest in code.items()}
        if report.template:
            texts[report.template] = text_of(project.root, report.template)
            parts[f"template {report.template}"] = digest_of_text(texts[report.template])
        parts["title"] = digest_of([report.title, report.description])
        parts["schema"] = digest_of([(name, shape_part(query)) for name, query in queries.items()])
        checks = {name: check_parts(project, query) for name, query in queries.items()}
        return Recipe(
            report.but(queries=queries),
            parts | library_parts(["duckdb", "jinja2", "matplotlib"]) | THIS_RELEASE,
            checks,
            texts,
        )

    def compute(self, recipe: Recipe[Report], assignment: Assignment) -> Result:
        from orchestration_assets.reports.task import compute

        return compute(recipe, assignment)

    def reaudit(self, recipe: Recipe[Report], assignment: Assignment, stored: Result) -> Result:
        from orchestration_assets.reports.task import reaudit

        return reaudit(recipe, assignment, stored)

    def lint(self, linter: Linter, spec: Report) -> None:
        import jinja2

        linter.check_reads(spec)
        for name, query in spec.queries.items():
            at = ("queries", name)
            linter.with_own_columns(linter.with_schema(query, at), linter.check_query(spec, query.sql, at), at)
        if spec.template:
            with linter.catching("bad_template", ("template",)):
                try:
                    jinja2.Environment(autoescape=True).parse(text_of(linter.project.root, spec.template))
                except jinja2.TemplateSyntaxError as error:
                    raise FullcountError(f"{spec.template} line {error.lineno}: {error.message}") from None

    def icon(self, spec: Report) -> str:
        return "html"

    def other_inputs(self, spec: Report) -> Iterable[str]:
        return [*spec.reads, *spec.uses]

    def metadata(self, project: Project, attempt: Attempt) -> dict[str, Any]:
        return {"page": page_path(project, attempt.asset, attempt.partition)}
