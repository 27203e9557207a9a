"""The runner that a job on record belongs to."""

from typing import Any

from fullcount.errors import FullcountError, UsageError
from fullcount.jobs.command import CommandRunner
from fullcount.jobs.runner import Runner


def runner_of(job_id: str, launch: dict[str, Any]) -> Runner:
    if "command" in launch:
        return CommandRunner(**launch)
    try:
        from fullcount.jobs.dataproc import DataprocRunner
    except ModuleNotFoundError:
        raise UsageError("A Dataproc job needs Google's client: pip install 'fullcount[dataproc]'") from None
    return DataprocRunner(job_id, **launch)


def state_of(job_id: str, launch: dict[str, Any]) -> str:
    """Look at a job, and say in a few words where it stands."""
    try:
        seen = runner_of(job_id, launch).look()
    except FullcountError as error:
        return f"unknown: {error}"
    return seen.status if seen else "not found"
