"""Compare an asset's record with its source or its target, and start the run that would put a difference right."""

import time
from collections.abc import Callable, Sequence
from datetime import timedelta

import dagster as dg

from fullcount.releases.findings import Finding
from fullcount.site import Site, open_site
from sensors.launcher import TRIGGER_TAG, Launcher

COMPARISON = "comparison"  # the trigger of its runs
_SECONDS = 30  # Dagster ends a tick after 60


def comparison_sensor(
    launcher: Launcher, name: str, poll: timedelta, compare: Callable[[Site, float], tuple[Sequence[Finding], bool]]
) -> dg.SensorDefinition:
    """`compare` gets a deadline, and returns its findings and whether a run is needed."""

    @dg.sensor(
        name=f"{launcher.prefix}_compare_{name}",
        description=f"Compares what is on record for {name} with what the outside system has now.",
        asset_selection=dg.AssetSelection.assets(*launcher.project.with_downstream([name])),
        minimum_interval_seconds=int(poll.total_seconds()),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def comparison(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        with open_site(launcher.project.root) as site:
            if name in launcher.busy_assets(context.instance, site):
                return dg.SkipReason(f"A run is at work on {name}.")
            findings, needs_run = compare(site, time.monotonic() + _SECONDS)
        if needs_run:
            names = launcher.project.with_downstream([name])
            return launcher.request(names, {TRIGGER_TAG: COMPARISON}, context.repository_def)
        return dg.SkipReason(" ".join(finding.message for finding in findings) or "The look found no difference.")

    return comparison
