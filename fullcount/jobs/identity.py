"""What a job adds to its dataset's key and contract."""

import os
from pathlib import Path

from fullcount.code_identity import python_parts
from fullcount.digests import digest_of, digest_of_file
from fullcount.project.job import Job


def job_parts(root: Path, job: Job) -> dict[str, str]:
    """Return what decides the result. Where the job runs does not, so another target rebuilds nothing."""
    parts = {"job": digest_of(job.dataproc.batch if job.dataproc else job.command)}
    for before, argument in zip(("", *job.command), job.command, strict=False):
        module = argument.replace(".", "/")
        names = [f"{module}.py", f"{module}/__main__.py"] if before == "-m" else [argument, argument.partition("=")[2]]
        names += argument.split() if before == "-c" else []  # a line for a shell
        # Unlike Path, os.path takes any text, however long, for a name that is not a file.
        for name in (name for name in names if not name.startswith("/") and os.path.isfile(root / name)):  # noqa: PTH113
            is_python = name.endswith(".py")
            parts |= python_parts(root, f"{name}:") if is_python else {f"read {name}": digest_of_file(root / name)}
    parts.pop("function", None)
    return parts


def job_contract(job: Job) -> dict[str, str]:
    targets = ", then ".join(target["name"] for target in job.targets)
    return {
        "effects": f"Submits {'a Dataproc batch' if job.dataproc else 'a command'}, and finds it again by its id.",
        "fallback": (
            f"{targets}. A capacity error goes on to the next target, a transient one gets up to "
            f"{job.retry.attempts} tries on the same, and any other fails."
        ),
    }
