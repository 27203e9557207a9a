"""Close the runs whose process died, in Dagster and in the ledger, and take their work up again."""

import time
from collections.abc import Iterator

import dagster as dg

from fullcount.ledger.runs import open_runs
from fullcount.site import Site
from fullcount.workers.liveness import bury, dead_runs
from sensors.launcher import FROM_TAG, TO_TAG, Launcher, assets_of

_DIED_TAG, _RETAKES_TAG = "fullcount/died", "fullcount/retakes"
_MOST_RETAKES = 3  # so that a run which kills its machine does not do so for ever
_UNDER_WAY = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
_SECONDS_TO_START = 180


def close_dead_runs(site: Site, instance: dg.DagsterInstance) -> None:
    for run in dead_runs(site):
        _fail(instance, instance.get_run_by_id(run.id))
        bury(site, run)


def close_stranded_runs(site: Site, instance: dg.DagsterInstance, launcher: Launcher) -> None:
    """Fail our runs that died just before or just after their time in the ledger."""
    records = instance.get_run_records(dg.RunsFilter(statuses=_UNDER_WAY, job_name=launcher.job_name))
    on_record = {run.id for run in open_runs(site.ledger)}
    for record in records:
        run = record.dagster_run
        names = assets_of(run)
        if run.run_id not in on_record and names and names <= site.project.assets.keys():
            newest = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
            if (
                time.time() - (newest[0].timestamp if newest else record.update_timestamp.timestamp())
                > _SECONDS_TO_START
            ):
                _fail(instance, run)


def retakes(instance: dg.DagsterInstance, launcher: Launcher) -> Iterator[dg.RunRequest]:
    """Ask once for each run that the daemon had launched and that died. It finds what is still to do."""
    for run in instance.get_runs(dg.RunsFilter(tags={_DIED_TAG: "true"}), limit=100):
        count = int(run.tags.get(_RETAKES_TAG, 0))
        names = [name for name in launcher.project.assets if name in assets_of(run)]
        if run.remote_job_origin and names and count < _MOST_RETAKES:
            tags = {_RETAKES_TAG: str(count + 1)}
            for ours, end in ((FROM_TAG, "start"), (TO_TAG, "end")):
                spellings = (ours, f"dagster/asset_partition_range_{end}", "dagster/partition")
                if keys := [run.tags[tag] for tag in spellings if tag in run.tags]:
                    tags[ours] = keys[0]
            yield launcher.request(names, tags).with_replaced_attrs(run_key=f"retake {run.run_id}")


def _fail(instance: dg.DagsterInstance, run: dg.DagsterRun | None) -> None:
    if run and not run.is_finished:
        instance.add_run_tags(run.run_id, {_DIED_TAG: "true"})
        instance.report_run_failed(run, "Its process died. What it had published stands; the next run does the rest.")
