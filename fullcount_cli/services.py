"""The processes of `fullcount dev`. Each runs on its own, so the death of one leaves the others up."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import yaml

from fullcount.disk import locked
from fullcount.errors import FullcountError, UsageError
from fullcount.project.graph import Project
from fullcount.project.loading import PROJECT_VARIABLE
from fullcount_cli.output import complain
from orchestration_assets.runtime.home import home_of, open_instance

_SECONDS_TO_STOP = 15


class Service(NamedTuple):
    name: str
    arguments: list[str]  # for Python
    announcement: str = ""


def dagster_services(project: Project, host: str, port: int) -> list[Service]:
    from orchestration_assets import build_definitions

    require_free_port(host, port)
    build_definitions(project.root)  # a mistake is clearer here than in the UI
    open_instance(project).dispose()
    workspace = home_of(project) / "workspace.yaml"
    location = {"module_name": "orchestration_assets.workspace", "location_name": "fullcount"}
    workspace.write_text(yaml.safe_dump({"load_from": [{"python_module": location}]}))
    shared = ["--workspace", str(workspace), "--log-level", "warning", "--code-server-log-level", "warning"]
    return [
        Service(
            "Dagster's UI",
            ["-m", "dagster_webserver", "-h", host, "-p", str(port), *shared],
            f"http://{host}:{port}",
        ),
        Service("Dagster's daemon", ["-m", "dagster._daemon", "run", *shared]),
    ]


def require_free_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise UsageError(
            f"{host}:{port} cannot be used: {os.strerror(error.errno or 0)}. Choose another port."
        ) from None


def supervise(project: Project, services: list[Service]) -> None:
    """Run the services until Ctrl-C or SIGTERM."""
    home = home_of(project)
    environment = os.environ | {PROJECT_VARIABLE: str(project.root), "DAGSTER_HOME": str(home)}
    running: dict[str, subprocess.Popen[bytes]] = {}
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        with locked(project.state_folder / "dev.lock", wait=False):
            for service in services:
                # Not in the project's folder, where a sensors.py of the user's would shadow our package.
                process = subprocess.Popen(
                    [sys.executable, *service.arguments], cwd=home, env=environment, start_new_session=True
                )
                running[service.name] = process
                complain(f"{service.name} is starting as process {process.pid}. {service.announcement}".rstrip())
            _watch(dict(running))
    except BlockingIOError:
        raise UsageError("`fullcount dev` is already running on this project.") from None
    except KeyboardInterrupt:
        complain("Stopping.")
    finally:
        _stop(list(running.values()))


def _watch(running: dict[str, subprocess.Popen[bytes]]) -> None:
    while running:
        time.sleep(0.5)
        for name, process in list(running.items()):
            if process.poll() is not None:
                del running[name]
                complain(
                    f"{name} has ended with status {process.returncode}. Restart `fullcount dev` to bring it back."
                )
    raise FullcountError("Every service has ended.")


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.send_signal(signal.SIGCONT)
        process.send_signal(signal.SIGINT)
    deadline = time.monotonic() + _SECONDS_TO_STOP
    for process in processes:
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.wait(max(deadline - time.monotonic(), 0))
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # the code servers and runs that it started
