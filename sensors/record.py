"""Bring Dagster's record into line with the ledger: after a crash, a lost home, a wipe or a report by hand."""

import json
import time
from collections.abc import Callable, Collection
from typing import NamedTuple

import dagster as dg

from fullcount.destinations.outlets import refresh_outlets
from fullcount.ledger.runs import open_runs
from fullcount.partitions.timeline import Timeline
from fullcount.site import Site, open_site
from fullcount.wording import listed
from sensors.launcher import Launcher
from sensors.runs import close_dead_runs, close_stranded_runs, retakes

REPORT_ONLY_TAG = "fullcount/report_only"
_SECONDS_TO_COMPARE = 20  # Dagster ends a tick after 60


class Comparison(NamedTuple):
    untold: Callable[[dg.DagsterInstance, Site], Collection[str]]
    marks: Callable[[dg.DagsterInstance, Timeline], dict[str, str]]  # by asset: changes when either side does
    differs: Callable[[dg.DagsterInstance, Timeline, str], bool]


def record_sensor(launcher: Launcher, comparison: Comparison) -> dg.SensorDefinition:
    project = launcher.project

    @dg.sensor(
        name=f"{launcher.prefix}_record",
        description="Takes up the runs whose process died, and corrects what Dagster shows if the ledger differs.",
        job_name=launcher.job_name,
        minimum_interval_seconds=int(project.settings.arrivals.poll.total_seconds()),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def record(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        instance = context.instance
        with open_site(project.root) as site:
            close_dead_runs(site, instance)
            close_stranded_runs(site, instance, launcher)
            requests, busy = list(retakes(instance, launcher)), launcher.busy_assets(instance, site)
            if not open_runs(site.ledger):
                refresh_outlets(site)
            differing, unseen = _compare(context, Timeline(site), comparison, busy)
        if differing:
            # It takes a run, because only a failed run can show a held partition as failed.
            requests.append(launcher.request(differing, {REPORT_ONLY_TAG: "true"}, context.repository_def))
        but = f" Not compared yet: {listed(unseen)}." if unseen else ""
        return requests or dg.SkipReason(f"Dagster's record agrees with the ledger.{but}")

    return record


def _compare(
    context: dg.SensorEvaluationContext, timeline: Timeline, comparison: Comparison, busy: set[str]
) -> tuple[list[str], list[str]]:
    """Return the assets that differ, and those left for a later tick. The cursor only spares repeated work."""
    instance, deadline = context.instance, time.monotonic() + _SECONDS_TO_COMPARE
    untold, marks = comparison.untold(instance, timeline.site), comparison.marks(instance, timeline)
    agreed = {name: mark for name, mark in json.loads(context.cursor or "{}").items() if marks.get(name) == mark}
    differing, unseen = [], []
    for name in (name for name in marks if name in untold or name not in agreed):
        if name in busy or time.monotonic() > deadline:
            unseen.append(name)
        elif name in untold or comparison.differs(instance, timeline, name):
            differing.append(name)
        else:
            agreed[name] = marks[name]
    context.update_cursor(json.dumps(agreed))
    return differing, unseen
