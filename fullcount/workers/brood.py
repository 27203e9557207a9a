"""Start worker processes. This imports little, so that a command can do it before anything else."""

import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection

WORKERS_VARIABLE = "FULLCOUNT_WORKER_COUNT"
_MOST_WORKERS = 8  # by default; each may need a few hundred MB
# -P keeps the current folder off the path, where a user's sensors.py would shadow our package.
_START = ["-P", "-c", "import sys; from fullcount.workers.process import main; main(*sys.argv[1:])"]
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # sets iterate alike in every run
    # glibc would hand each block of a file back to the system, and fault in the next one page by page.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


def default_size() -> int:
    return min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, _MOST_WORKERS)


class Brood:
    """Workers that share one round of imports. Each learns of its project over its connection."""

    def __init__(self, count: int, preload: Sequence[str], among: int | None = None) -> None:
        """`among` is the number of workers that share the machine's memory, if these are not all."""
        pairs = [socket.socketpair() for _ in range(count)]
        theirs = [pair[1].fileno() for pair in pairs]
        self._parent = subprocess.Popen(
            [sys.executable, *_START, " ".join(preload), *map(str, theirs)],
            pass_fds=theirs,
            stdin=subprocess.PIPE,
            stdout=2,  # what a user's function prints must not mix with JSON
            start_new_session=True,
            env=_ENVIRONMENT | dict(os.environ) | {WORKERS_VARIABLE: str(among or count)},
        )
        for _, end in pairs:
            end.close()
        self.connections = [Connection(ours.detach()) for ours, _ in pairs]

    def close(self) -> None:
        assert self._parent.stdin
        self._parent.stdin.close()  # each worker ends itself, and whatever it started
        self._parent.kill()
        self._parent.wait()
