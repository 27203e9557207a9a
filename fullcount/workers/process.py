"""A worker process. It computes and stores; only the run that started it writes to the ledger."""

import errno
import gc
import importlib
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from fullcount.errors import TransientError
from fullcount.secrecy import without_secrets
from fullcount.user_code.loader import describe_error, traceback_of
from fullcount.workers.output import capture_output, take_output

TRACEBACK, OUTPUT = "traceback", "output"  # among the details of a task that has failed
_PASSING_ERRNOS = {errno.EAGAIN, errno.EBUSY, errno.EIO, errno.ESTALE, errno.ENETDOWN, errno.ENETUNREACH}


class Try(NamedTuple):
    """How one call of a task ended."""

    started_at: float
    seconds: float
    peak_memory: int = 0
    value: Any = None
    error: str | None = None
    is_transient: bool = False
    traceback: str = ""
    output: str = ""  # the last lines that it printed before its error

    @property
    def details(self) -> dict[str, str]:
        return {name: text for name, text in ((TRACEBACK, self.traceback), (OUTPUT, self.output)) if text}


def main(preload: str, *descriptors: str) -> None:
    """Import what tasks need once, then fork into one worker for each connection."""
    gc.disable()
    for module in preload.split():
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    own = next((descriptor for descriptor in descriptors[1:] if os.fork() == 0), descriptors[0])
    if own != descriptors[0]:
        os.setsid()
    for descriptor in set(descriptors) - {own}:
        os.close(int(descriptor))
    capture_output()
    threading.Thread(target=_die_with_the_run, daemon=True).start()
    connection = Connection(int(own))
    try:
        connection.send(os.getpid())
        while True:
            root, calls = connection.recv()
            for call in calls:
                connection.send(_measure(call, root))
    except (EOFError, ConnectionError):
        os.killpg(0, signal.SIGKILL)


def _die_with_the_run() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the run's end of the pipe closes, however the run ended
    os.killpg(0, signal.SIGKILL)


def _measure(call: Callable[[], Any], root: Path) -> Try:
    _reset_peak_memory()
    started_at, start = time.time(), time.perf_counter()
    try:
        os.chdir(root)
        value = call()
    except (Exception, SystemExit) as error:
        message, *texts = map(without_secrets, (describe_error(error, root), traceback_of(error, root), take_output()))
        return Try(started_at, time.perf_counter() - start, _peak_memory(), None, message, _is_transient(error), *texts)
    take_output()
    return Try(started_at, time.perf_counter() - start, _peak_memory(), value)


def _is_transient(error: BaseException | None) -> bool:
    """Libraries wrap a lost connection in errors of their own, so the causes count too."""
    if error is None:
        return False
    if isinstance(error, TransientError | ConnectionError | TimeoutError):
        return True
    if isinstance(error, OSError) and error.errno in _PASSING_ERRNOS:
        return True
    return _is_transient(error.__cause__ or (None if error.__suppress_context__ else error.__context__))


def _reset_peak_memory() -> None:
    if os.access("/proc/self/clear_refs", os.W_OK):
        Path("/proc/self/clear_refs").write_bytes(b"5")


def _peak_memory() -> int:
    """Return the bytes resident at the peak: since the reset on Linux, else since the worker started."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return int(Path("/proc/self/status").read_bytes().partition(b"VmHWM:")[2].split(None, 1)[0]) * 1024
