"""Compute one partition of a dataset, with SQL or with Python."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import duckdb
import pyarrow as pa

from asset_checks.row_count import rule_broken
from fullcount.assignment import Assignment
from fullcount.frames import from_frame, to_frame
from fullcount.project.dataset import Dataset
from fullcount.records import Result
from orchestration_assets.tasks.python_step import call
from orchestration_assets.tasks.recipe import Recipe
from orchestration_assets.tasks.sql_step import origin_of, read_input, run_query, session
from orchestration_assets.tasks.tables import audit_again, audit_computed


def compute(recipe: Recipe[Dataset], assignment: Assignment) -> Result:
    dataset = recipe.spec
    with session(assignment, dataset.inputs) as cursor:
        if dataset.sql:
            batches = run_query(cursor, assignment, dataset, recipe.texts["sql"], origin_of(dataset.sql))
            return publishable(dataset, assignment, batches)
        return publishable(dataset, assignment, [_call_function(dataset, assignment, cursor)])


def reaudit(recipe: Recipe[Dataset], assignment: Assignment, stored: Result) -> Result:
    return _with_row_rule(recipe.spec, assignment, audit_again(assignment, recipe.spec, stored))


def publishable(dataset: Dataset, assignment: Assignment, batches: Iterable[pa.Table]) -> Result:
    """Audit and store a dataset's rows, wherever they were computed."""
    audit, result = audit_computed(assignment, dataset, batches)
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
    return from_frame(call(assignment, dataset, dataset.python, **inputs), dates)


def python_inputs(assignment: Assignment, cursor: duckdb.DuckDBPyConnection) -> tuple[dict[str, Any], set[str]]:
    """Return the inputs as frames and models, and the names of the columns that hold dates."""
    inputs: dict[str, Any] = {}
    dates: set[str] = set()
    for pinned in assignment.inputs:
        if (artifact := pinned.pins[0].artifact).endswith(".parquet"):
            table = read_input(cursor, pinned.name)
            dates.update(field.name for field in table.schema if pa.types.is_date(field.type))
            inputs[pinned.name] = to_frame(table)
        else:
            from fullcount.model_files import load_model

            inputs[pinned.name] = load_model(assignment.root, assignment.store.path(artifact))
    return inputs, dates
