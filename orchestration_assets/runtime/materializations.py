"""An attempt as the Dagster UI shows it."""

from typing import Any

import dagster as dg

from asset_checks.dagster_results import as_markdown
from fullcount.edges.branches import BRANCH
from fullcount.records import Attempt, Status, Work
from fullcount.site import Site
from fullcount.workers.process import OUTPUT, TRACEBACK
from orchestration_assets.kinds import kind_of
from orchestration_assets.runtime.dagster_private import DATA_VERSION
from orchestration_assets.runtime.provenance import data_version_of
from orchestration_assets.runtime.ways_out import WaysOut, as_metadata


def materialization(
    site: Site, attempt: Attempt, is_fresh: bool, tags: dict[str, str], with_schema: bool, ways: WaysOut
) -> dg.AssetMaterialization:
    """A skipped partition gets one too. Dagster knows no other way to be done, and a backfill would fail without it."""
    artifact = attempt.result.artifact
    metadata: dict[str, Any] = {
        "dagster/partition_row_count" if attempt.partition else "dagster/row_count": attempt.result.rows_out
    }
    if attempt.status is Status.PUBLISHED:
        work = attempt.work if is_fresh else Work.REUSED
        reused = "Reused: nothing that decides this result has changed." if work is Work.REUSED else ""
        description = f"{reused} {attempt.note}".strip()
        metadata |= {"work": work.value} | ({"note": attempt.note} if attempt.note else {})
        metadata |= _measurements(attempt) if work is Work.BUILT else {}  # nothing was measured for one that is reused
        metadata |= kind_of(site.project.assets[attempt.asset]).metadata(site.project, attempt)
    else:
        description = f"Skipped, so it has no rows. {attempt.note}"
        metadata |= {"work": "skipped", "reason": attempt.note}
    metadata |= _evidence(attempt) | as_metadata(ways)
    if with_schema and artifact and artifact.columns:
        metadata["dagster/column_schema"] = dg.TableSchema([dg.TableColumn(*column) for column in artifact.columns])
    version = data_version_of(artifact.identity if artifact else None)
    return dg.AssetMaterialization(
        attempt.asset,
        description=as_markdown(description) or None,
        metadata=metadata,
        partition=attempt.partition or None,
        tags={DATA_VERSION: version, "dagster/data_version_is_user_provided": "true", **tags},
    )


def observation(attempt: Attempt, ways: WaysOut) -> dg.AssetObservation:
    """Say on the partition's own page why it is not published, and what can be done."""
    reasons, details = " ".join(attempt.reasons), attempt.result.details
    verbatim = {name: _code_block(details[name]) for name in (OUTPUT, TRACEBACK) if name in details}
    return dg.AssetObservation(
        attempt.asset,
        description=as_markdown(f"{attempt.status.capitalize()}: {reasons}"),
        metadata={"state": attempt.status.value, "reason": reasons}
        | as_metadata(ways)
        | details
        | verbatim
        | _evidence(attempt),
        partition=attempt.partition or None,
    )


def _measurements(attempt: Attempt) -> dict[str, Any]:
    result = attempt.result
    found: dict[str, Any] = {
        "rows_in": result.rows_in,
        "seconds": round(attempt.seconds, 3),
        "peak_memory_mb": attempt.peak_memory >> 20,
    }
    found |= {f"skipped: {reason}": lines for reason, lines in result.skipped.items()}
    found |= {"quarantined": result.quarantined} if result.quarantined else {}
    found |= {"ignored_columns": ", ".join(result.ignored_columns)} if result.ignored_columns else {}
    return found | result.details


def _evidence(attempt: Attempt) -> dict[str, Any]:
    shown: dict[str, Any] = {
        name: attempt.evidence[name] for name in (BRANCH, "waited_for") if name in attempt.evidence
    }
    return shown | ({"retried": list(attempt.retried)} if attempt.retried else {})


def _code_block(text: str) -> dg.MarkdownMetadataValue:
    """Unlike a fenced block, an indented one cannot be ended by the text in it."""
    return dg.MetadataValue.md("\n".join(f"    {line}" for line in text.splitlines()))
