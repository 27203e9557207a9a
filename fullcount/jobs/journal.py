"""Jobs in the ledger. It alone says which job is current, so any run can take over from any other."""

import json
import time
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from fullcount.effects.model import Intent
from fullcount.jobs.fallback import ErrorClass, Next
from fullcount.jobs.runner import JobStatus, Sighting
from fullcount.ledger import tables
from fullcount.ledger.attempts import attempts_where
from fullcount.ledger.database import Ledger
from fullcount.ledger.decisions import Decision, add_decision
from fullcount.ledger.tables import jobs
from fullcount.records import Attempt, Status
from fullcount.secrecy import without_secrets

JOB_BRANCH = "job_branch"  # the kind of decision that is recorded when a job ends


@dataclass(frozen=True)
class JobRecord:
    """One attempt at one target. A series is the attempts that lead to one result or one failure."""

    id: str
    series: str
    asset: str
    partition: str
    key: str
    target: str
    staging: str  # the series' folder or URI
    launch: dict[str, Any]  # all that its runner needs, so that an edit of the project file cannot lose the job
    run_id: str  # of the run that attached last
    started_at: float = field(default_factory=time.time)
    is_cancel_asked: bool = False
    is_tidied: bool = False
    ended_at: float | None = None
    status: str = JobStatus.UNFINISHED
    error: str = ""
    error_class: str | None = None
    branch: str | None = None
    position: int = 0  # given by the ledger

    @property
    def has_sequel(self) -> bool:
        return self.branch in (Next.RETRY, Next.NEXT_TARGET)

    @property
    def submission(self) -> Intent:
        change = {"key": self.key, "target": self.target}
        return Intent(
            kind="job", target=self.id, change=change, asset=self.asset, partition=self.partition, run_id=self.run_id
        )

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "job_id": self.id,
            "target": self.target,
            "status": str(self.status),
            "error": self.error or None,
            "class": self.error_class,
            "branch": self.branch,
        }


def jobs_where(ledger: Ledger, *conditions: ColumnElement[bool]) -> list[JobRecord]:
    """Return jobs, oldest first."""
    with ledger.reading() as connection:
        return _select(connection, *conditions)


def newest_series(ledger: Ledger, asset: str, partition: str, key: str) -> list[JobRecord]:
    found = jobs_where(ledger, *_of_computation(asset, partition, key))
    return [job for job in found if job.series == found[-1].series]


def job_details(series: list[JobRecord]) -> dict[str, Any]:
    """Return what an attempt's record keeps of its jobs."""
    if not series:
        return {}
    return {
        "job_id": series[-1].id,
        "job_target": series[-1].target,
        "job_status": str(series[-1].status),
        "job_attempts": [job.summary for job in series],
    }


def begin_job(ledger: Ledger, job: JobRecord, after: JobRecord | None) -> None:
    """Record the job that follows `after`, unless another run has done so."""
    row = asdict(job) | {"launch": json.dumps(job.launch)}
    del row["position"]
    with ledger.writing() as connection:
        later = jobs.c.position > (after.position if after else 0)
        if not _select(connection, later, *_of_computation(job.asset, job.partition, job.key)):
            connection.execute(jobs.insert(), row)


def update_jobs(ledger: Ledger, which: ColumnElement[bool], **changes: Any) -> None:
    with ledger.writing() as connection:
        connection.execute(jobs.update().where(which), changes)


def end_job(ledger: Ledger, job: JobRecord, seen: Sighting, kind: ErrorClass | None, branch: Next) -> None:
    """Record how a job ended and the branch that is taken. Of several runs that saw it end, the first decides."""
    ending: dict[str, Any] = {
        "ended_at": time.time(),
        "status": seen.status.value,
        "error": without_secrets(seen.error).encode(errors="replace").decode().replace("\0", ""),  # storable text
        "error_class": kind.value if kind else None,
        "branch": branch.value,
    }
    ended = replace(job, **ending)
    details = ended.summary | {"key": job.key, "run_id": job.run_id}
    decision = Decision(JOB_BRANCH, job.asset, job.partition, job.id, describe_job(ended), "fullcount", details)
    with ledger.writing() as connection:
        if connection.execute(jobs.update().where(jobs.c.id == job.id, jobs.c.branch.is_(None)), ending).rowcount:
            add_decision(connection, decision)


def describe_job(job: JobRecord) -> str:
    error = f", {job.error.rstrip('.')}" if job.error else ""
    choice = f"{job.error_class}: {job.branch}" if job.error_class else job.branch
    return f"{job.id} on {job.target}: {job.status}{error} ({choice})"


def verdicts_since(ledger: Ledger, job: JobRecord, moment: float) -> list[Attempt]:
    """Return what has been recorded of the job's computation since a moment."""
    columns = tables.attempts.c
    return attempts_where(
        ledger,
        columns.asset == job.asset,
        columns.partition == job.partition,
        columns.key == job.key,
        columns.status.in_([Status.PUBLISHED, Status.HELD, Status.FAILED]),
        columns.recorded_at >= moment,
    )


def awaits_audit(ledger: Ledger, job: JobRecord) -> bool:
    """Say whether the job has succeeded, and no verdict on its output is on record yet."""
    return job.branch == Next.AUDIT and not verdicts_since(ledger, job, job.ended_at or 0)


def _of_computation(asset: str, partition: str, key: str) -> list[ColumnElement[bool]]:
    return [jobs.c.asset == asset, jobs.c.partition == partition, jobs.c.key == key]


def _select(connection: Connection, *conditions: ColumnElement[bool]) -> list[JobRecord]:
    rows = connection.execute(select(jobs).where(*conditions).order_by(jobs.c.position)).mappings()
    return [JobRecord(**{**row, "launch": json.loads(row["launch"])}) for row in rows]
