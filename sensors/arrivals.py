"""Notice new, late and corrected files, and whatever else has become due."""

from collections.abc import Callable

import dagster as dg

from fullcount.ledger.runs import open_runs
from fullcount.project.graph import Project
from fullcount.site import Site, open_site
from fullcount.wording import listed
from sensors.runs import Launcher


def arrivals_sensor(
    project: Project, launcher: Launcher, due_assets: Callable[[Site], list[str]]
) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{launcher.prefix}_arrivals",
        description="Builds the partitions whose files have changed and stopped growing, and their downstream.",
        job_name=launcher.job_name,
        minimum_interval_seconds=int(project.settings.arrivals.poll.total_seconds()),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def arrivals(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        with open_site(project.root) as site:
            busy = launcher.busy_assets(context.instance, {run.id for run in open_runs(site.ledger)})
            due = due_assets(site)
        if free := [name for name in due if name not in busy]:
            return launcher.request(free)
        return dg.SkipReason(f"A run is at work on {listed(due)}." if due else "Nothing new has arrived.")

    return arrivals
