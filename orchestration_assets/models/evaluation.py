"""Evaluate one model on one snapshot, overall and by slice. The result is a table like any other."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import pandas as pd
import pyarrow as pa

from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.project.columns import Tabular
from fullcount.project.model import TRAINED, Model
from fullcount.project.stages import EVALUATION_DATA
from fullcount.records import SCHEMA, Problem, Result
from fullcount.releases.line import Champion, files_in
from fullcount.releases.loading import model_of
from fullcount.releases.own_features import own_features
from orchestration_assets.models.rows import checked_tables, frame_of, snapshot_of
from orchestration_assets.models.user_calls import with_traceback
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.python_step import call
from orchestration_assets.tasks.tables import audit_computed

MOST_SLICES = 1000
# slice_column and slice_value are null on the rows for the whole snapshot.
MEASURED = [(name, pa.string()) for name in ("slice_column", "slice_value")]
MEASURED += [("row_count", pa.int64()), ("metric", pa.string()), ("value", pa.float64())]
COLUMNS = pa.schema([("model_digest", pa.string()), ("snapshot", pa.string()), *MEASURED])


def compute(recipe: Recipe[Model], assignment: Assignment) -> Result:
    spec = recipe.spec
    tables, checked = checked_tables(spec, assignment, EVALUATION_DATA)
    if checked.problems:
        return checked
    files = files_in(assignment.input(TRAINED))
    identity = {"model_digest": files.digest, "snapshot": snapshot_of(spec, assignment, EVALUATION_DATA)}
    model = model_of(assignment, files, before_refit=True)
    rows = [identity | row for row in measure(spec, assignment, model, frame_of(tables[EVALUATION_DATA]))]
    audit, result = audit_computed(assignment, Tabular(), [pa.Table.from_pylist(rows, COLUMNS)])
    if not rows:
        result = replace(result, problems=(Problem(SCHEMA, f"{spec.evaluate.python} returned no metrics."),))
    overall = {row["metric"]: row["value"] for row in rows if row["slice_column"] is None and row["value"] is not None}
    result = audit.keep(replace(result, rows_in=checked.rows_in, details=checked.details | identity | overall))
    return replace(result, content=result.artifact.digest if result.artifact else "")


def measure(
    spec: Model, assignment: Assignment, model: Any, frame: pd.DataFrame, released: Champion | None = None
) -> Iterator[dict[str, Any]]:
    """Yield a row for each metric of the whole frame and of each slice. A `released` model gets its own features."""
    for column, value, part in _slices(spec, frame):
        with own_features(assignment.store, released or Champion(), model, spec.features, [part]):
            metrics = metrics_of(spec, assignment, model, part)
        for metric, number in metrics.items():
            figure: float | None = None if pd.isna(number) else float(number)
            yield {
                "slice_column": column,
                "slice_value": value,
                "row_count": len(part),
                "metric": str(metric),
                "value": figure,
            }


def metrics_of(spec: Model, assignment: Assignment, model: Any, frame: pd.DataFrame) -> Mapping[Any, Any]:
    with with_traceback(assignment.root):
        metrics = call(assignment, spec, spec.evaluate.python, model, frame.copy())
    if not isinstance(metrics, Mapping) or not all(v is None or isinstance(v, Real) for v in metrics.values()):
        raise FullcountError(f"{spec.evaluate.python} must return a dict of numbers, like {{'auc': 0.8}}.")
    return metrics


def _slices(spec: Model, frame: pd.DataFrame) -> Iterator[tuple[str | None, str | None, pd.DataFrame]]:
    yield None, None, frame
    for column in spec.slices:
        groups = frame.groupby(column, dropna=False)
        if groups.ngroups > MOST_SLICES:
            raise FullcountError(f"{column} has {groups.ngroups:,} values, and a slice may have {MOST_SLICES:,}.")
        for value, part in groups:
            yield column, None if part[column].isna().all() else str(value), part.reset_index(drop=True)
