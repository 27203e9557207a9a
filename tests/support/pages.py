"""Follow a page of the manual as a reader would, in one shell. docs/architecture.md says how to write one."""

import doctest
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from support.processes import answers, eventually, free_port

ROOT = Path(__file__).parents[2]
MANUAL = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
PAGES = [*MANUAL, *sorted(ROOT.glob("examples/*/README.md"))]
PORTS = ("5050", "5051", "9100", "9200")  # of the examples' own servers
_COMMAND = re.compile(r"^[^\n]*<<'END'\n.*?^END$|^[^\n]+", re.M | re.S)
_SERVER = re.compile(r"fullcount (dev|serve \w+|watchdog(?!.*--(?:once|json)))")


@dataclass
class Step:
    command: str
    shown: str = ""

    @property
    def status(self):
        stated = re.search(r"# exits with (\d)", self.command)
        return int(stated[1]) if stated else 0


def blocks(text):
    """Return each code block's language and content."""
    return [(kind, body) for _, kind, body in re.findall(r"^( *)```(\w*)\n(.*?)^\1```", text, re.M | re.S)]


def steps(text):
    for kind, body in blocks(text):
        if kind == "bash":
            yield from map(Step, _COMMAND.findall(body))
        elif kind == "console":
            before, *parts = re.split(r"^\$ ", body, flags=re.M)
            assert not before, f"No command prints this:\n{before}"
            yield from (Step(*part.split("\n", 1)) for part in parts)
        elif file := re.match(r"# (Save as|Add to) (\S+)\n", body):
            yield Step(f"printf %s {shlex.quote(body)} {'>' if file[1] == 'Save as' else '>>'} {file[2]}")


def follow(text, folder):
    """Run the page in `folder`, which stands for /tmp. Yield each step with what it has printed."""
    ports = {port: str(free_port()) for port in PORTS}

    def with_own_ports(content):
        return re.sub(rf"\b({'|'.join(ports)})\b", lambda port: ports[port[0]], content)

    shutil.copytree(ROOT / "examples", folder / "checkout/examples", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    client = folder / "checkout/examples/reporting/sources.py"
    client.write_text(with_own_ports(client.read_text()))
    with _shell(folder / "checkout") as send:
        for number, step in enumerate(steps(text)):
            command, log = with_own_ports(step.command).replace("/tmp/", f"{folder}/"), folder / f"{number}.log"
            if _SERVER.match(command):
                _start_and_stop(send, command.partition("#")[0], log)
                continue
            status = send(command, log)
            assert status == step.status, f"`{step.command}` exited with {status}:\n{log.read_text()}"
            if command.endswith("&"):
                _wait_for_port(send, re.search("|".join(ports.values()), command)[0], log)
            printed = log.read_text().replace(f"{folder}/", "/tmp/")
            for usual, own in ports.items():
                printed = printed.replace(f":{own}", f":{usual}")
            yield step, printed


def is_as_shown(shown, printed):
    """Line breaks and spacing make no difference, and `...` stands for any text."""
    return doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)


@contextmanager
def _shell(folder):
    """Yield a function that runs a command, with its output added to a file, and returns its exit status."""
    environment = {name: value for name, value in os.environ.items() if "COLOR" not in name} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "116",
        "PYTHONUNBUFFERED": "1",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(["bash"], cwd=folder, env=environment, start_new_session=True, **pipes) as shell:

        def send(command, log):
            shell.stdin.write(f"{{ {command}\n}} </dev/null >>{shlex.quote(str(log))} 2>&1; echo $?\n")
            return int(shell.stdout.readline())

        try:
            yield send
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)


def _start_and_stop(send, command, log):
    port = free_port()
    if "daemon" in command:
        has_ticked = "sqlite3 .fullcount/ledger.db 'SELECT 1 FROM heartbeats' | grep -q 1"
        options, is_up = "", lambda: send(has_ticked, log) == 0
    elif "watchdog" in command:
        options, is_up = f"--port {port}", lambda: answers(f"http://127.0.0.1:{port}/metrics")
    else:
        options = f"--port {port}" + (f" --status-port {free_port()}" if " dev" in command else "")
        is_up = lambda: answers(f"http://127.0.0.1:{port}/server_info")  # noqa: E731
    send(f"{command} {options} &", log)
    _wait_until(is_up, send, log)
    send("kill $!; wait $!", log)


def _wait_for_port(send, port, log):
    def is_open():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(port))) == 0

    _wait_until(is_open, send, log)


def _wait_until(is_up, send, log):
    def is_alive():
        return send("kill -0 $!", log) == 0

    eventually(lambda: is_up() or not is_alive(), message="the server did not come up")
    assert is_alive(), log.read_text()
