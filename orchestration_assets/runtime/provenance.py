"""What Dagster compares to call a partition unsynced: its code, and how far its inputs had come."""

from dataclasses import replace

import dagster as dg

from fullcount.project.asset import Asset
from fullcount.records import Head
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.runtime.dagster_private import DATA_VERSION, CheckTarget

CODE_VERSION, INPUT_VERSION = "dagster/code_version", "dagster/input_data_version/"
_INPUT_EVENT = "dagster/input_event_pointer/"
# These parts of a recipe follow the ledger. They are no code, and definitions that are already loaded cannot see them.
_FROM_THE_LEDGER = ("champion", "exceptions", "findings")


def code_version_of(recipe: Recipe[object]) -> str:
    parts = {name: part for name, part in recipe.parts.items() if name not in _FROM_THE_LEDGER}
    checks = {name: check for name, check in recipe.checks.items() if name not in _FROM_THE_LEDGER}
    return replace(recipe, parts=parts, checks=checks).code_version


def data_version_of(identity: str | None) -> str:
    return identity.partition(".")[0] if identity else "skipped"


def served_version(head: Head) -> str:
    return data_version_of(head.served_identity or head.served_artifact)


def provenance_tags(context: dg.OpExecutionContext, asset: Asset) -> dict[str, str]:
    spec = context.assets_def.get_asset_spec(dg.AssetKey(asset.name))
    tags = {CODE_VERSION: spec.code_version or ""}
    for key in (dep.asset_key for dep in spec.deps):
        record = newest_materialization(context.instance, key, None)
        record = record or next(iter(context.instance.fetch_observations(key, limit=1).records), None)
        event = record and (record.asset_materialization or record.asset_observation)
        version = (event.tags or {}).get(DATA_VERSION) if event else None
        tags[INPUT_VERSION + key.to_user_string()] = version or "INITIAL"
        tags[_INPUT_EVENT + key.to_user_string()] = str(record.storage_id) if record else "NULL"
    return tags


def check_target(instance: dg.DagsterInstance, key: dg.AssetKey, partition: str | None) -> CheckTarget | None:
    """A check's result is shown only if it points at the partition's newest materialization."""
    made = newest_materialization(instance, key, partition)
    return CheckTarget(storage_id=made.storage_id, run_id=made.run_id, timestamp=made.timestamp) if made else None


def newest_materialization(
    instance: dg.DagsterInstance, key: dg.AssetKey, partition: str | None
) -> dg.EventLogRecord | None:
    wanted = dg.AssetRecordsFilter(key, asset_partitions=[partition] if partition else None)
    return next(iter(instance.fetch_materializations(wanted, limit=1).records), None)
