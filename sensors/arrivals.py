"""Notice new, late and corrected files, and whatever else has become due."""

from collections.abc import Callable

import dagster as dg

from fullcount.partitions.timeline import Timeline
from fullcount.project.graph import Project
from fullcount.site import open_site
from fullcount.wording import listed
from sensors.launcher import FROM_TAG, TO_TAG, Launcher


def arrivals_sensor(launcher: Launcher, due_assets: Callable[[Timeline], dict[str, list[str]]]) -> dg.SensorDefinition:
    """`due_assets` returns the assets that have work to do, each with the partitions that have newly arrived."""
    project = launcher.project

    @dg.sensor(
        name=f"{launcher.prefix}_arrivals",
        description="Builds the partitions whose files have changed and stopped growing, and their downstream.",
        asset_selection=launcher.selection,
        minimum_interval_seconds=int(project.settings.arrivals.poll.total_seconds()),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def arrivals(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        with open_site(project.root) as site:
            busy = launcher.busy_assets(context.instance, site)
            due = due_assets(Timeline(site))
            if free := {name: new for name, new in due.items() if name not in busy}:
                return _shares(site.project, launcher, free) or [
                    launcher.request(list(free), {}, context.repository_def)
                ]
        return dg.SkipReason(f"A run is at work on {listed(list(due))}." if due else "Nothing new has arrived.")

    return arrivals


def _shares(project: Project, launcher: Launcher, due: dict[str, list[str]]) -> list[dg.RunRequest]:
    """Divide a large delivery among the workers of a cluster. What spans the shares follows at a later tick."""
    shared = project.settings.shared
    if not (shared and shared.broker):
        return []
    new, size = max(due.values(), key=len), shared.partitions_per_run
    partitioned = [name for name in due if project.assets[name].cadence or project.assets[name].kind.is_delivered]
    return [
        launcher.request(partitioned, {FROM_TAG: share[0], TO_TAG: share[-1]})
        for share in (new[start : start + size] for start in range(0, len(new), size))
        if len(new) > size
    ]
