"""Run a team's partitioned checks on what fullcount's own runs have published. Those runs have no partition."""

import json
import time

import dagster as dg

from sensors.launcher import TRIGGER_TAG, Launcher, teams_checks

_MOST_PER_TICK = 50  # for each asset
_FURTHEST_BACK = 24 * 3600  # seconds; a new check does not start a run for each partition of the past


def checks_sensor(launcher: Launcher) -> dg.SensorDefinition:
    keys = {dg.AssetKey(name) for name in launcher.project.assets}

    @dg.sensor(
        name=f"{launcher.prefix}_checks",
        description="Runs your own partitioned asset checks on what a sensor, a schedule or a command has published.",
        job_name=launcher.job_name,
        minimum_interval_seconds=int(launcher.project.settings.arrivals.poll.total_seconds()),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def checks(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        owed: dict[dg.AssetKey, list[dg.AssetCheckKey]] = {}
        for spec in teams_checks(context.repository_def, keys) if context.repository_def else ():
            if spec.partitions_def is not None:
                owed.setdefault(spec.asset_key, []).append(spec.key)
        seen, requests = json.loads(context.cursor or "{}"), []
        for key, check_keys in owed.items():
            name = key.to_user_string()
            since = dg.AssetRecordsFilter(
                key,
                after_storage_id=seen.get(name),
                after_timestamp=None if name in seen else time.time() - _FURTHEST_BACK,
            )
            for record in context.instance.fetch_materializations(since, _MOST_PER_TICK, ascending=True).records:
                seen[name], run = record.storage_id, context.instance.get_run_by_id(record.run_id)
                if record.partition_key and run and TRIGGER_TAG in run.tags:
                    tags = {"dagster/partition": record.partition_key}
                    run_key = f"{name} {record.storage_id}"
                    requests.append(dg.RunRequest(run_key, tags=tags, asset_selection=[], asset_check_keys=check_keys))
        context.update_cursor(json.dumps(seen))
        return requests or dg.SkipReason("Nothing new to check." if owed else "There are no such checks.")

    return checks
