"""Package a candidate as it would be served, and put it through its gates. Nothing is changed in the registry."""

import json
import math
import uuid
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from asset_checks.gates import judge_metric
from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.project.model import EVALUATION_DATA, METRICS, TRAINED, Model
from fullcount.records import SCHEMA, Problem, Result
from fullcount.releases.candidates import Candidate, Verdict, Waiver
from fullcount.releases.line import Champion, champion_in, files_in
from fullcount.releases.loading import model_of
from fullcount.releases.registry.packages import fingerprint_of, zip_folder
from fullcount.releases.registry.packaging import as_served, write_model_folder
from orchestration_assets.models.rivals import rival_of
from orchestration_assets.models.serving_trial import ServingTrial
from orchestration_assets.models.training import checked_frames
from orchestration_assets.models.user_calls import with_traceback
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.receipts import with_receipt

_SAMPLE_ROWS = 20


def compute(recipe: Recipe[Model], assignment: Assignment) -> Result:
    spec, policy, terms = recipe.spec, recipe.spec.release, json.loads(recipe.texts["terms"])
    assert policy
    trained, window = assignment.input(TRAINED), assignment.input(EVALUATION_DATA)
    files = files_in(trained)
    if files.digest != terms["digest"]:
        raise FullcountError(f"{trained.asset} was trained again during the run. Run again.")
    frames, checked = checked_frames(spec, assignment, EVALUATION_DATA)
    checked = replace(checked, content=files.digest)
    rows = pq.read_table(assignment.store.path(assignment.input(METRICS).pins[0].artifact)).to_pylist()
    if checked.problems:
        return checked
    message = ""
    if any((row["model_digest"], row["snapshot"]) != (files.digest, window.digest) for row in rows):
        message = f"This model has no evaluation on this snapshot yet. See {assignment.input(METRICS).asset}."
    elif window.pins[0].partition <= terms["seen"]:
        message = f"This model was trained on part of the evaluation window. See `fullcount status {trained.asset}`."
    if message:
        return replace(checked, problems=tuple(Problem(name, message) for name in policy.gates or [SCHEMA]))
    frame, folder = frames[EVALUATION_DATA], assignment.scratch / uuid.uuid4().hex / "model"
    try:
        with with_traceback(assignment.root):
            model, sample = model_of(assignment, files), as_served(_sample(frame[list(spec.features)]))
            path = Path(assignment.store.path(files.model))
            write_model_folder(assignment.root, model, path, sample, policy.predict, folder)
            trial = ServingTrial(spec, assignment, folder, frame)
            trial.require_same_as(model)
            evaluated = model_of(assignment, files, before_refit=True)
            skew = trial.skew(evaluated)
            verdicts = {name: trial.latency(name, gate) for name, gate in policy.gates.items() if gate.latency_ms}
    except FullcountError as error:
        return replace(checked, problems=(Problem(SCHEMA, f"The model cannot be served by MLflow. {error}"),))
    if any(not problem.is_warning for problem in skew):
        return replace(checked, problems=tuple(skew))
    champion = champion_in(terms["champion"])
    is_compared = any(gate.against for gate in policy.gates.values())
    rival = (
        rival_of(spec, assignment, champion, terms["rival_seen"], evaluated, rows) if champion and is_compared else None
    )
    measured = {name: judge_metric(name, gate, rows, rival) for name, gate in policy.gates.items() if gate.metric}
    waivers = {waiver["gate"]: Waiver(**waiver) for waiver in terms["exceptions"]}
    gates = [_excepted((verdicts | measured)[name], waivers.get(name)) for name in policy.gates]
    problems = tuple(Problem(gate.check, gate.in_words) for gate in gates if not gate.passed and not gate.waiver)
    overall = {row["metric"]: row["value"] for row in rows if row["slice_column"] is None and row["value"] is not None}
    metrics = {name: value for name, value in overall.items() if math.isfinite(value)}
    files = files if problems else _stored(assignment, files, folder, sample)
    candidate = Candidate(files, champion, window.digest, checked.details["evaluation_window"], metrics, gates)
    problems += tuple(skew if measured else ())
    return with_receipt(assignment, replace(checked, problems=problems, details=candidate.as_details()))


def _sample(features: pd.DataFrame) -> pd.DataFrame:
    """Return a few rows, with a null and a value of each column that has them, so that the signature fits all."""
    nulls = features.isna()
    chosen = {*features.index[:_SAMPLE_ROWS], *nulls.idxmax(), *nulls.idxmin()}
    return features[features.index.isin(chosen)].reset_index(drop=True)


def _excepted(verdict: Verdict, waiver: Waiver | None) -> Verdict:
    return replace(verdict, waiver=waiver) if verdict.is_measured and not verdict.passed else verdict


def _stored(assignment: Assignment, files: Champion, folder: Path, sample: pd.DataFrame) -> Champion:
    package, rows = folder.with_suffix(".zip"), folder.with_suffix(".parquet")
    zip_folder(folder, package)
    pq.write_table(pa.Table.from_pandas(sample, preserve_index=False), rows)
    put = assignment.store.put
    return replace(files, package=put(package).name, sample=put(rows).name, fingerprint=fingerprint_of(folder))
