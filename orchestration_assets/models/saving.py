"""Save a model in the first format from which it comes back predicting the same."""

import uuid
from pathlib import Path
from typing import Any

import pandas as pd

from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.releases.agreement import are_equal
from fullcount.user_code.model_files import PICKLE, SKOPS, load_model, save_model
from orchestration_assets.models.user_calls import predictions, with_traceback


def saved(assignment: Assignment, model: Any, trial: pd.DataFrame, before_refit: Path | None = None) -> Path:
    root, scratch, fault = assignment.root, assignment.scratch, ""
    context = "The model cannot predict from a frame of just its `features`, which is what its consumers send."
    with with_traceback(root, context):
        predictions(model, "predict", trial.copy())
    for suffix in (SKOPS, PICKLE):
        path = scratch / f"{uuid.uuid4().hex}{suffix}"
        try:
            save_model(root, model, path, before_refit)
            copy = load_model(root, scratch, path)
            if are_equal(*(predictions(each, "predict", trial.copy()) for each in (model, copy))):
                return path
            fault = "Once saved and loaded, it predicts differently. Are its predictions random?"
        except Exception as error:
            fault = f"{type(error).__name__}: {error}"
    raise FullcountError(f"The model, a {type(model).__name__}, cannot be saved by skops or as a pickle. {fault}")
