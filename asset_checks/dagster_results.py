"""The checks as Dagster shows them: their specs, and one result for each partition."""

from typing import Any

import dagster as dg

from fullcount.project.graph import Asset, Kind
from fullcount.project.release import PROMOTION
from fullcount.records import ROW_COUNT, SCHEMA, Attempt, Status, Work
from fullcount.releases.candidates import candidate_in
from fullcount.wording import counted

_DESCRIPTIONS = {
    SCHEMA: "Every value has its declared type and meets its constraints (pandera), and no key repeats.",
    ROW_COUNT: "There are rows, and as many as the declared relation to the inputs asks for.",
}
_OF_GATES = _DESCRIPTIONS | {SCHEMA: "The snapshot is sound, and the model loads and predicts through MLflow."}
_APPLIED = "applied"
_OF_A_FEED = (
    "Every line of the files is accounted for, the producer's counts agree, and the delivery is not short "
    "against the feed's history or the version that is published."
)


def check_names(asset: Asset) -> tuple[str, ...]:
    return tuple(_descriptions(asset))


def _descriptions(asset: Asset) -> dict[str, str]:
    if asset.kind is Kind.GATES and asset.release:
        return _OF_GATES | {name: gate.predicate for name, gate in asset.release.gates.items()}
    if asset.kind is Kind.RELEASE:
        return {PROMOTION: "No drift keeps the candidate from becoming the champion."}
    if asset.kind is Kind.EFFECT:
        return {_APPLIED: "The outside system has confirmed the change, or a look has found it."}
    return _DESCRIPTIONS | ({ROW_COUNT: _OF_A_FEED} if asset.kind is Kind.FEED else {})


def check_specs(asset: Asset, partitions: dg.PartitionsDefinition[Any] | None) -> list[dg.AssetCheckSpec]:
    descriptions = _descriptions(asset)
    return [
        dg.AssetCheckSpec(
            name, asset=asset.name, description=descriptions[name], blocking=True, partitions_def=partitions
        )
        for name in check_names(asset)
    ]


def evaluations(asset: Asset, attempt: Attempt, is_fresh: bool, target: Any) -> list[dg.AssetCheckEvaluation]:
    """Return no results for an attempt that never got as far as its checks."""
    if attempt.status not in (Status.PUBLISHED, Status.HELD):
        return []
    was_checked = is_fresh and attempt.work in (Work.BUILT, Work.REAUDITED)
    results = []
    candidate = candidate_in(attempt.result) if asset.kind is Kind.GATES else None
    gates = {verdict.check: verdict for verdict in candidate.gates} if candidate else {}
    for name in check_names(asset):
        reasons = [problem.message for problem in attempt.problems if problem.check == name]
        description, gate = " ".join(reasons) or _passed(name, attempt), gates.get(name)
        metadata = _metadata(name, attempt, bool(reasons)) if was_checked or reasons else {}
        if gate:
            description, metadata = gate.in_words, {"predicate": gate.predicate, "evidence": gate.evidence}
        elif not reasons and asset.kind is Kind.GATES and name not in _OF_GATES:
            reasons = [description := "It was not judged, so it has not passed."]
        results.append(
            dg.AssetCheckEvaluation(
                asset_key=dg.AssetKey(attempt.asset),
                check_name=name,
                passed=gate.passed if gate else not reasons,
                severity=dg.AssetCheckSeverity.WARN if gate and gate.waiver else dg.AssetCheckSeverity.ERROR,
                metadata=metadata,
                target_materialization_data=target,
                description=as_markdown(description if was_checked else f"Reused, not checked again. {description}"),
                blocking=True,
                partition=attempt.partition or None,
            )
        )
    return results


def as_markdown(text: str) -> str:
    """Dagster renders descriptions as Markdown. In a code span, text from a file can be no link and no image."""
    if not any(sign in text for sign in ("[", "<", "://", "www.", "*")):
        return text
    return f"`` {' '.join(text.replace('`', chr(39)).split())} ``"


def _passed(name: str, attempt: Attempt) -> str:
    if name in (PROMOTION, _APPLIED):
        return str(attempt.result.details.get(PROMOTION, "It was applied."))
    if attempt.status is Status.HELD:
        return "No fault of this kind in what could be read."
    return (
        attempt.note if attempt.note and name == ROW_COUNT else f"Passed on {counted(attempt.result.rows_out, 'row')}."
    )


def _metadata(name: str, attempt: Attempt, has_failed: bool) -> dict[str, Any]:
    result = attempt.result
    if name == ROW_COUNT:
        band: dict[str, Any] = {
            key: attempt.evidence[key] for key in ("expected_rows", "least_rows") if key in attempt.evidence
        }
        return {"rows": result.rows_out, **band}
    if not result.failing_rows:
        return {}
    rows = [
        dg.TableRecord({"place": r.place, "column": r.column, "value": r.value, "cause": r.cause})
        for r in result.failing_rows
    ]
    schema = dg.TableSchema([dg.TableColumn(column) for column in ("place", "column", "value", "cause")])
    return {"failing_rows" if has_failed else "quarantined_rows": dg.MetadataValue.table(rows, schema)}
