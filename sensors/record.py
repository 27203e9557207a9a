"""Bring Dagster's record into line with the ledger, after a crash or after Dagster's home was lost."""

from typing import Any

import dagster as dg

from fullcount.destinations.outlets import refresh_outlets
from fullcount.ledger.reported import unreported
from fullcount.ledger.runs import open_runs
from fullcount.site import open_site
from sensors.launcher import Launcher
from sensors.runs import close_dead_runs, close_stranded_runs, retakes

REPORT_ONLY_TAG = "fullcount/report_only"


def instance_id(instance: dg.DagsterInstance) -> str:
    """Return an id that is made with the instance's run storage, and so changes when that is lost."""
    storage: Any = instance.run_storage
    return str(storage.get_run_storage_id())


def record_sensor(launcher: Launcher) -> dg.SensorDefinition:
    project = launcher.project

    @dg.sensor(
        name=f"{launcher.prefix}_record",
        description="Takes up the runs whose process died, and tells Dagster of whatever the ledger has that it lacks.",
        job_name=launcher.job_name,
        minimum_interval_seconds=int(project.settings.arrivals.poll.total_seconds()),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def record(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        instance = context.instance
        with open_site(project.root) as site:
            close_dead_runs(site, instance)
            close_stranded_runs(site, instance, launcher)
            is_idle = not open_runs(site.ledger)
            behind = unreported(site.ledger, instance_id(instance))
            if is_idle:
                refresh_outlets(site)
        requests, busy = list(retakes(instance, launcher)), launcher.busy_assets(instance)
        if names := [name for name in project.assets if name in behind and name not in busy]:
            # It takes a run, because only a failed run can show a held partition as failed.
            requests.append(launcher.request(names, {REPORT_ONLY_TAG: "true"}))
        return requests or dg.SkipReason("Dagster's record agrees with the ledger.")

    return record
