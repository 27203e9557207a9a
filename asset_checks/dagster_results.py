"""The checks as Dagster shows them: their specs, and one result for each partition."""

from dataclasses import asdict
from typing import Any

import dagster as dg

from asset_checks.outcomes import Outcome
from fullcount.ledger.backtests import Backtested
from fullcount.records import Attempt

_FAILING_ROW = dg.TableSchema([dg.TableColumn(column) for column in ("place", "column", "value", "cause")])


def check_specs(
    asset: str, checks: dict[str, str], partitions: dg.PartitionsDefinition[Any] | None
) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(name, asset=asset, description=description, blocking=True, partitions_def=partitions)
        for name, description in checks.items()
    ]


def evaluation(
    attempt: Attempt, check: str, outcome: Outcome, was_checked: bool, target: Any
) -> dg.AssetCheckEvaluation:
    metadata = dict(outcome.metadata)
    if outcome.rows:
        table = dg.MetadataValue.table([dg.TableRecord(asdict(row)) for row in outcome.rows], _FAILING_ROW)
        metadata["quarantined_rows" if outcome.passed else "failing_rows"] = table
    return dg.AssetCheckEvaluation(
        asset_key=dg.AssetKey(attempt.asset),
        check_name=check,
        passed=outcome.passed,
        severity=dg.AssetCheckSeverity.WARN if outcome.is_warning else dg.AssetCheckSeverity.ERROR,
        metadata=metadata,
        target_materialization_data=target,
        description=as_markdown(f"{'' if was_checked else 'Reused, not checked again. '}{outcome.description}"),
        blocking=True,
        partition=attempt.partition or None,
    )


def backtest_observation(asset: str, outcome: Backtested) -> dg.AssetObservation:
    return dg.AssetObservation(
        asset,
        description=f"The smallest loss that is held in half of the partitions, by a backtest up to {outcome.until}.",
        metadata={"smallest_loss_held": outcome.summary},
    )


def as_markdown(text: str) -> str:
    """Dagster renders descriptions as Markdown. In a code span, text from a file can be no link and no image."""
    if not any(sign in text for sign in ("[", "<", "://", "www.", "*")):
        return text
    return f"`` {' '.join(text.replace('`', chr(39)).split())} ``"
