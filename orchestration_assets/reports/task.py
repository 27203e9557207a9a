"""Run a report's queries, check each, and render the page."""

import uuid
from dataclasses import replace

import pyarrow as pa

from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.project.report import Report
from fullcount.records import Problem, Result
from fullcount.user_code.identity import origin_of
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.reports.page import render_page
from orchestration_assets.tasks.sql_step import run_query, session
from orchestration_assets.tasks.tables import audit_computed

MOST_ROWS = 100_000  # of one query: a page is for people


def compute(recipe: Recipe[Report], assignment: Assignment) -> Result:
    tables, result = _checked_queries(recipe, assignment)
    if result.problems:
        return result
    path = assignment.scratch / f"{uuid.uuid4().hex}.html"
    template = recipe.texts.get(recipe.spec.template or "")
    path.write_text(render_page(recipe.spec, assignment, tables, template), encoding="utf-8")
    artifact = assignment.store.put(path)
    return replace(result, artifact=artifact, content=artifact.digest)


def reaudit(recipe: Recipe[Report], assignment: Assignment, stored: Result) -> Result:
    """A page does not keep its queries' rows, so they are run again. The page itself is not rendered again."""
    return replace(_checked_queries(recipe, assignment)[1], artifact=stored.artifact, content=stored.content)


def _checked_queries(recipe: Recipe[Report], assignment: Assignment) -> tuple[dict[str, pa.Table], Result]:
    report, tables = recipe.spec, {}
    result = Result(rows_in=sum(pinned.rows for pinned in assignment.inputs))
    with session(assignment, report.inputs) as cursor:
        for name, query in report.queries.items():
            batches = []
            for batch in run_query(cursor, assignment, report, recipe.texts[name], f"{origin_of(query.sql)} of {name}"):
                batches.append(batch)
                if sum(map(len, batches)) > MOST_ROWS:
                    raise FullcountError(
                        f"The query {name} has over {MOST_ROWS:,} rows. Aggregate them, or add a LIMIT."
                    )
            tables[name] = pa.concat_tables(batches)
            audit, found = audit_computed(assignment, query, [tables[name]])
            audit.discard()
            problems = (Problem(problem.check, f"The query {name}: {problem.message}") for problem in found.problems)
            result = replace(
                result,
                rows_out=result.rows_out + found.rows_out,
                problems=(*result.problems, *problems),
                failing_rows=(*result.failing_rows, *found.failing_rows),
                details=result.details | {f"rows of {name}": found.rows_out},
            )
    return tables, result
