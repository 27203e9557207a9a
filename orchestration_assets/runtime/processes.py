"""How Dagster's UI, its daemon, a code server and a Celery worker are started on a project."""

import os
import socket
from pathlib import Path

import yaml

from fullcount.disk import replacing
from fullcount.project.graph import Project
from fullcount.project.loader import PROJECT_VARIABLE
from orchestration_assets import build_definitions
from orchestration_assets.runtime.home import LOCATION, home_of, open_instance

_MODULE, _WORKSPACE = "orchestration_assets.workspace", "workspace.yaml"
_QUIET = ["--log-level", "warning", "--code-server-log-level", "warning"]


def prepare(project: Project) -> tuple[Path, dict[str, str]]:
    """Return the folder and the environment to start in.

    It is not the project's folder, where a sensors.py of the user's would shadow our package.
    """
    build_definitions(project.root)  # a mistake is clearer here than in the UI
    open_instance(project).dispose()
    home = home_of(project)
    _write_workspace(home / _WORKSPACE, "python_module", module_name=_MODULE)
    return home, os.environ | {PROJECT_VARIABLE: str(project.root), "DAGSTER_HOME": str(home)}


def code_server_arguments(address: Path) -> list[str]:
    return [
        *("-m", "dagster", "code-server", "start", "--module-name", _MODULE, "--location-name", LOCATION),
        *("--socket", str(address), "--log-level", "warning"),
    ]


def workspace_for(address: Path) -> Path:
    """With one code server for both, the daemon knows of a new asset as soon as the UI shows it."""
    return _write_workspace(address.with_name(_WORKSPACE), "grpc_server", socket=str(address))


def ui_arguments(host: str, port: int, workspace: Path | str = _WORKSPACE) -> list[str]:
    return ["-m", f"{__package__}.servers", "ui", "-h", host, "-p", str(port), "-w", str(workspace), *_QUIET]


def daemon_arguments(workspace: Path | str = _WORKSPACE) -> list[str]:
    return ["-m", f"{__package__}.servers", "daemon", "run", "-w", str(workspace), *_QUIET]


def worker_arguments(runs: int) -> list[str]:
    name = f"fullcount-{os.getpid()}@{socket.gethostname()}"
    return ["-m", "celery", "-q", "-A", f"{__package__}.celery_app", "worker", "-c", str(runs), "-n", name]


def _write_workspace(file: Path, kind: str, **place: str) -> Path:
    with replacing(file) as draft:
        draft.write_text(yaml.safe_dump({"load_from": [{kind: {"location_name": LOCATION, **place}}]}))
    return file
