"""Is a delivered file still being written?"""

import fcntl
import os
import signal
import stat
import sys
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from fullcount.sources.folders.protocol import Delivered

_RECENT_SECONDS = 15


class Writers:
    """Looks at the machine's processes once, when it first has to."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def why_unfinished(self, file: Delivered) -> str | None:
        path = self._root / file.path
        if _is_free_of_writers(path):
            return None
        if os.path.realpath(path) in self._being_written:
            return f"{path.name} is still open for writing. It is loaded once it has been closed."
        is_anothers = os.geteuid() not in (0, path.stat().st_uid)  # then its writer cannot be seen
        if is_anothers and time.time() - file.changed_at < _RECENT_SECONDS and _ends_inside_a_line(path):
            return f"{path.name} has just changed and ends inside a line, so it may still be growing. Run again soon."
        return None

    @cached_property
    def _being_written(self) -> set[str]:
        found = set()
        for process in Path("/proc").glob("[0-9]*/fd"):
            with suppress(OSError):  # it has ended, or is another user's
                for link in process.iterdir():
                    with suppress(OSError):
                        found.update([str(link.readlink())] if link.lstat().st_mode & stat.S_IWUSR else [])
        return found


def _is_free_of_writers(path: Path) -> bool:
    """Linux gives a read lease on a file that nobody has open for writing, but only to its owner."""
    if sys.platform != "linux":
        return False
    with path.open("rb") as file:
        try:
            # Whoever opens the file during the lease sends us a signal. This one is ignored by default.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError:
            return False
    return True


def _ends_inside_a_line(path: Path) -> bool:
    """Other formats than plain text show by themselves that they are cut."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 256, 0))
        tail = file.read()
    return b"\0" not in tail and not tail.endswith((b"\n", b"\r", b"}", b"]"))
