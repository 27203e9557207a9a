"""Where Dagster's view of an asset differs from the ledger: after a wipe, a report by hand, or a run that broke off."""

import math

import dagster as dg

from fullcount.ledger.attempts import heads_of, in_chunks
from fullcount.ledger.reported import skipped_keys
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.records import Head, Status
from orchestration_assets.engine.forecast import survey
from orchestration_assets.engine.steps import Request
from orchestration_assets.runtime.dagster_private import DATA_VERSION, data_versions
from orchestration_assets.runtime.partitions import mapped_keys, partitions_of
from orchestration_assets.runtime.provenance import CODE_VERSION, INPUT_VERSION, newest_materialization, served_version
from orchestration_assets.runtime.specs import asset_spec

_GREEN, _RED, _UNDER_WAY = "MATERIALIZED", "FAILED", "IN_PROGRESS"


def disagreements(instance: dg.DagsterInstance, timeline: Timeline, name: str) -> set[str]:
    """Return the partitions that Dagster must be told of again."""
    ledger, asset = timeline.site.ledger, timeline.site.project.assets[name]
    heads, skipped = heads_of(ledger, name), skipped_keys(ledger, name)
    versions, found = _versions(instance, asset), set()
    for key, shown in _states(instance, timeline, asset, heads).items():
        head = heads.get(key)
        if shown == _UNDER_WAY:
            continue
        if head and (head.status == Status.PUBLISHED or key in skipped):
            agrees = shown == _GREEN and versions.get(key) == served_version(head)
        elif head and head.status != Status.WAITING:
            agrees = shown == _RED
        else:
            agrees = shown != _GREEN or bool(head and head.served_id)
        found.update([] if agrees else [key])
    published = {key: head for key, head in heads.items() if head.status == Status.PUBLISHED and key not in found}
    if unsynced := _unsynced(instance, timeline, asset, published):
        idle = survey(timeline.site, timeline, Request((name,), eager=False)).idle
        found |= unsynced & {head.partition for progress in idle for head in progress.kept}
    return found


def _states(
    instance: dg.DagsterInstance, timeline: Timeline, asset: Asset, heads: dict[str, Head]
) -> dict[str, str | None]:
    key = dg.AssetKey(asset.name)
    if partitions := partitions_of(timeline, asset.name):
        known = {*heads, *_newest_ids(instance, asset)}.intersection(partitions.get_partition_keys())
        states = instance.get_status_by_partition(key, list(known), partitions) or {}
        return {partition: (state := states.get(partition)) and state.value for partition in known}
    made, planned = newest_materialization(instance, key, None), instance.get_latest_planned_materialization_info(key)
    is_owed = planned and not (made and made.storage_id > planned.storage_id)
    run = instance.get_run_by_id(planned.run_id) if planned and is_owed else None
    return {"": _RED if run and run.status is dg.DagsterRunStatus.FAILURE else _GREEN if made else None}


def _versions(instance: dg.DagsterInstance, asset: Asset) -> dict[str, str]:
    if asset.cadence:
        return data_versions(instance, dg.AssetKey(asset.name))
    made = newest_materialization(instance, dg.AssetKey(asset.name), None)
    return {"": _tags(made).get(DATA_VERSION, "")} if made else {}


def _unsynced(instance: dg.DagsterInstance, timeline: Timeline, asset: Asset, heads: dict[str, Head]) -> set[str]:
    """Return those that Dagster takes to be out of date. They may not be, if what changed is nothing that they read."""
    ids = {key: number for key, number in _newest_ids(instance, asset).items() if key in heads}
    if not ids:
        return set()
    spec, changed_at = asset_spec(timeline, asset), _inputs_changed_at(instance, timeline, asset, list(ids))
    inputs = {INPUT_VERSION + dep.asset_key.to_user_string() for dep in spec.deps}

    def has_other_code(record: dg.EventLogRecord) -> bool:
        tags = _tags(record)
        named = {name for name in tags if name.startswith(INPUT_VERSION)}
        return named != inputs or spec.code_version not in (None, tags.get(CODE_VERSION))

    def records(numbers: list[int]) -> list[dg.EventLogRecord]:
        wanted = (dg.AssetRecordsFilter(spec.key, storage_ids=chunk) for chunk in in_chunks(numbers))
        return [record for some in wanted for record in instance.fetch_materializations(some, len(numbers)).records]

    # Events are slow to read. If the oldest has today's code, and a partition changed after its inputs, all is well.
    are_all_suspect = any(map(has_other_code, records([min(ids.values())])))
    suspects = [ids[key] for key in ids if are_all_suspect or changed_at[key] > (heads[key].served_at or 0)]
    return {
        record.partition_key or ""
        for record in records(suspects)
        if has_other_code(record) or changed_at[record.partition_key or ""] > record.timestamp
    }


def _inputs_changed_at(
    instance: dg.DagsterInstance, timeline: Timeline, asset: Asset, keys: list[str]
) -> dict[str, float]:
    """An input that Dagster has lost is about to be told again, which it will take for a change."""
    site, changed_at = timeline.site, dict.fromkeys(keys, 0.0)
    for parent in asset.parents:
        if mapped := mapped_keys(timeline, asset, parent):
            told = _newest_ids(instance, site.project.assets[parent])
            times = {
                key: (head.served_at or 0) if key in told or not key else math.inf
                for key, head in heads_of(site.ledger, parent, Status.PUBLISHED).items()
            }
            for key in keys:
                changed_at[key] = max([changed_at[key], *(times.get(read, 0) for read in mapped(key))])
    return changed_at


def _newest_ids(instance: dg.DagsterInstance, asset: Asset) -> dict[str, int]:
    key = dg.AssetKey(asset.name)
    if asset.cadence:
        return dict(instance.get_latest_storage_id_by_partition(key, dg.DagsterEventType.ASSET_MATERIALIZATION))
    return {"": made.storage_id} if (made := newest_materialization(instance, key, None)) else {}


def _tags(record: dg.EventLogRecord) -> dict[str, str]:
    return dict(record.asset_materialization.tags or {}) if record.asset_materialization else {}
