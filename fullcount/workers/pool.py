"""Hand tasks to worker processes, and stop those that overrun."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from fullcount.workers.brood import Brood, default_size
from fullcount.workers.process import Try

_MOST_PER_TURN = 16


class _Job(NamedTuple):
    call: Callable[[], Any]
    timeout: float
    future: Future[Try]


class Pool:
    """Starts its workers when it is first given work, or earlier on request."""

    def __init__(self, root: Path, size: int | None, preload: Sequence[str] = (), spare: Brood | None = None) -> None:
        """`spare` are workers that were started before the project was known. They serve if they are enough."""
        self._size, self._root, self._preload = size or default_size(), root, preload
        self._spare = spare if spare and len(spare.connections) >= self._size else None
        self._jobs: deque[_Job] = deque()
        self._changed = threading.Condition()
        self._broods: list[Brood] = []
        self._closed = False

    def start(self) -> None:
        with self._changed:
            if not self._broods and not self._closed:
                self._broods.append(self._spare or Brood(self._size, self._preload))
                for connection in self._broods[0].connections[: self._size]:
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
        for brood in self._broods:
            brood.close()

    def _serve(self, connection: Connection) -> None:
        pid = 0
        while turn := self._take_turn():
            started_at = time.time()
            try:
                pid = pid or connection.recv()
                connection.send((self._root, [job.call for job in turn]))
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
                    self._broods.append(Brood(1, self._preload, self._size))
                    (connection,) = self._broods[-1].connections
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
