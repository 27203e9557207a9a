"""Run one command apart from the run that asked for it, and leave its exit status in its folder.

It is started as a program, with the folder and the command as arguments, and returns once the job is claimed.
"""

import fcntl
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from fullcount.disk import replacing, sync

CLAIM, CANCEL, STATUS, STDOUT, STDERR = "claim", "cancel", "status", "stdout.log", "stderr.log"
CANCELLED = "cancelled"
_NOT_STARTED = 127  # as in a shell
_GRACE_SECONDS = 10


def main(folder: Path, command: list[str]) -> None:
    # The claim is locked before it gets its name, so a claim that nobody holds always means that the job is over.
    draft = folder / f"{CLAIM}.{os.getpid()}"
    with draft.open("w") as claim:
        fcntl.flock(claim, fcntl.LOCK_EX)
        try:
            os.link(draft, folder / CLAIM)
        except FileExistsError:
            return
        finally:
            draft.unlink()
        sync(folder)
        if os.fork() == 0:
            status = CANCELLED if (folder / CANCEL).exists() else _run(folder, command, claim.fileno())
            with replacing(folder / STATUS) as file:
                file.write_text(str(status))


def _run(folder: Path, command: list[str], claim: int) -> int | str:
    with (folder / STDOUT).open("w") as out, (folder / STDERR).open("w") as err:
        try:
            # The command holds the claim too, so it counts as running even if this process is killed.
            job = subprocess.Popen(command, stdout=out, stderr=err, pass_fds=[claim], process_group=0)
        except OSError as error:
            err.write(f"{command[0]} cannot be started: {error.strerror}")
            return _NOT_STARTED
    while not (folder / CANCEL).exists():
        with suppress(subprocess.TimeoutExpired):
            return job.wait(0.2)
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(job.pid, number)
            job.wait(_GRACE_SECONDS)
    return CANCELLED


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
