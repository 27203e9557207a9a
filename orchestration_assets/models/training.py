"""Train a model on its pinned window, once the data for training and for evaluation have passed their checks."""

from dataclasses import asdict, replace
from pathlib import Path

import pyarrow as pa

from fullcount.assignment import Assignment
from fullcount.errors import BadInput
from fullcount.project.model import Model
from fullcount.project.stages import EVALUATION_DATA, REFIT_DATA, TRAINING_DATA, beside
from fullcount.records import Problem, Result
from fullcount.releases.notes import NOTES, Notes
from fullcount.user_code.frames import to_frame
from orchestration_assets.models.references import profile_of
from orchestration_assets.models.rows import checked_tables, frame_of
from orchestration_assets.models.saving import saved
from orchestration_assets.models.tracking import ARGUMENT, Tracker
from orchestration_assets.models.user_calls import with_traceback
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.python_step import call
from orchestration_assets.tasks.sql_step import read_input, session

_TRIAL_ROWS = 100


def compute(recipe: Recipe[Model], assignment: Assignment) -> Result:
    spec = recipe.spec
    tables, result = _checked(spec, assignment)
    if result.problems:
        return result
    try:
        file, notes = _fitted(spec, assignment, TRAINING_DATA, tables[TRAINING_DATA])
        if spec.refit:
            file, notes = _fitted(spec, assignment, REFIT_DATA, tables[REFIT_DATA], before_refit=file)
    except BadInput as error:
        return replace(result, problems=(Problem(error.check, str(error)),))
    artifact = assignment.store.put(file)
    return replace(result, artifact=artifact, content=artifact.digest, details=result.details | {NOTES: asdict(notes)})


def reaudit(recipe: Recipe[Model], assignment: Assignment, stored: Result) -> Result:
    _, result = _checked(recipe.spec, assignment)
    details = result.details | {NOTES: stored.details.get(NOTES, {})}
    return replace(result, artifact=stored.artifact, content=stored.content, details=details)


def _checked(spec: Model, assignment: Assignment) -> tuple[dict[str, pa.Table], Result]:
    stages = [*([REFIT_DATA] if spec.refit else []), TRAINING_DATA, EVALUATION_DATA]
    tables, result = checked_tables(spec, assignment, *stages)
    return tables, result if result.problems else replace(result, profile=profile_of(tables[stages[0]], spec.features))


def _fitted(
    spec: Model, assignment: Assignment, stage: str, table: pa.Table, before_refit: Path | None = None
) -> tuple[Path, Notes]:
    assert spec.train
    with session(assignment) as cursor:
        others = {name: to_frame(read_input(cursor, beside(stage, name))) for name in spec.train.inputs}
    frame, tracker = frame_of(table), Tracker()
    trial = frame.head(_TRIAL_ROWS)[list(spec.features)].copy()
    with with_traceback(assignment.root):
        model = call(assignment, spec, spec.train.python, frame, _offered={ARGUMENT: tracker}, **others)
    if not hasattr(model, "predict"):
        raise BadInput(f"{spec.train.python} returned {type(model).__name__}. It must return a model with `predict`.")
    return saved(assignment, model, trial, before_refit), tracker.notes(model, {"seed": spec.seed} | spec.params)
