"""Real servers and browsers for tests, on loopback only."""

import os
import shutil
import signal
import socket
import time
import urllib.request
from contextlib import contextmanager

import pytest

QUIET_CHROMIUM = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(condition, seconds=180, message="it did not happen in time"):
    """Wait until the condition gives something true, and return that. The limit only ends a hung test."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, message
        time.sleep(0.3)
    return value


def answers(url):
    try:
        with urllib.request.urlopen(url, timeout=5):
            return True
    except OSError:
        return False


@contextmanager
def dev_server(project, *arguments):
    """Run `fullcount dev`, and yield the address of Dagster's UI. Its output is in dev.log."""
    port = free_port()
    with (project.root / "dev.log").open("w") as log:
        process = project.spawn("dev", "--port", port, *arguments, stdout=log)
    try:
        url = f"http://127.0.0.1:{port}"
        eventually(lambda: process.poll() is not None or answers(f"{url}/server_info"))
        assert process.poll() is None, (project.root / "dev.log").read_text()
        yield url
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(60)


def chromium_path():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        assert not os.environ.get("CI"), "CI must install chromium"
        pytest.skip("chromium is not installed, so the browser test was skipped")
    return path


@contextmanager
def browser_page():
    """Yield a page that can reach nothing but loopback and local files."""
    from playwright.sync_api import sync_playwright

    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=[*QUIET_CHROMIUM, offline])
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(90_000)
        try:
            yield page
        finally:
            browser.close()
