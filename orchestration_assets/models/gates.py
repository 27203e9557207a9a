"""Package a candidate as it would be served, and put it through its gates. Nothing is changed in the registry."""

import math
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from asset_checks.gates import Rows, judge_metric
from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.project.model import METRICS, TRAINED, Model
from fullcount.project.stages import EVALUATION_DATA
from fullcount.records import SCHEMA, Problem, Result
from fullcount.releases.candidates import Candidate, Verdict, Waiver
from fullcount.releases.line import Champion, files_in
from fullcount.releases.loading import model_of, unpacked
from fullcount.releases.managed import managed
from fullcount.releases.registry.packages import fingerprint_of, zip_folder
from fullcount.releases.registry.packaging import as_served, write_model_folder
from fullcount.site import open_site
from orchestration_assets.models.evaluation import measure
from orchestration_assets.models.references import predicted, profile_of
from orchestration_assets.models.rivals import rival_of
from orchestration_assets.models.rows import checked_tables, frame_of, snapshot_of
from orchestration_assets.models.serving_trial import ServingTrial
from orchestration_assets.models.terms import Terms
from orchestration_assets.models.user_calls import with_traceback
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.receipts import with_receipt

_SAMPLE_ROWS = 20


def compute(recipe: Recipe[Model], assignment: Assignment) -> Result:
    spec, policy = recipe.spec, recipe.spec.release
    terms, snapshot = (
        TypeAdapter(Terms).validate_json(recipe.texts["terms"]),
        snapshot_of(spec, assignment, EVALUATION_DATA),
    )
    assert policy
    files = _candidate(assignment, terms)
    tables, checked = checked_tables(spec, assignment, EVALUATION_DATA)
    checked = replace(checked, content=files.digest)
    if checked.problems:
        return checked
    frame = frame_of(table := tables[EVALUATION_DATA])
    rows = pq.read_table(assignment.store.path(assignment.input(METRICS).pins[0].artifact)).to_pylist()
    if terms.files.digest and (lack := _lack_of_evidence(assignment, terms, snapshot, rows)):
        return replace(checked, problems=tuple(Problem(name, lack) for name in policy.gates or [SCHEMA]))
    try:
        with with_traceback(assignment.root):
            model, evaluated = model_of(assignment, files), model_of(assignment, files, before_refit=True)
            rows = rows if terms.files.digest else list(measure(spec, assignment, model, frame))
            trial = ServingTrial(spec, assignment, folder := _packaged(spec, assignment, files, model, frame), frame)
            trial.require_same_as(model)
            skew, outputs = trial.skew(evaluated), predicted(spec, assignment, files, evaluated, trial.sent)
            verdicts = {name: trial.latency(name, gate) for name, gate in policy.gates.items() if gate.latency_ms}
    except FullcountError as error:
        what = f"Version {files.version} cannot be judged." if files.version else "MLflow cannot serve the model."
        return replace(checked, problems=(Problem(SCHEMA, f"{what} {error}"),))
    if any(not problem.is_warning for problem in skew):
        return replace(checked, problems=tuple(skew))
    rival = None
    if terms.rival and any(gate.against for gate in policy.gates.values()):
        rival = rival_of(spec, assignment, terms.rival, terms.rival_seen, evaluated, rows)
    measured = {name: judge_metric(name, gate, rows, rival) for name, gate in policy.gates.items() if gate.metric}
    waivers = {waiver.gate: waiver for waiver in terms.waivers if terms.digest == files.digest}
    gates = [_excepted((verdicts | measured)[name], waivers.get(name)) for name in policy.gates]
    problems = tuple(Problem(gate.check, gate.in_words) for gate in gates if not gate.passed and not gate.waiver)
    overall = {row["metric"]: row["value"] for row in rows if row["slice_column"] is None and row["value"] is not None}
    metrics = {name: value for name, value in overall.items() if math.isfinite(value)}
    files = files if problems else _stored(assignment, files, folder, _sample(trial.sent))
    candidate = Candidate(files, terms.rival, snapshot, checked.details["evaluation_window"], metrics, gates)
    problems += tuple(skew if measured else ())
    profile = profile_of(table, () if files.model else spec.features, outputs)  # we know no other rows of a stranger's
    return with_receipt(
        assignment, replace(checked, problems=problems, profile=profile, details=candidate.as_details())
    )


def _candidate(assignment: Assignment, terms: Terms) -> Champion:
    trained = assignment.input(TRAINED)
    if not terms.files.digest:
        with open_site(assignment.root) as site:
            return managed(site, trained.asset).copy_of(terms.files.version)
    if files_in(trained).digest != terms.digest:
        raise FullcountError(f"{trained.asset} has changed during the run. Run again.")
    return terms.files


def _lack_of_evidence(assignment: Assignment, terms: Terms, snapshot: str, rows: Rows) -> str | None:
    window = assignment.input(EVALUATION_DATA)
    if any((row["model_digest"], row["snapshot"]) != (terms.digest, snapshot) for row in rows):
        return f"This model has no evaluation on this snapshot yet. See {assignment.input(METRICS).asset}."
    if window.pins[0].partition <= terms.seen:
        return f"This model was trained on part of the evaluation window. See {assignment.input(TRAINED).asset}."
    return None


def _packaged(spec: Model, assignment: Assignment, files: Champion, model: Any, frame: pd.DataFrame) -> Path:
    if files.package:
        return unpacked(assignment, files)
    assert spec.release
    folder, sample = assignment.scratch / uuid.uuid4().hex / "model", as_served(_sample(frame[list(spec.features)]))
    file = Path(assignment.store.path(files.model))
    write_model_folder(assignment.root, model, file, sample, spec.release.predict, folder)
    return folder


def _sample(features: pd.DataFrame) -> pd.DataFrame:
    """Return a few rows, with a null and a value of each column that has them, so that the signature fits all."""
    nulls = features.isna()
    chosen = {*features.index[:_SAMPLE_ROWS], *nulls.idxmax(), *nulls.idxmin()}
    return features[features.index.isin(chosen)].reset_index(drop=True)


def _excepted(verdict: Verdict, waiver: Waiver | None) -> Verdict:
    return replace(verdict, waiver=waiver) if verdict.is_measured and not verdict.passed else verdict


def _stored(assignment: Assignment, files: Champion, folder: Path, sample: pd.DataFrame) -> Champion:
    package, rows, put = folder.with_suffix(".zip"), folder.with_suffix(".parquet"), assignment.store.put
    if not files.package:
        zip_folder(folder, package)
        files = replace(files, package=put(package).name, fingerprint=fingerprint_of(folder))
    pq.write_table(pa.Table.from_pandas(sample, preserve_index=False), rows)
    return replace(files, sample=put(rows).name)
