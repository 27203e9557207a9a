"""What a model's features and predictions looked like before it was released. Drift is measured from there."""

from typing import Any

import pandas as pd
import pyarrow as pa

from asset_checks.drift import Spreads, decoded, encoded, spreads_of
from fullcount.assignment import Assignment
from fullcount.ledger.attempts import attempts_where
from fullcount.ledger.database import Ledger
from fullcount.ledger.tables import attempts
from fullcount.project.model import Model
from fullcount.project.release import gates_of
from fullcount.records import PARTITION_COLUMN, Profile, Status
from fullcount.releases.agreement import as_columns
from fullcount.releases.line import Champion
from fullcount.releases.loading import package_of
from fullcount.releases.own_features import Interface, interface_of
from fullcount.releases.training import trainings_of
from fullcount.user_code.frames import to_frame
from orchestration_assets.models.user_calls import predictions

PREDICTION = "_prediction"
_MOST_OUTPUTS, _MOST_ROWS = 10, 200_000


def interface_for(spec: Model, assignment: Assignment, files: Champion) -> Interface:
    """A version keeps its own, whatever the project file says since."""
    assert spec.release
    own = interface_of(assignment.store, files)
    return own if own and own.features else Interface(list(spec.features), spec.release.predict)


def predicted(spec: Model, assignment: Assignment, files: Champion, model: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """Return what the version's consumers get, with a column for each output."""
    features, method = interface_for(spec, assignment, files)
    if files.model:
        answer = predictions(model, method, frame[features].copy())
    else:
        package = package_of(assignment, files)
        answer = package.predict(package.inputs(frame, spec.features))
    outputs = pd.DataFrame(as_columns(answer)[:, :_MOST_OUTPUTS]).infer_objects()
    if files.model and method == "predict_proba" and outputs.shape[1] == 2:
        outputs = outputs[[1]]
    return outputs.rename(columns=lambda at: f"{PREDICTION}_{at}" if outputs.shape[1] > 1 else PREDICTION)


def profile_of(table: pa.Table, features: tuple[str, ...], outputs: pd.DataFrame | None = None) -> Profile:
    step = table.num_rows // _MOST_ROWS + 1
    some = table.select([*features, PARTITION_COLUMN])[::step]
    frame = to_frame(some.select(features)) if features else pd.DataFrame(index=range(some.num_rows))
    frame = frame if outputs is None else frame.join(outputs[::step].reset_index(drop=True))
    return Profile(sketch=encoded(spreads_of(frame, some[PARTITION_COLUMN].to_numpy())))


def reference_of(ledger: Ledger, model: str, files: Champion) -> Spreads:
    """Features go by training. Predictions go by evaluation, since those for the training rows are too confident."""
    columns = attempts.c
    judged = attempts_where(
        ledger,
        columns.asset == gates_of(model),
        columns.status == Status.PUBLISHED,
        columns.record.contains(files.digest),
    )
    found: Spreads = {}
    for made in (
        [one for one in judged if one.result.content == files.digest],
        trainings_of(ledger, model, files.model),
    ):
        found |= decoded(next(filter(None, (attempt.result.profile.sketch for attempt in made)), ""))
    return found
