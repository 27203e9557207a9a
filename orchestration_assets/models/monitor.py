"""Measure a champion on one period. Whatever is found is published, since a hold would hide the evidence."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from asset_checks.drift import Spreads
from asset_checks.gates import Rows, judge_metric
from fullcount.assignment import Assignment
from fullcount.errors import BadInput, FullcountError
from fullcount.project.columns import Tabular
from fullcount.project.model import CURRENT, FORMER, TRAINED, Model
from fullcount.project.release import FEATURE_DRIFT, PREDICTION_DRIFT, Monitor
from fullcount.project.stages import EVALUATION_DATA
from fullcount.records import SCHEMA, VERSION_COLUMN, Problem, Result
from fullcount.releases.breaches import READING, Reading
from fullcount.releases.candidates import Verdict
from fullcount.releases.line import files_in
from fullcount.releases.loading import model_of
from fullcount.releases.own_features import Misfit
from fullcount.releases.training import trained_until
from fullcount.site import open_site
from fullcount.wording import listed
from orchestration_assets.models.evaluation import MEASURED, measure
from orchestration_assets.models.references import PREDICTION, interface_for, predicted, reference_of
from orchestration_assets.models.rows import frame_of, labelled_after, require_columns
from orchestration_assets.models.user_calls import with_traceback
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.sql_step import read_input, session
from orchestration_assets.tasks.tables import audit_computed

# On the rows of drift, `feature` says of what, and `allowed` how much would pass.
COLUMNS = pa.schema([(VERSION_COLUMN, pa.int64()), *MEASURED, ("feature", pa.string()), ("allowed", pa.float64())])
_SINCE = {FEATURE_DRIFT: "training", PREDICTION_DRIFT: "evaluation"}


def compute(recipe: Recipe[Model], assignment: Assignment) -> Result:
    spec, files = recipe.spec, files_in(assignment.input(TRAINED))
    assert spec.release and spec.release.monitor
    monitor = spec.release.monitor
    with open_site(assignment.root) as site:  # what it reads there is fixed for each model
        name = site.project.assets[assignment.asset].declared_name
        reference, seen = reference_of(site.ledger, name, files), trained_until(site.ledger, name, files.model)
    try:
        labelled, current = labelled_after(spec, assignment, EVALUATION_DATA, seen), _current(spec, assignment)
    except BadInput as error:
        raise FullcountError(f"The rows of {spec.input} cannot be measured: {error}") from None
    metrics, misfits = [], []
    try:
        if lacking := [name for name in interface_for(spec, assignment, files).features if name not in current]:
            raise Misfit(f"Version {files.version} was released with {listed(lacking)}, which {spec.input} now lacks.")
        with with_traceback(assignment.root):
            model = model_of(assignment, files)
            current = current.join(predicted(spec, assignment, files, model, current)) if len(current) else current
        metrics = list(measure(spec, assignment, model, labelled, files)) if len(labelled) else []
    except Misfit as error:  # a partition keeps its version, so a failure would be for good
        misfits.append(Problem(SCHEMA, f"It could not be measured. {error}", is_warning=True))
    drifts = list(_drifts(monitor, reference, current))
    verdicts = [*_on_metrics(monitor, metrics), *(_on_drift(check, drifts) for check in _SINCE)]
    failed = [verdict.check for verdict in verdicts if any(_is_breach(item) for item in verdict.evidence)]
    reading = Reading(
        files.version,
        {verdict.check: f"Version {files.version}: {verdict.summary}." for verdict in verdicts if verdict.passed},
        [check for check in failed if check not in _SINCE],
        [check for check in failed if check in _SINCE],
    )
    reading = _with_the_former(spec, assignment, monitor, reading, labelled) if reading.breached else reading
    table = pa.Table.from_pylist([{VERSION_COLUMN: files.version} | row for row in (*metrics, *drifts)], COLUMNS)
    audit, result = audit_computed(assignment, Tabular(min_rows=0), [table])
    result = audit.keep(replace(result, rows_in=len(current), details={READING: asdict(reading)}))
    warnings = (_warning(reading, verdict, verdict.check in failed) for verdict in verdicts if not verdict.passed)
    content = result.artifact.digest if result.artifact else ""
    return replace(result, content=content, problems=(*result.problems, *misfits, *warnings))


def _current(spec: Model, assignment: Assignment) -> pd.DataFrame:
    with session(assignment) as cursor:
        require_columns(table := read_input(cursor, CURRENT), *spec.features)
    return frame_of(table)


def _drifts(monitor: Monitor, reference: Spreads, current: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for name, spread in reference.items():
        if name in current and len(current):
            yield {
                "row_count": len(current),
                "metric": PREDICTION_DRIFT if name.startswith(PREDICTION) else FEATURE_DRIFT,
                "value": spread.drift_of(current[name]),
                "feature": name,
                "allowed": None if name in monitor.ignore else spread.allowance(monitor.drift, len(current)),
            }


def _on_metrics(monitor: Monitor, metrics: Rows) -> list[Verdict]:
    return [judge_metric(name, gate, metrics, None) for name, gate in monitor.checks.items()]


def _on_drift(check: str, drifts: Rows) -> Verdict:
    rows, predicate = [row for row in drifts if row["metric"] == check], f"as in {_SINCE[check]}"
    if not rows:
        return Verdict(check, predicate, False, f"there are no rows, or there is no record of its {_SINCE[check]}", [])
    judged = sorted((row for row in rows if row["allowed"]), key=lambda row: row["allowed"] / (row["value"] or 1e-9))
    evidence = [{"value": row["value"], "passed": row["value"] <= row["allowed"]} for row in judged]
    failed = [row for row in judged if row["value"] > row["allowed"]]
    said = [
        f"{row['feature'].lstrip('_')} has drifted by {row['value']:.2f}, where {row['allowed']:.2f} is allowed"
        for row in failed or judged[:1]
    ]
    return Verdict(check, predicate, not failed, listed(said) or "every feature is ignored", evidence)


def _is_breach(finding: dict[str, Any]) -> bool:
    """A metric that could not be measured says nothing against the model."""
    return finding["passed"] is False and finding["value"] is not None


def _with_the_former(spec: Model, assignment: Assignment, monitor: Monitor, reading: Reading, rows: Any) -> Reading:
    """If the world has changed, the champion before does no better, and a rollback would only add harm."""
    former = next((files_in(pinned) for pinned in assignment.inputs if pinned.name == FORMER), None)
    if former is None:
        return reading
    try:
        verdicts = _on_metrics(monitor, list(measure(spec, assignment, model_of(assignment, former), rows, former)))
    except Exception:  # it may not fit today's columns, and the breach must still be told
        return replace(reading, before=former.version)
    mends = all(verdict.passed for verdict in verdicts if verdict.check in reading.breached)
    harms = any(_is_breach(item) for verdict in verdicts for item in verdict.evidence)
    return replace(reading, before=former.version, before_passes=mends and not harms)


def _warning(reading: Reading, verdict: Verdict, is_measured: bool) -> Problem:
    what = "fails" if is_measured else "could not be judged by"
    message = f"Version {reading.version} {what} {verdict.check} ({verdict.predicate}): {verdict.summary}."
    return Problem(verdict.check, message, is_warning=True)
