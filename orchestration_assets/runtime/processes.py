"""How Dagster's UI, its daemon and a Celery worker are started on a project."""

import os
import socket
from pathlib import Path

import yaml

from fullcount.project.graph import Project
from fullcount.project.loader import PROJECT_VARIABLE
from orchestration_assets import build_definitions
from orchestration_assets.runtime.home import home_of, open_instance

_SHARED = ["--workspace", "workspace.yaml", "--log-level", "warning", "--code-server-log-level", "warning"]


def prepare(project: Project) -> tuple[Path, dict[str, str]]:
    """Return the folder and the environment to start in.

    It is not the project's folder, where a sensors.py of the user's would shadow our package.
    """
    build_definitions(project.root)  # a mistake is clearer here than in the UI
    open_instance(project).dispose()
    home = home_of(project)
    location = {"module_name": "orchestration_assets.workspace", "location_name": "fullcount"}
    (home / "workspace.yaml").write_text(yaml.safe_dump({"load_from": [{"python_module": location}]}))
    return home, os.environ | {PROJECT_VARIABLE: str(project.root), "DAGSTER_HOME": str(home)}


def ui_arguments(host: str, port: int) -> list[str]:
    return ["-m", "dagster_webserver", "-h", host, "-p", str(port), *_SHARED]


def daemon_arguments() -> list[str]:
    return ["-m", "dagster._daemon", "run", *_SHARED]


def worker_arguments(runs: int) -> list[str]:
    name = f"fullcount-{os.getpid()}@{socket.gethostname()}"
    return ["-m", "celery", "-q", "-A", f"{__package__}.celery_app", "worker", "-c", str(runs), "-n", name]
