"""The checks as Dagster shows them: one result for each partition."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import dagster as dg

from asset_checks.outcomes import Outcome
from fullcount.ledger.backtests import Backtested
from fullcount.records import Attempt
from fullcount.wording import counted, listed

_FAILING_ROW = dg.TableSchema([dg.TableColumn(column) for column in ("place", "column", "value", "cause")])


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
        blocking=not outcome.is_warning,
        partition=attempt.partition or None,
    )


def summaries(results: list[dg.AssetCheckEvaluation], target: Any) -> Iterator[dg.AssetCheckEvaluation]:
    """Yield one result for each check, for all its partitions together."""
    for name in dict.fromkeys(result.check_name for result in results):
        own = [result for result in results if result.check_name == name]
        failed = [result for result in own if not result.passed]
        worst = max(failed or own, key=lambda result: bool(result.blocking))
        keys = listed([result.partition or "" for result in failed])
        yield dg.AssetCheckEvaluation(
            asset_key=worst.asset_key,
            check_name=name,
            passed=not failed,
            severity=worst.severity,
            metadata={"partitions": len(own), "failed": len(failed)},
            target_materialization_data=target,
            description=f"Fails on {keys}. {worst.description}"
            if failed
            else f"Passes on {counted(len(own), 'partition')}.",
            blocking=worst.blocking,
        )


def backtest_observation(asset: str, outcome: Backtested) -> dg.AssetObservation:
    return dg.AssetObservation(
        asset,
        description=f"The smallest loss that is held in half of the partitions, by a backtest up to {outcome.until}.",
        metadata={"smallest_loss_held": outcome.summary},
    )


def with_ways_out(text: str, ways: dict[str, str]) -> str:
    """The ways out are Markdown already."""
    return "\n".join([as_markdown(text), *(f"- {way}" for way in ways.values())])


def as_markdown(text: str) -> str:
    """Dagster renders descriptions as Markdown. In a code span, text from a file can be no link and no image."""
    if not any(sign in text for sign in ("[", "<", "://", "www.", "*")):
        return text
    return f"`` {' '.join(text.replace('`', chr(39)).split())} ``"
