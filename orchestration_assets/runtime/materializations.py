"""An attempt as the Dagster UI shows it."""

from typing import Any

import dagster as dg

from asset_checks.dagster_results import as_markdown
from fullcount.edges.branches import BRANCH
from fullcount.project.asset import Asset
from fullcount.records import Attempt, Work
from fullcount.site import Site
from orchestration_assets.kinds import kind_of


def materialization(
    site: Site, asset: Asset, attempt: Attempt, is_fresh: bool, tags: dict[str, str], with_schema: bool
) -> dg.AssetMaterialization:
    result, artifact = attempt.result, attempt.result.artifact
    assert artifact
    work = attempt.work if is_fresh else Work.REUSED
    metadata: dict[str, Any] = {
        "dagster/partition_row_count" if attempt.partition else "dagster/row_count": result.rows_out,
        "work": work.value,
    }
    if work is Work.BUILT:  # nothing was measured for a result that is reused
        metadata |= {
            "rows_in": result.rows_in,
            "seconds": round(attempt.seconds, 3),
            "peak_memory_mb": attempt.peak_memory >> 20,
        }
        metadata |= {f"skipped: {reason}": lines for reason, lines in result.skipped.items()}
        metadata |= {"quarantined": result.quarantined} if result.quarantined else {}
        metadata |= {"ignored_columns": ", ".join(result.ignored_columns)} if result.ignored_columns else {}
        metadata |= result.details
    metadata |= _evidence(attempt)
    metadata |= kind_of(asset).metadata(site.project, attempt)
    if with_schema and artifact.columns:
        metadata["dagster/column_schema"] = dg.TableSchema([dg.TableColumn(*column) for column in artifact.columns])
    reused = "Reused: nothing that decides this result has changed." if work is Work.REUSED else ""
    return dg.AssetMaterialization(
        attempt.asset,
        description=as_markdown(f"{reused} {attempt.note}".strip()) or None,
        metadata=metadata,
        partition=attempt.partition or None,
        tags={
            "dagster/data_version": artifact.identity.partition(".")[0],
            "dagster/data_version_is_user_provided": "true",
            **tags,
        },
    )


def observation(attempt: Attempt) -> dg.AssetObservation:
    """Say on the partition's own page why it is not published."""
    reasons = " ".join(attempt.reasons)
    return dg.AssetObservation(
        attempt.asset,
        description=as_markdown(f"{attempt.status.capitalize()}: {reasons}"),
        metadata={
            "state": attempt.status.value,
            "reason": reasons,
            **attempt.result.details,
            **_evidence(attempt),
        },
        partition=attempt.partition or None,
    )


def _evidence(attempt: Attempt) -> dict[str, Any]:
    shown: dict[str, Any] = {
        name: attempt.evidence[name] for name in (BRANCH, "waited_for") if name in attempt.evidence
    }
    return shown | ({"retried": list(attempt.retried)} if attempt.retried else {})
