"""Close the runs whose process died, in Dagster and in the ledger, and take their work up again."""

import time
from collections.abc import Iterator

import dagster as dg

from fullcount.ledger.runs import open_runs
from fullcount.monitoring.ui_links import identifier_of
from fullcount.project.graph import Project
from fullcount.site import Site
from fullcount.workers.liveness import bury, dead_runs
from sensors.launcher import FROM_TAG, TO_TAG, TRIGGER_TAG, Launcher, assets_of

_DIED_TAG, _RETAKES_TAG = "fullcount/died", "fullcount/retakes"
_MOST_RETAKES = 3  # so that a run which kills its machine does not do so for ever
_UNDER_WAY = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
_SECONDS_TO_START = 180
_Type = dg.DagsterEventType
_OF_A_STEP = {_Type.STEP_START, _Type.STEP_SUCCESS, _Type.STEP_FAILURE}


def close_dead_runs(site: Site, instance: dg.DagsterInstance) -> None:
    """Our step may have had a process to itself, so a run with a team's steps may still be at work."""
    for dead in dead_runs(site):
        run = instance.get_run_by_id(dead.id)
        if run and _has_only_our_steps(instance, run, site.project):
            _fail(instance, run)
        bury(site, dead)


def close_stranded_runs(site: Site, instance: dg.DagsterInstance, launcher: Launcher) -> None:
    """Fail the runs that died in a step of ours, or just before or after their time in the ledger."""
    on_record = {run.id for run in open_runs(site.ledger)}
    for record in instance.get_run_records(dg.RunsFilter(statuses=_UNDER_WAY, job_name=launcher.job_name)):
        run = record.dagster_run
        if run.run_id in on_record or not assets_of(run, site.project):
            continue
        newest = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
        quiet = time.time() - (newest[0].timestamp if newest else record.update_timestamp.timestamp())
        if quiet > _SECONDS_TO_START and (
            _has_only_our_steps(instance, run, site.project) or _is_left_in_our_step(instance, run, site.project)
        ):
            _fail(instance, run)


def retakes(instance: dg.DagsterInstance, launcher: Launcher) -> Iterator[dg.RunRequest]:
    """Ask once for each run that the daemon had launched and that died. It finds what is still to do."""
    for run in instance.get_runs(dg.RunsFilter(tags={_DIED_TAG: "true"}), limit=100):
        count, names = int(run.tags.get(_RETAKES_TAG, 0)), assets_of(run, launcher.project)
        is_launched = run.remote_job_origin and (run.parent_run_id or run.tags.get(TRIGGER_TAG) != "command")
        if is_launched and run.job_name == launcher.job_name and names and count < _MOST_RETAKES:
            tags = {_RETAKES_TAG: str(count + 1)}
            for ours, end in ((FROM_TAG, "start"), (TO_TAG, "end")):
                spellings = (ours, f"dagster/asset_partition_range_{end}", "dagster/partition")
                if keys := [run.tags[tag] for tag in spellings if tag in run.tags]:
                    tags[ours] = keys[0]
            yield launcher.request(names, tags).with_replaced_attrs(run_key=f"retake {run.run_id}")


def _has_only_our_steps(instance: dg.DagsterInstance, run: dg.DagsterRun, project: Project) -> bool:
    plan = run.execution_plan_snapshot_id and instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id)
    return bool(plan and all(_is_ours(step, project) for step in plan.step_keys_to_execute))


def _is_left_in_our_step(instance: dg.DagsterInstance, run: dg.DagsterRun, project: Project) -> bool:
    """An executor that is alive reports the death of a step's process."""
    entries = (
        record.event_log_entry for record in instance.get_records_for_run(run.run_id, of_type=_OF_A_STEP).records
    )
    last = {entry.step_key: entry.dagster_event_type for entry in entries}
    return any(kind is _Type.STEP_START and _is_ours(step or "", project) for step, kind in last.items())


def _is_ours(step: str, project: Project) -> bool:
    """Dagster numbers the copies when it splits our definition around a team's assets."""
    node, own = step.partition(".")[0], f"build_{identifier_of(project)}"
    return node == own or node.removeprefix(f"{own}_").isdecimal()


def _fail(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    if not run.is_finished:
        instance.add_run_tags(run.run_id, {_DIED_TAG: "true"})
        instance.report_run_failed(
            run, "Its process died. What it had published is unaffected; the next run does the rest."
        )
