"""Go from job to job until one has succeeded or the rules say to stop. Each step starts from the ledger."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.jobs.fallback import ErrorClass, Next, choose, classify
from fullcount.jobs.journal import (
    JobRecord,
    awaits_audit,
    begin_job,
    describe_job,
    end_job,
    jobs_where,
    newest_series,
    update_jobs,
    verdicts_since,
)
from fullcount.jobs.next_job import next_job, untried_targets
from fullcount.jobs.runner import JobStatus, Sighting
from fullcount.jobs.watch import Watch
from fullcount.ledger import tables
from fullcount.ledger.database import Ledger
from fullcount.ledger.runs import runs_where
from fullcount.ledger.tables import jobs
from fullcount.project.job import Job
from fullcount.records import Result, Status
from fullcount.site import Site

_BY_A_SENSOR = "sensor"
_WHY_IT_FAILED = {
    ErrorClass.CAPACITY: "No target has capacity. Add one to `targets`, or run again later.",
    ErrorClass.TRANSIENT: "The job's error has persisted. Run again later, or allow more tries with `retry`.",
    ErrorClass.PERMANENT: "The job failed. Fix the cause, or list a temporary error under `errors`.",
}


def run_series(
    site: Site, spec: Job, assignment: Assignment, parameters: dict[str, Any], stage_inputs: Callable[[str], None]
) -> list[JobRecord] | Result:
    """Return a series whose last job has succeeded, or the result that another run has just made of it.

    What ended while this run was under way counts as its own, so that runs side by side share one job.
    """
    ledger = site.ledger
    (run,) = runs_where(ledger, tables.runs.c.id == assignment.run_id)
    while True:
        series = newest_series(ledger, assignment.asset, assignment.partition, assignment.key)
        last = series[-1] if series else None
        if last and last.ended_at is None:
            update_jobs(ledger, jobs.c.id == last.id, run_id=assignment.run_id)
            attached = replace(last, run_id=assignment.run_id)
            seen = Watch(ledger, spec, attached).until_it_ends(partial(stage_inputs, last.staging))
            _decide(ledger, spec, series, seen)
            continue
        if last and last.ended_at:
            if awaits_audit(ledger, last) and not last.is_tidied:
                return series
            if last.branch == Next.FAIL and last.ended_at >= run.started_at:
                raise FullcountError(_failure(series))
            verdicts = verdicts_since(ledger, last, max(run.started_at, last.ended_at))
            if last.branch == Next.AUDIT and verdicts and verdicts[-1].status is not Status.FAILED:
                return verdicts[-1].result
            # A sensor sees only that the partition is still due, and would undo a cancellation within seconds.
            if last.is_cancel_asked and last.branch != Next.AUDIT and run.trigger == _BY_A_SENSOR:
                raise FullcountError(f"Job {last.id} was cancelled. `fullcount run {last.asset}` starts a new one.")
            if last.branch == Next.RETRY:
                time.sleep(max(last.ended_at + spec.retry.delay(_tries(series)) - time.time(), 0))
        goes_on = last and last.has_sequel and not last.is_tidied and untried_targets(spec, series)
        begin_job(ledger, next_job(site.project, spec, assignment, parameters, series if goes_on else []), last)


def _decide(ledger: Ledger, spec: Job, series: list[JobRecord], seen: Sighting) -> None:
    (job,) = jobs_where(ledger, jobs.c.id == series[-1].id)  # a cancellation may have been asked for meanwhile
    if seen.status is JobStatus.SUCCEEDED:
        end_job(ledger, job, seen, None, Next.AUDIT)
    elif job.is_cancel_asked:
        end_job(ledger, job, seen, None, Next.START_AFRESH)
    else:
        # Whoever cancelled it by hand does not want it started elsewhere.
        kind = ErrorClass.PERMANENT if seen.status is JobStatus.CANCELLED else classify(seen.error, spec.errors)
        branch = choose(
            kind,
            has_tries_left=_tries(series) < spec.retry.attempts,
            has_targets_left=any(target["name"] != job.target for target in untried_targets(spec, series)),
        )
        end_job(ledger, job, seen, kind, branch)


def _tries(series: list[JobRecord]) -> int:
    return sum(job.target == series[-1].target for job in series)


def _failure(series: list[JobRecord]) -> str:
    last = series[-1]
    logs = [f"The last one's logs are in {last.launch['folder']}."] if "folder" in last.launch else []
    attempts = (f"{number}. {describe_job(job)}." for number, job in enumerate(series, 1))
    return " ".join([_WHY_IT_FAILED[ErrorClass(last.error_class or "")], "Attempts:", *attempts, *logs])
