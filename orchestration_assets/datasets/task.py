"""Compute one partition of a dataset, with SQL or with Python."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa

from asset_checks.history.profiles import Profiler
from asset_checks.row_count.rules import rule_broken
from fullcount.assignment import Assignment
from fullcount.project.dataset import Dataset
from fullcount.project.spelling import as_declared
from fullcount.records import Result
from fullcount.releases.line import files_in
from fullcount.user_code.frames import from_frame
from fullcount.user_code.identity import origin_of
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.python_step import call, python_inputs, with_own_features
from orchestration_assets.tasks.sql_step import run_query, session
from orchestration_assets.tasks.tables import audit_again, audit_computed


def compute(recipe: Recipe[Dataset], assignment: Assignment) -> Result:
    dataset = recipe.spec
    with session(assignment, dataset.inputs, dataset.columns) as cursor:
        if dataset.sql:
            batches = run_query(cursor, assignment, dataset, recipe.texts["sql"], origin_of(dataset.sql))
            return publishable(dataset, assignment, batches)
        return publishable(dataset, assignment, [_call_function(dataset, assignment, cursor)])


def reaudit(recipe: Recipe[Dataset], assignment: Assignment, stored: Result) -> Result | None:
    assert stored.artifact
    names = [name for name, _ in stored.artifact.columns]
    if as_declared(names, recipe.spec) != names:  # a new `key` may respell a column
        return None
    return audited_again(recipe.spec, assignment, stored)


def audited_again(dataset: Dataset, assignment: Assignment, stored: Result) -> Result:
    assert stored.artifact
    profiler = Profiler(dataset, assignment) if dataset.has_history else None
    result = audit_again(assignment, dataset, stored, watch=profiler.add if profiler else None)
    if profiler:
        result = replace(
            result, profile=profiler.again(stored.profile, Path(assignment.store.path(stored.artifact.name)))
        )
    return _with_row_rule(dataset, assignment, result)


def publishable(dataset: Dataset, assignment: Assignment, batches: Iterable[pa.Table]) -> Result:
    """Audit and store a dataset's rows, wherever they were computed."""
    profiler = Profiler(dataset, assignment) if dataset.has_history else None
    audit, result = audit_computed(assignment, dataset, batches, watch=profiler.add if profiler else None)
    if profiler and not result.problems:
        result = replace(result, profile=profiler.profile(audit.path, audit.delivered))
    result = audit.keep(_with_row_rule(dataset, assignment, result))
    rows_in = sum(pinned.rows for pinned in assignment.inputs)
    return replace(result, rows_in=rows_in, content=result.artifact.digest if result.artifact else "")


def _with_row_rule(dataset: Dataset, assignment: Assignment, result: Result) -> Result:
    if not dataset.rows:
        return result
    pinned = assignment.input(dataset.rows.of or dataset.inputs[0].name)
    broken = rule_broken(dataset.rows, pinned.name, pinned.rows, result.rows_out)
    return replace(result, problems=(*result.problems, *broken))


def _call_function(dataset: Dataset, assignment: Assignment, cursor: duckdb.DuckDBPyConnection) -> pa.Table:
    assert dataset.python
    inputs, dates = python_inputs(assignment, cursor)
    with with_own_features(assignment, inputs):
        table = from_frame(call(assignment, dataset, dataset.python, **inputs), dates)
    for name, column in dataset.version_columns.items():
        versions = pa.repeat(pa.scalar(files_in(assignment.input(name)).version, pa.int64()), table.num_rows)
        table = (table.drop_columns(column) if column in table.column_names else table).append_column(column, versions)
    return table
