"""Hand tasks to worker processes, and stop those that overrun."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from fullcount.workers.process import Try

_MOST_WORKERS = 8  # by default; each may need a few hundred MB
_MOST_PER_TURN = 16
# -P keeps the current folder off the path, where a user's sensors.py would shadow our package.
_START = ["-P", "-c", "import sys; from fullcount.workers.process import main; main(*sys.argv[1:])"]


class _Job(NamedTuple):
    call: Callable[[], Any]
    timeout: float
    future: Future[Try]


class Pool:
    """Starts its workers when it is first given work, or earlier on request."""

    def __init__(self, root: Path, size: int | None, preload: Sequence[str] = ()) -> None:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        self._size = size or min(cores, _MOST_WORKERS)
        self._root, self._preload = root, preload
        self._jobs: deque[_Job] = deque()
        self._changed = threading.Condition()
        self._parents: list[subprocess.Popen[bytes]] = []
        self._closed = False

    def start(self) -> None:
        with self._changed:
            if not self._parents and not self._closed:
                for connection in self._spawn(self._size):
                    threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def submit(self, call: Callable[[], Any], timeout: float) -> Future[Try]:
        """Queue a picklable call. Its future always gets a Try, also if the worker dies."""
        self.start()
        job = _Job(call, timeout, Future())
        with self._changed:
            self._jobs.append(job)
            self._changed.notify()
        return job.future

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for parent in self._parents:
            assert parent.stdin
            parent.stdin.close()  # each worker ends itself, and whatever it started
            parent.kill()
            parent.wait()

    def _spawn(self, count: int) -> list[Connection]:
        pairs = [socket.socketpair() for _ in range(count)]
        theirs = [pair[1].fileno() for pair in pairs]
        parent = subprocess.Popen(
            [sys.executable, *_START, str(self._root), " ".join(self._preload), *map(str, theirs)],
            cwd=self._root,
            pass_fds=theirs,
            stdin=subprocess.PIPE,
            stdout=2,  # what a user's function prints must not mix with JSON
            start_new_session=True,
            env={"PYTHONHASHSEED": "0", **os.environ},  # sets iterate alike in every run
        )
        self._parents.append(parent)
        for _, end in pairs:
            end.close()
        return [Connection(ours.detach()) for ours, _ in pairs]

    def _serve(self, connection: Connection) -> None:
        pid = 0
        while turn := self._take_turn():
            started_at = time.time()
            try:
                pid = pid or connection.recv()
                connection.send([job.call for job in turn])
                while turn:
                    started_at = time.time()
                    if not connection.poll(turn[0].timeout):
                        raise TimeoutError
                    ending = connection.recv()
                    turn.popleft().future.set_result(ending)
            except Exception as error:
                _kill(pid)
                connection.close()
                job, pid = turn.popleft(), 0
                with self._changed:
                    if self._closed:
                        return
                    self._jobs.extendleft(reversed(turn))
                    (connection,) = self._spawn(1)
                message, is_transient = _describe(error, job.timeout)
                job.future.set_result(Try(started_at, time.time() - started_at, 0, None, message, is_transient))
        _kill(pid)
        connection.close()

    def _take_turn(self) -> deque[_Job]:
        """Take several jobs while many wait, which saves round trips, and fewer towards the end."""
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._closed)
            count = min(_MOST_PER_TURN, len(self._jobs) // (4 * self._size) or 1)
            return deque(self._jobs.popleft() for _ in range(0 if self._closed else count))


def _kill(pid: int) -> None:
    if pid:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def _describe(error: Exception, timeout: float) -> tuple[str, bool]:
    if isinstance(error, TimeoutError):
        return f"It was stopped after {timeout:g} s, its `timeout`.", True
    if isinstance(error, EOFError | ConnectionError):
        return "Its worker process died. It may have run out of memory.", True
    return f"{type(error).__name__}: {error}", False
