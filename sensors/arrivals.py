"""Notice new, late and corrected files, and whatever else has become due."""

from collections.abc import Callable

import dagster as dg

from fullcount.ledger.attempts import heads_of
from fullcount.site import Site, open_site
from fullcount.timeline import Timeline
from fullcount.wording import listed
from sensors.runs import Launcher
from sensors.selection import FROM_TAG, TO_TAG


def arrivals_sensor(launcher: Launcher, due_assets: Callable[[Site, Timeline], list[str]]) -> dg.SensorDefinition:
    project = launcher.project

    @dg.sensor(
        name=f"{launcher.prefix}_arrivals",
        description="Builds the partitions whose files have changed and stopped growing, and their downstream.",
        job_name=launcher.job_name,
        minimum_interval_seconds=int(project.settings.arrivals.poll.total_seconds()),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def arrivals(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        busy = launcher.busy_assets(context.instance)
        with open_site(project.root) as site:
            timeline = Timeline(site)
            due = due_assets(site, timeline)
            if free := [name for name in due if name not in busy]:
                return _shares(site, timeline, launcher, free) or [launcher.request(free)]
        return dg.SkipReason(f"A run is at work on {listed(due)}." if due else "Nothing new has arrived.")

    return arrivals


def _shares(site: Site, timeline: Timeline, launcher: Launcher, names: list[str]) -> list[dg.RunRequest]:
    """Divide a large delivery among the workers of a cluster. What spans the shares follows at a later tick."""
    project, shared = site.project, site.project.settings.shared
    if not (shared and shared.broker):
        return []
    feeds = [name for name in names if name in project.settings.feeds]
    # A feed with a branch may wait with nothing on record, and its files would then be shared out at every tick.
    plain = (name for name in feeds if not project.assets[name].parents)
    new = max(
        (sorted(timeline.deliveries(f).files.keys() - heads_of(site.ledger, f)) for f in plain), key=len, default=[]
    )
    size = shared.partitions_per_run
    partitioned = [name for name in names if project.assets[name].cadence or name in feeds]
    return [
        launcher.request(partitioned, {FROM_TAG: share[0], TO_TAG: share[-1]})
        for share in (new[start : start + size] for start in range(0, len(new), size))
        if len(new) > size
    ]
