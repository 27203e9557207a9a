import os
import sys
from enum import StrEnum
from typing import Annotated

import typer

from fullcount_cli.output import OPERATE

PANEL = OPERATE


class Part(StrEnum):
    UI = "ui"
    DAEMON = "daemon"
    WORKER = "worker"


def command(
    part: Part,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port of the UI.")] = 3000,
    host: Annotated[str, typer.Option(help="The address of the UI, which has no login.")] = "127.0.0.1",
    runs: Annotated[int, typer.Option(min=1, help="How many runs a worker takes at once.")] = 1,
) -> None:
    """Run one service, for systemd or a container: Dagster's UI, its daemon, or a Celery worker."""
    from fullcount.destinations.outlets import WORKER_VARIABLE
    from fullcount.errors import UsageError
    from fullcount.project.loader import load_project
    from orchestration_assets.runtime import processes

    project = load_project()
    if part is Part.WORKER and not (project.settings.shared and project.settings.shared.broker):
        raise UsageError("A worker needs `broker` under `shared` in the project file.")
    folder, environment = processes.prepare(project)
    arguments = {
        Part.UI: processes.ui_arguments(host, port),
        Part.DAEMON: processes.daemon_arguments(),
        Part.WORKER: processes.worker_arguments(runs),
    }[part]
    os.chdir(folder)
    marks = {WORKER_VARIABLE: "true"} if part is Part.WORKER else {}
    os.execve(sys.executable, [sys.executable, *arguments], environment | marks)
