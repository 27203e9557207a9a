"""The processes of `fullcount dev`. Each runs on its own, so the death of one leaves the others up."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fullcount.disk import locked
from fullcount.errors import FullcountError, UsageError
from fullcount.monitoring.alerts.channels import check_channels
from fullcount.monitoring.ports import listen, url_of
from fullcount.monitoring.watchdog.scheduler import expect_daemon
from fullcount.monitoring.watchdog.switch import check_switch
from fullcount.project.graph import Project
from fullcount.site import open_site
from fullcount_cli.output import complain
from orchestration_assets.runtime.processes import (
    code_server_arguments,
    daemon_arguments,
    prepare,
    ui_arguments,
    workspace_for,
)
from sensors.definitions import UI_VARIABLE

_SECONDS_TO_STOP = 15
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Service(NamedTuple):
    name: str
    arguments: list[str]  # for Python
    announcement: str = ""
    ready: Path | None = None  # a file that the services after it must wait for


def run_dev(project: Project, host: str, port: int, status_port: int | None) -> None:
    """Run the services until Ctrl-C or SIGTERM."""
    settings, url = project.settings.watchdog, url_of(host, port)
    status_port = status_port or settings.port
    port_option = [f"--port={status_port}"] if status_port else []
    try:
        # A socket's path must be short, which that of the project may not be.
        with locked(project.state_folder / "dev.lock", wait=False), TemporaryDirectory() as temporary:
            # A mistake is clearer here than in the log of a service that it has stopped.
            listen(host, port).close()
            listen(settings.host, status_port or 0).close()
            check_channels(project)
            check_switch(project)
            folder, environment = prepare(project)
            with open_site(project) as site:
                expect_daemon(site, url)
            workspace = workspace_for(address := Path(temporary, "code"))
            services = [
                Service("Dagster's code server", code_server_arguments(address), ready=address),
                Service("Dagster's UI", ui_arguments(host, port, workspace), url),
                Service("Dagster's daemon", daemon_arguments(workspace)),
                Service("The watchdog", ["-m", "fullcount_cli", "watchdog", *port_option]),
            ]
            own_url = url_of(_LOOPBACK.get(host, host), port)
            _supervise(services, folder, environment | {UI_VARIABLE: own_url})
    except BlockingIOError:
        raise UsageError("`fullcount dev` is already running on this project.") from None


def _supervise(services: list[Service], folder: Path, environment: dict[str, str]) -> None:
    running: dict[str, subprocess.Popen[bytes]] = {}
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        for service in services:
            process = subprocess.Popen(
                [sys.executable, *service.arguments], cwd=folder, env=environment, start_new_session=True
            )
            running[service.name] = process
            complain(f"{service.name} is starting as process {process.pid}. {service.announcement}".rstrip())
            while service.ready and not service.ready.exists() and process.poll() is None:
                time.sleep(0.1)
        _watch(dict(running))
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
