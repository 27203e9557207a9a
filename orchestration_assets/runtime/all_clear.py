"""The check that every asset has for all its partitions together: does anything need a person?"""

from typing import Any

import dagster as dg

from asset_checks.dagster_results import with_ways_out
from asset_checks.registry_results import with_drift
from fullcount.edges.waits import WAIT
from fullcount.ledger.attempts import attempts_by_id, heads_of
from fullcount.monitoring.ui_links import ALL_CLEAR
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.records import Attempt, Status
from fullcount.wording import label
from orchestration_assets.runtime.ways_out import ways_out

BAD = (Status.HELD, Status.FAILED)
IN_WORDS = "Fails while a partition is held or has failed. Warns while one waits for an approval or a signal."
_MOST_SHOWN = 10


def describe(attempt: Attempt) -> str:
    return f"{label(attempt.asset, attempt.partition)} {attempt.status}: {' '.join(attempt.reasons)}"


def all_clear(timeline: Timeline, asset: Asset, target: Any) -> dg.AssetCheckEvaluation:
    site = timeline.site
    statuses = () if asset.kind.promotes_candidates else (*BAD, Status.WAITING)
    heads = heads_of(site.ledger, asset.name, *statuses).values()
    stored = attempts_by_id(site.ledger, [head.attempt_id for head in heads]).values()
    attempts = [with_drift(site, attempt) for attempt in sorted(stored, key=lambda one: one.partition, reverse=True)]
    bad = [attempt for attempt in attempts if attempt.status in BAD]
    troubles = bad + [attempt for attempt in attempts if _waits_for_a_person(attempt)]
    shown, more = troubles[:_MOST_SHOWN], len(troubles) - _MOST_SHOWN
    ways = ways_out(timeline, asset.name, {attempt.partition for attempt in shown})
    paragraphs = [with_ways_out(describe(attempt), ways[attempt.partition]) for attempt in shown]
    paragraphs += [f"…and {more:,} more. See `fullcount status {asset.name}`."] if more > 0 else []
    return dg.AssetCheckEvaluation(
        asset_key=dg.AssetKey(asset.name),
        check_name=ALL_CLEAR,
        passed=not troubles,
        severity=dg.AssetCheckSeverity.WARN if troubles and not bad else dg.AssetCheckSeverity.ERROR,
        description="\n\n".join(paragraphs) or "All is clear.",
        metadata={"held or failed": len(bad), "waiting for a person": len(troubles) - len(bad)},
        target_materialization_data=target,
        blocking=bool(bad),  # so that "Re-execute from asset failure" takes the asset
    )


def _waits_for_a_person(attempt: Attempt) -> bool:
    is_asked = attempt.status is Status.WAITING and attempt.evidence.get(WAIT, {}).get("subject")
    return bool(is_asked) and not attempt.note.startswith("Rejected")
