"""Train a model on its pinned window, once the data for training and for evaluation have passed their checks."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa

from fullcount.assignment import Assignment
from fullcount.project.model import EVALUATION_DATA, TRAINING_DATA, Model
from fullcount.records import PARTITION_COLUMN, SCHEMA, Pinned, Problem, Result
from fullcount.user_code.frames import to_frame
from fullcount.wording import listed
from orchestration_assets.models.saving import saved
from orchestration_assets.models.user_calls import with_traceback
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.python_step import call
from orchestration_assets.tasks.sql_step import read_input, session
from orchestration_assets.tasks.tables import audit_computed

_TRIAL_ROWS = 100


def compute(recipe: Recipe[Model], assignment: Assignment) -> Result:
    spec = recipe.spec
    assert spec.train
    frames, result = checked_frames(spec, assignment, TRAINING_DATA, EVALUATION_DATA)
    if result.problems:
        return result
    trial = frames[TRAINING_DATA].head(_TRIAL_ROWS)[list(spec.features)].copy()
    with with_traceback(assignment.root):
        model = call(assignment, spec, spec.train.python, frames[TRAINING_DATA])
    if not hasattr(model, "predict"):
        message = f"{spec.train.python} returned {type(model).__name__}. It must return a model with `predict`."
        return replace(result, problems=(Problem(SCHEMA, message),))
    artifact = assignment.store.put(saved(assignment, model, trial))
    return replace(result, artifact=artifact, content=artifact.digest)


def reaudit(recipe: Recipe[Model], assignment: Assignment, stored: Result) -> Result:
    _, result = checked_frames(recipe.spec, assignment, TRAINING_DATA, EVALUATION_DATA)
    return replace(result, artifact=stored.artifact, content=stored.content)


def checked_frames(spec: Model, assignment: Assignment, *names: str) -> tuple[dict[str, pd.DataFrame], Result]:
    """Read and check some of a model's inputs. The result counts the rows of the first."""
    rows = assignment.input(names[0]).rows
    frames, result = {}, Result(rows_in=rows, rows_out=rows)
    with session(assignment) as cursor:
        for name in names:
            table = read_input(cursor, name)
            found = _check(spec, assignment, table)
            problems = (Problem(problem.check, f"The {name} data: {problem.message}") for problem in found.problems)
            result = replace(
                result,
                problems=(*result.problems, *problems),
                failing_rows=(*result.failing_rows, *found.failing_rows),
                details=result.details | describe_window(assignment.input(name)),
            )
            frames[name] = to_frame(table.drop_columns([PARTITION_COLUMN]))
    return frames, result


def frame_of(assignment: Assignment, pinned: Pinned) -> pd.DataFrame:
    with session(replace(assignment, inputs=(pinned,))) as cursor:
        return to_frame(read_input(cursor, pinned.name).drop_columns([PARTITION_COLUMN]))


def describe_window(pinned: Pinned) -> dict[str, str]:
    first, last = pinned.pins[0].partition, pinned.pins[-1].partition
    return {
        f"{pinned.name}_window": f"{pinned.asset} {first} to {last}",
        f"{pinned.name}_snapshot": pinned.digest,
    }


def _check(spec: Model, assignment: Assignment, table: pa.Table) -> Result:
    if lacking := [name for name in (*spec.features, spec.target, *spec.slices) if name not in table.column_names]:
        return Result(
            problems=(Problem(SCHEMA, f"it lacks {listed(lacking)}. It has {listed(table.column_names, 12)}."),)
        )
    audit, result = audit_computed(assignment, spec, [table], not_null=(spec.target,))
    audit.discard()
    return result
