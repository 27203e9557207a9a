"""Run any command as a job on this host. All that is known of it lies in its folder."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from dagster_pipes import PipesContextData

from fullcount.errors import FullcountError
from fullcount.jobs import supervisor
from fullcount.jobs.pipes import environment_for, read_messages
from fullcount.jobs.runner import JobStatus, Sighting
from fullcount.jobs.supervisor import CANCEL, CANCELLED, CLAIM, STATUS, STDERR, STDOUT

_TAIL_BYTES, _TAIL_LINES, _LONGEST_ERROR = 1 << 16, 5, 2000


class CommandRunner:
    request_seconds, poll_seconds = 0.0, 0.2

    def __init__(self, command: list[str], root: str, folder: str, host: str, context: PipesContextData) -> None:
        self._command, self._root, self._folder, self._host, self._context = command, root, Path(folder), host, context

    def submit(self) -> None:
        Path(self._context["extras"]["output"]).mkdir(parents=True, exist_ok=True)
        with (self._folder / STDERR).open("a") as errors:
            subprocess.run(
                [sys.executable, "-P", "-m", supervisor.__name__, self._folder, *self._command],
                cwd=self._root,
                env=os.environ | environment_for(self._context, self._folder),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,  # a worker's whole process group is killed with it
                check=True,
            )

    def look(self) -> Sighting | None:
        self._require_folder()
        try:
            with (self._folder / CLAIM).open() as claim:
                fcntl.flock(claim, fcntl.LOCK_SH | fcntl.LOCK_NB)
            is_alive = False
        except FileNotFoundError:
            return None
        except BlockingIOError:
            is_alive = True
        # The status is written before the claim is let go, so it must be looked for second.
        if (self._folder / STATUS).exists():
            return self._ending((self._folder / STATUS).read_text())
        if is_alive:
            return Sighting(JobStatus.UNFINISHED)
        return Sighting(JobStatus.LOST, "It ended without an exit status. Its host may have restarted.")

    def cancel(self) -> bool:
        self._require_folder()
        self._folder.mkdir(parents=True, exist_ok=True)  # the mark also stops a job that is only about to start
        (self._folder / CANCEL).touch()
        return True

    def _require_folder(self) -> None:
        if self._host != socket.gethostname() and not self._folder.exists():
            raise FullcountError(f"It belongs to the host {self._host}, and its folder is not on this one.")

    def _ending(self, status: str) -> Sighting:
        if status == CANCELLED:
            return Sighting(JobStatus.CANCELLED, "It was cancelled.")
        code, exception = int(status), read_messages(self._folder).exception
        if not code and not exception:
            return Sighting(JobStatus.SUCCEEDED)
        how = f"exit status {code}" if code >= 0 else f"signal {-code} ({signal.strsignal(-code)})"
        words = exception or _last_words(self._folder / STDERR) or _last_words(self._folder / STDOUT)
        return Sighting(JobStatus.FAILED, f"{how}: {' '.join(words.split())[-_LONGEST_ERROR:]}" if words else how)


def _last_words(log: Path) -> str:
    """Return the end of a log. Earlier lines, and the code that a traceback quotes, must not decide the class."""
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
        _, traceback, text = file.read().decode(errors="replace").rpartition("Traceback (most recent call last):")
    lines = [line for line in text.splitlines() if line.strip() and not (traceback and line.startswith(" "))]
    return "\n".join(lines[-_TAIL_LINES:])
