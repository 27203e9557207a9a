"""Tell the watchdog that the daemon is alive, and whether its runs start."""

import time
from datetime import UTC, datetime, timedelta

import dagster as dg

from fullcount.ledger import tables
from fullcount.ledger.heartbeats import DAEMON, note_heartbeat
from fullcount.ledger.runs import Ending, begin_run, end_run, runs_where
from fullcount.site import Site, open_site
from sensors.launcher import Launcher, assets_of

_Status = dg.DagsterRunStatus
_BEATS_PER_GRACE = 6
_FAILURES_SINCE = timedelta(hours=1)


def heartbeat_sensor(launcher: Launcher) -> dg.SensorDefinition:
    project, settings = launcher.project, launcher.project.settings.watchdog

    @dg.sensor(
        name=f"{launcher.prefix}_heartbeat",
        description="Tells the watchdog that sensors are evaluated and that runs start. To stop it raises an alert.",
        minimum_interval_seconds=int(min(settings.grace.total_seconds() / _BEATS_PER_GRACE, 30)),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def heartbeat(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        with open_site(project) as site:
            record_stillborn_runs(site, context.instance, launcher.job_name)
            note_heartbeat(site.ledger, DAEMON, seen_at=time.time(), stuck_since=stuck_since(context.instance))
        return dg.SkipReason("The heartbeat is on record.")

    return heartbeat


def stuck_since(instance: dg.DagsterInstance) -> float | None:
    """Return since when a run should have started. To queue behind runs that are at work is not to be stuck."""

    def changed_at(*statuses: dg.DagsterRunStatus, newest: bool = False) -> float | None:
        found = instance.get_run_records(dg.RunsFilter(statuses=statuses), 1, "update_timestamp", not newest)
        return found[0].update_timestamp.timestamp() if found else None

    if starting := changed_at(_Status.STARTING):
        return starting
    if not (queued := changed_at(_Status.QUEUED)) or changed_at(_Status.STARTED, _Status.CANCELING):
        return None
    return max(queued, changed_at(_Status.SUCCESS, _Status.FAILURE, _Status.CANCELED, newest=True) or 0)


def record_stillborn_runs(site: Site, instance: dg.DagsterInstance, job_name: str) -> None:
    """Put on record the project's runs that failed before they reached the ledger, so that they raise an alert."""
    recent = dg.RunsFilter(
        statuses=[_Status.FAILURE], job_name=job_name, updated_after=datetime.now(UTC) - _FAILURES_SINCE
    )
    failed = {run.run_id for run in instance.get_runs(recent, limit=100) if assets_of(run, site.project)}
    for run_id in failed - {run.id for run in runs_where(site.ledger, tables.runs.c.id.in_(failed))}:
        begin_run(site.ledger, run_id, "dagster")
        end_run(site.ledger, run_id, Ending.CRASHED, {})
