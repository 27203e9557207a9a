"""Bring Dagster's record into line with the ledger, after a crash or after Dagster's home was lost."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from fullcount.ledger.reported import unreported
from fullcount.ledger.runs import open_runs
from fullcount.outlets import refresh_outlets
from fullcount.project.graph import Project
from fullcount.site import Site, open_site
from sensors.runs import Launcher

REPORT_ONLY_TAG = "fullcount/report_only"


def instance_id(instance: dg.DagsterInstance) -> str:
    """Return an id that is made with the instance's run storage, and so changes when that is lost."""
    storage: Any = instance.run_storage
    return str(storage.get_run_storage_id())


def record_sensor(
    project: Project, launcher: Launcher, close_dead_runs: Callable[[Site, dg.DagsterInstance], None]
) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{launcher.prefix}_record",
        description="Fails the runs whose process died, and tells Dagster of whatever the ledger has that it lacks.",
        job_name=launcher.job_name,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def record(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        with open_site(project.root) as site:
            close_dead_runs(site, context.instance)
            running = {run.id for run in open_runs(site.ledger)}
            busy = launcher.busy_assets(context.instance, running)
            behind = unreported(site.ledger, instance_id(context.instance))
            if not running:
                refresh_outlets(site)
        if names := [name for name in project.assets if name in behind and name not in busy]:
            # It takes a run, because only a failed run can show a held partition as failed.
            return launcher.request(names, {REPORT_ONLY_TAG: "true"})
        return dg.SkipReason("Dagster's record agrees with the ledger.")

    return record
