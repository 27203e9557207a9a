"""A webhook receiver on loopback, and the watchdog's view of a scratch project at a chosen time."""

import json
import re
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from fullcount.freshness.lateness import Lateness
from fullcount.monitoring.watchdog.passes import Watch
from fullcount.project.loader import load_project
from fullcount.site import open_site
from support.processes import eventually, free_port


def at(text):
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def ago(days):
    return str(datetime.now(UTC).date() - timedelta(days))


def overdue(project, asset, when):
    with open_site(project.root) as site:
        return [debt.partition for debt in Lateness(site, at(when)).overdue(asset)]


def awaited(project, asset, when="2025-03-20"):
    """What has not reached the asset's readers: its name, when it is due, and the action."""
    with open_site(project.root) as site:
        debts = Lateness(site, at(when)).debts(asset)
    return [(f"{debt.asset} {debt.partition}".strip(), f"{debt.due:%m-%d %H:%M}", debt.action) for debt in debts]


def watch(project, when=None):
    """Make one pass with a watchdog that has just started."""
    return Watch(load_project(project.root), lambda: at(when) if when else datetime.now(UTC)).look()


class Receiver(ThreadingHTTPServer):
    """Keeps what is posted to it. While `is_down`, it answers 503 and keeps nothing."""

    is_down = False
    reply = b"OK"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"json://{self.address}"

    def messages(self, path="/"):
        return [json.loads(body) for where, body in self.requests if where == path]

    def titles(self, path="/"):
        return [message["title"] for message in self.messages(path)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.server.is_down:
            self.server.requests.append((self.path, body))
        self.send_response(503 if self.server.is_down else 200)
        self.send_header("Content-Length", str(len(self.server.reply)))
        self.end_headers()
        self.wfile.write(self.server.reply)

    def log_message(self, *_):
        pass


@contextmanager
def receiving(tls=None):
    with Receiver() as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def status_url(log):
    """Wait until a watchdog has written the address of its page into a log, and return that."""
    return eventually(lambda: re.search(r"status page is at (\S+)\n", log.read_text()))[1]


@contextmanager
def running_watchdog(project, on_free_port=True):
    """Yield the address of a real watchdog's page, once its first pass is over. It ends by `kill -9`."""
    log = project.root / "watchdog.log"
    with log.open("w") as file:
        process = project.spawn("watchdog", *(("--port", free_port()) if on_free_port else ()), stdout=file)
    try:
        eventually(lambda: process.poll() is not None or "status page" in log.read_text())
        assert process.poll() is None, log.read_text()
        yield status_url(log)
    finally:
        process.kill()
        process.wait()
