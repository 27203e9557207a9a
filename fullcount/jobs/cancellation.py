"""Stop a job that nobody wants any more."""

import time

from fullcount.effects.journal import intend
from fullcount.effects.model import UNSETTLED, State
from fullcount.effects.protocol import conclude
from fullcount.errors import FullcountError
from fullcount.jobs.fallback import Next
from fullcount.jobs.journal import JobRecord, end_job, update_jobs
from fullcount.jobs.runner import JobStatus, Sighting
from fullcount.jobs.runners import runner_of
from fullcount.ledger.database import Ledger
from fullcount.ledger.runs import open_runs
from fullcount.ledger.tables import jobs
from fullcount.site import Site
from fullcount.workers.liveness import dead_runs

_LOOKS, _SECONDS_APART = 5, 1.0


def cancel_job(ledger: Ledger, job: JobRecord) -> None:
    """Ask a job to stop. It stays open until it is seen to have, so that no other starts beside it."""
    update_jobs(ledger, jobs.c.id == job.id, is_cancel_asked=True)
    submission = intend(ledger, job.submission)
    if submission.state in (State.INTENDED, State.NOT_APPLIED) and not submission.strays:
        submission = conclude(ledger, submission, State.REFUSED, "It was cancelled before it started.")
    if submission.state is State.REFUSED:
        end_job(ledger, job, Sighting(JobStatus.REFUSED, submission.note), None, Next.START_AFRESH)
        return
    runner = runner_of(job.id, job.launch)
    for _ in range(_LOOKS):
        if runner.cancel() or submission.state is State.APPLIED:
            return
        time.sleep(_SECONDS_APART)
    raise FullcountError("Its submission got no reply, and it has not appeared yet.")


def cancel_by_hand(site: Site, job: JobRecord) -> None:
    """A run that is waiting for the job must fail with it, and not start another."""
    alive = {run.id for run in open_runs(site.ledger)} - {run.id for run in dead_runs(site)}
    if job.run_id not in alive:
        cancel_job(site.ledger, job)
    elif not runner_of(job.id, job.launch).cancel():
        raise FullcountError(f"{job.id} has not been submitted yet. Try again, or stop its run.")


def close_if_stopped(ledger: Ledger, job: JobRecord, keeps_output: bool) -> None:
    """Close a job that was asked to stop, and has. One that succeeded first may be left for a run to audit."""
    seen = runner_of(job.id, job.launch).look()
    if seen and seen.status is not JobStatus.UNFINISHED and not (keeps_output and seen.status is JobStatus.SUCCEEDED):
        _close(ledger, job, seen, State.APPLIED)


def abandon_job(ledger: Ledger, job: JobRecord, author: str, reason: str) -> None:
    """Close a job on someone's word that it no longer runs."""
    _close(ledger, job, Sighting(JobStatus.LOST, f"Abandoned by {author}: {reason}"), State.REFUSED)


def _close(ledger: Ledger, job: JobRecord, seen: Sighting, if_unsettled: State) -> None:
    if (submission := intend(ledger, job.submission)).state in UNSETTLED:
        conclude(ledger, submission, if_unsettled, seen.error)
    end_job(ledger, job, seen, None, Next.START_AFRESH)
