"""Measure the champion beside a candidate, on rows that neither has learnt from."""

from typing import Any

import numpy as np

from asset_checks.gates import Rival, Rows
from fullcount.assignment import Assignment
from fullcount.project.model import Model
from fullcount.project.stages import EVALUATION_DATA
from fullcount.releases.line import Champion
from fullcount.releases.loading import model_of
from fullcount.releases.own_features import own_features
from fullcount.user_code.loader import describe_error
from orchestration_assets.models.evaluation import measure, metrics_of
from orchestration_assets.models.rows import labelled_after
from orchestration_assets.models.skew import watching


def rival_of(
    spec: Model, assignment: Assignment, champion: Champion, seen: tuple[str, str], own: Any, rows: Rows
) -> Rival:
    """`seen` has the last partition that the champion has learnt from, and then the last before its refit."""
    if not (champion.digest and all(map(assignment.store.holds, filter(None, (champion.model, champion.package))))):
        return Rival(champion.version, trouble="the store has no copy of it")
    window = assignment.input(EVALUATION_DATA)
    before_refit = window.pins[-1].partition <= seen[0]
    if not (unseen := tuple(pin for pin in window.pins if pin.partition > seen[before_refit])):
        return Rival(champion.version, trouble=f"it was trained on data up to {seen[0]}, so on the whole window")
    try:
        frame = labelled_after(spec, assignment, EVALUATION_DATA, seen[before_refit])
        model = model_of(assignment, champion, before_refit)
        theirs = list(measure(spec, assignment, model, frame, champion))
        if _is_misread(spec, assignment, champion, model, own, frame):
            trouble = f"{spec.evaluate.python} calls `predict`, which gives its labels and the candidate's numbers"
            return Rival(champion.version, trouble=trouble)
        if unseen == window.pins:
            return Rival(champion.version, theirs, rows, "before its refit" if before_refit else "")
        scope = f"on {unseen[0].partition} to {unseen[-1].partition}, which it was not trained on"
        return Rival(champion.version, theirs, list(measure(spec, assignment, own, frame)), scope)
    except Exception as error:
        trouble = describe_error(error, assignment.root).partition("\n")[0][:300]
        return Rival(champion.version, trouble=trouble.removesuffix("."))


def _is_misread(spec: Model, assignment: Assignment, files: Champion, model: Any, own: Any, frame: Any) -> bool:
    """A booster's `predict` gives chances. A function that is written for it would underrate a classifier."""
    if not hasattr(model, "predict_proba") or hasattr(own, "predict_proba"):
        return False
    answers = []
    for each, released in ((model, files), (own, Champion())):
        with (
            own_features(assignment.store, released, each, spec.features, [frame]),
            watching(each, len(frame)) as calls,
        ):
            metrics_of(spec, assignment, each, frame)
        answers.append([call.answer for call in calls if call.method == "predict"])
    theirs, ours = ([a.dtype.kind == "f" and bool(np.nan_to_num(a % 1).any()) for a in found] for found in answers)
    return bool(theirs) and not any(theirs) and any(ours)
