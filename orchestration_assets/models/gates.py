"""Package a candidate as it would be served, and put it through its gates. The registry is not touched."""

import json
import math
import time
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from asset_checks.gates import Rival, judge_latency, judge_metric
from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.project.model import EVALUATION_DATA, METRICS, TRAINED, Model
from fullcount.project.release import Gate, Release
from fullcount.records import SCHEMA, Problem, Result
from fullcount.releases.candidates import Candidate, Verdict, Waiver
from fullcount.releases.line import Champion, champion_in
from fullcount.releases.registry.packages import as_served, fingerprint_of, loaded, write_model_folder, zip_folder
from fullcount.user_code.loader import describe_error
from fullcount.user_code.model_files import load_model
from orchestration_assets.models.evaluation import measure
from orchestration_assets.models.training import checked_frames
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.receipts import with_receipt

_SAMPLE_ROWS, _TIMED_CALLS = 20, 40


def compute(recipe: Recipe[Model], assignment: Assignment) -> Result:
    spec, policy, terms = recipe.spec, recipe.spec.release, json.loads(recipe.texts["terms"])
    assert policy
    trained, snapshot = assignment.input(TRAINED), assignment.input(EVALUATION_DATA).digest
    files = Champion(model=trained.pins[0].artifact)
    if files.digest != terms["digest"]:
        raise FullcountError(f"{trained.asset} was trained again during the run. Run again.")
    frames, checked = checked_frames(spec, assignment, EVALUATION_DATA)
    checked = replace(checked, content=files.digest)
    rows = pq.read_table(assignment.store.path(assignment.input(METRICS).pins[0].artifact)).to_pylist()
    if checked.problems:
        return checked
    if any((row["model_digest"], row["snapshot"]) != (files.digest, snapshot) for row in rows):
        message = f"This model has no evaluation on this snapshot yet. See {assignment.input(METRICS).asset}."
        return replace(checked, problems=tuple(Problem(name, message) for name in policy.gates or [SCHEMA]))
    features = frames[EVALUATION_DATA][list(spec.features)]
    folder = assignment.scratch / uuid.uuid4().hex / "model"
    try:
        verdicts = _try_as_served(policy, assignment, files, features, folder)
    except Exception as error:
        message = f"The model does not load and predict through MLflow: {describe_error(error, assignment.root)[:500]}"
        return replace(checked, problems=(Problem(SCHEMA, message),))
    champion = champion_in(terms["champion"])
    is_compared = any(gate.against for gate in policy.gates.values())
    rival = _measure_rival(spec, assignment, champion, frames[EVALUATION_DATA]) if champion and is_compared else None
    verdicts |= {name: judge_metric(name, gate, rows, rival) for name, gate in policy.gates.items() if gate.metric}
    waivers = {waiver["gate"]: Waiver(**waiver) for waiver in terms["exceptions"]}
    gates = [_excepted(verdicts[name], waivers.get(name)) for name in policy.gates]
    problems = tuple(Problem(gate.check, gate.in_words) for gate in gates if not gate.passed and not gate.waiver)
    overall = {row["metric"]: row["value"] for row in rows if row["slice_column"] is None and row["value"] is not None}
    metrics = {name: value for name, value in overall.items() if math.isfinite(value)}
    files = files if problems else _stored(assignment, files, folder, as_served(_sample(features)))
    candidate = Candidate(files, champion, snapshot, checked.details["evaluation_window"], metrics, gates)
    return with_receipt(assignment, replace(checked, problems=problems, details=candidate.as_details()))


def _try_as_served(
    policy: Release, assignment: Assignment, files: Champion, features: pd.DataFrame, folder: Path
) -> dict[str, Verdict]:
    """Write the model's folder, check that it predicts as the model does, and judge the gates on latency."""
    path, sample = Path(assignment.store.path(files.model)), _sample(features)
    write_model_folder(assignment.root, path, as_served(sample), policy.predict, folder)
    expected = getattr(load_model(assignment.root, path), policy.predict)(sample.copy())
    with loaded(folder) as served:
        np.testing.assert_array_equal(np.asarray(served.predict(as_served(sample))), np.asarray(expected))
        timed = {name: gate for name, gate in policy.gates.items() if gate.latency_ms}
        return {
            name: judge_latency(name, gate, _time(served, gate, as_served(features))) for name, gate in timed.items()
        }


def _sample(features: pd.DataFrame) -> pd.DataFrame:
    """Return a few rows, with a null and a value of each column that has them, so that the signature fits all."""
    nulls = features.isna()
    chosen = {*features.index[:_SAMPLE_ROWS], *nulls.idxmax(), *nulls.idxmin()}
    return features[features.index.isin(chosen)].reset_index(drop=True)


def _time(served: Any, gate: Gate, features: pd.DataFrame) -> list[float]:
    milliseconds = []
    for number in range(_TIMED_CALLS):
        batch = features.sample(gate.batch, replace=True, random_state=number, ignore_index=True)
        start = time.perf_counter()
        served.predict(batch)
        milliseconds.append((time.perf_counter() - start) * 1000)
    return milliseconds


def _measure_rival(spec: Model, assignment: Assignment, champion: Champion, frame: pd.DataFrame) -> Rival:
    if not (champion.model and assignment.store.holds(champion.model)):
        return Rival(champion.version, trouble="the store has no copy of it")
    try:
        model = load_model(assignment.root, assignment.store.path(champion.model))
        return Rival(champion.version, list(measure(spec, assignment, model, frame)))
    except Exception as error:
        return Rival(champion.version, trouble=describe_error(error, assignment.root)[:300])


def _excepted(verdict: Verdict, waiver: Waiver | None) -> Verdict:
    return replace(verdict, waiver=waiver) if verdict.is_measured and not verdict.passed else verdict


def _stored(assignment: Assignment, files: Champion, folder: Path, sample: pd.DataFrame) -> Champion:
    package, rows = folder.with_suffix(".zip"), folder.with_suffix(".parquet")
    zip_folder(folder, package)
    pq.write_table(pa.Table.from_pandas(sample, preserve_index=False), rows)
    put = assignment.store.put
    return replace(files, package=put(package).name, sample=put(rows).name, fingerprint=fingerprint_of(folder))
