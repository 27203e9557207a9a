"""What a job adds to its dataset's key."""

import os
from pathlib import Path

from fullcount.digests import digest_of, digest_of_file
from fullcount.project.job import Job
from fullcount.user_code.identity import python_parts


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
