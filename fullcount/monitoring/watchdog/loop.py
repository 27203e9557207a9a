"""The watchdog as a process: a pass at each poll, and the status page beside it."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from fullcount.errors import UsageError
from fullcount.ledger.heartbeats import WATCHDOG, note_heartbeat
from fullcount.monitoring.alerts.set_up import LEDGER_ERRORS
from fullcount.monitoring.ports import listen, url_of
from fullcount.monitoring.watchdog.passes import Watch
from fullcount.monitoring.watchdog.switch import Switch
from fullcount.monitoring.watchdog.verdict import Verdict
from fullcount.monitoring.watchdog.watched_site import open_watched_site
from fullcount.monitoring.watchdog.web import serve_in_background
from fullcount.project.graph import Project

DEFAULT_PORT = 3100


def keep_watch(project: Project, host: str, port: int | None, log: Callable[[str], None]) -> NoReturn:
    watch, switch, listener = Watch(project), Switch(), _listener(host, port)
    url = url_of(host, listener.getsockname()[1])
    with suppress(*LEDGER_ERRORS), open_watched_site(project) as site:  # the first pass reports such an error
        note_heartbeat(site.ledger, WATCHDOG, started_at=time.time(), url=url)
    began, verdict = time.monotonic(), watch.look_again()
    serve_in_background(listener, lambda: verdict)
    log(f"The status page is at {url}")
    logged: list[str] = []
    while True:
        lines = _lines(verdict)
        for line in [*(line for line in lines if line not in logged), switch.ping(watch.project, verdict.can_alert)]:
            if line:
                log(line)
        time.sleep(max(began + watch.project.settings.watchdog.poll.total_seconds() - time.monotonic(), 0.1))
        began, verdict, logged = time.monotonic(), watch.look_again(), lines


def _listener(host: str, port: int | None) -> socket.socket:
    """Another project's page may have the default port, which is no reason to go unwatched."""
    if port is None:
        with suppress(UsageError):
            return listen(host, DEFAULT_PORT)
    return listen(host, port or 0)


def _lines(verdict: Verdict) -> list[str]:
    alerts = [condition.headline for condition in verdict.conditions]
    return [*(alerts or ["No alert is open."]), *verdict.undelivered]
