"""What the end of a run means for jobs: cancel those that nobody waits for, and remove data that is done with."""

from collections.abc import Iterator

from fullcount.errors import FullcountError
from fullcount.jobs.cancellation import cancel_job, close_if_stopped
from fullcount.jobs.journal import JobRecord, awaits_audit, jobs_where, update_jobs
from fullcount.ledger.database import Ledger
from fullcount.ledger.runs import open_runs
from fullcount.ledger.tables import jobs


def after_run(ledger: Ledger, run_id: str, was_interrupted: bool) -> Iterator[str]:
    """Call it once the run's workers have stopped. Yield a message for each job that could not be dealt with."""
    by_series: dict[str, list[JobRecord]] = {}
    for job in jobs_where(ledger, jobs.c.is_tidied.is_(False)):
        by_series.setdefault(job.series, []).append(job)
    others = {run.id for run in open_runs(ledger)} - {run_id}
    for series in by_series.values():
        last = series[-1]
        if was_interrupted and last.run_id == run_id and last.has_sequel:  # it was between two jobs
            update_jobs(ledger, jobs.c.id == last.id, is_cancel_asked=True)
        # Whoever interrupts a run is not kept waiting for housekeeping.
        if last.run_id in others or (was_interrupted and (last.run_id != run_id or last.branch)):
            continue
        try:
            if last.branch is None:
                _follow_up(ledger, last, is_unwanted=was_interrupted)
            elif not (last.has_sequel or awaits_audit(ledger, last)) or _is_superseded(ledger, last):
                _tidy(ledger, series)
        except (FullcountError, OSError) as error:
            what = "left data in its staging location" if last.branch else "may still be running"
            yield f"Job {last.id} on {last.target} {what}: {str(error).rstrip('.')}. The next run tries again."


def _follow_up(ledger: Ledger, job: JobRecord, is_unwanted: bool) -> None:
    if is_unwanted or job.is_cancel_asked or _is_superseded(ledger, job):
        cancel_job(ledger, job)
        close_if_stopped(ledger, job, keeps_output=not _is_superseded(ledger, job))


def _is_superseded(ledger: Ledger, job: JobRecord) -> bool:
    """Say whether its partition has since had a job for other inputs or code."""
    same_partition = (jobs.c.asset == job.asset, jobs.c.partition == job.partition)
    return bool(jobs_where(ledger, *same_partition, jobs.c.position > job.position, jobs.c.series != job.series))


def _tidy(ledger: Ledger, series: list[JobRecord]) -> None:
    from fullcount.jobs.staging import Staging

    Staging(series[-1].staging).clear([job.id for job in series])
    update_jobs(ledger, jobs.c.series == series[-1].series, is_tidied=True)
