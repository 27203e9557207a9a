"""Describe the next job: its id, its target, and all that its runner is to be given."""

import json
import re
import socket
import sys
import uuid
from typing import Any

from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.jobs.fallback import Next
from fullcount.jobs.journal import JobRecord
from fullcount.jobs.pipes import context_of
from fullcount.jobs.staging import places
from fullcount.project.graph import Project
from fullcount.project.job import Job, filled


def untried_targets(spec: Job, series: list[JobRecord]) -> list[dict[str, str]]:
    """Return the targets that the series has not left behind, in their order."""
    exhausted = {job.target for job in series if job.branch == Next.NEXT_TARGET}
    return [target for target in spec.targets if target["name"] not in exhausted]


def next_job(
    project: Project, spec: Job, assignment: Assignment, parameters: dict[str, Any], series: list[JobRecord]
) -> JobRecord:
    """Return the job that continues a series, or that begins one if `series` is empty."""
    target = untried_targets(spec, series)[0]
    name = series[-1].series if series else _series_name(assignment)
    job_id = f"{name}-{len(series) + 1}"
    staging = series[-1].staging if series else f"{_staging_root(project, spec)}/{name}"
    told = places(staging, job_id, [pinned.name for pinned in assignment.inputs])
    plain = json.loads(json.dumps(parameters, default=lambda moment: moment.isoformat()))
    values = {key: value if isinstance(value, str) else json.dumps(value) for key, value in plain.items()} | told
    values |= {f"inputs.{key}": uri for key, uri in told["inputs"].items()}
    values |= {f"target.{key}": value for key, value in target.items()}
    try:
        launch = filled(spec.template, values | {"target": target["name"], "python": sys.executable})
    except KeyError as error:
        message = f"The job uses {{{error.args[0]}}}, which has no value here. It can use {', '.join(values)}."
        raise FullcountError(message) from None
    if spec.dataproc:
        launch = {key: launch.get(key) for key in ("project", "region", "credentials", "endpoint", "batch")}
        launch["request_seconds"] = spec.dataproc.request_timeout.total_seconds()
    else:
        context = context_of(assignment, len(series), told | {"target": target, "params": plain})
        launch |= {"root": str(project.root), "folder": f"{staging}/{job_id}", "host": socket.gethostname()}
        launch["context"] = context
    where = (assignment.asset, assignment.partition, assignment.key)
    return JobRecord(job_id, name, *where, target["name"], staging, launch, assignment.run_id)


def _series_name(assignment: Assignment) -> str:
    """Return a name that leaves room for a number in Dataproc's 63 of [a-z0-9-].

    It is random, and on record before it is used: two projects with equal keys must not find each other's jobs.
    """
    words = f"{assignment.asset[:24]} {assignment.partition[:16]} {uuid.uuid4().hex[:12]}"
    return re.sub(r"[^a-z0-9]+", "-", words.lower())


def _staging_root(project: Project, spec: Job) -> str:
    if not spec.dataproc:
        return str(project.state_folder / "jobs")
    staging = spec.dataproc.staging
    return staging.rstrip("/") if "://" in staging else str(project.root / staging)
