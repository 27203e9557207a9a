"""Is a run alive? On its own machine a lock tells at once. From another, its lease does."""

import shutil
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from fullcount.disk import locked
from fullcount.ledger.runs import Ending, Run, end_run, open_runs, renew_lease
from fullcount.site import Site

_RENEWALS_PER_LEASE = 4


@contextmanager
def present(site: Site, run_id: str) -> Iterator[Path]:
    """Yield the run's scratch folder, which is on the same file system as the store."""
    folder, ended = _folder(site, run_id), threading.Event()
    with _alone_in(folder):
        if shared := site.project.settings.shared:
            pause = shared.lease.total_seconds() / _RENEWALS_PER_LEASE
            threading.Thread(target=_keep_renewing, args=(site, run_id, pause, ended), daemon=True).start()
        try:
            yield folder
        finally:
            ended.set()
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Another step of the same run may be there first, and takes the folder with it when it leaves."""
    while True:
        with locked(folder / "lock"):
            if (folder / "lock").exists():
                yield
                return


def dead_runs(site: Site) -> list[Run]:
    """Return the runs whose process ended, or fell silent, without saying so."""
    suspects = [run for run in open_runs(site.ledger) if not _is_alive(site, run)]
    # A run records its end before it lets go of its lock, so one that is still open did not end well.
    return [run for run in open_runs(site.ledger) if run in suspects] if suspects else []


def bury(site: Site, run: Run) -> None:
    if not holds_its_lock(site, run):  # one that is only frozen may wake, and needs its folder to end cleanly
        shutil.rmtree(_folder(site, run.id), ignore_errors=True)
    end_run(site.ledger, run.id, Ending.CRASHED, {})


def holds_its_lock(site: Site, run: Run) -> bool:
    lock = _folder(site, run.id) / "lock"
    try:
        if lock.exists():
            with locked(lock, wait=False):
                pass
    except BlockingIOError:
        return True
    return False


def _is_alive(site: Site, run: Run) -> bool:
    if not (shared := site.project.settings.shared):
        return holds_its_lock(site, run)
    if run.host == socket.gethostname() and _folder(site, run.id).exists() and not holds_its_lock(site, run):
        return False
    return time.time() - (run.renewed_at or run.started_at) < shared.lease.total_seconds()


def _keep_renewing(site: Site, run_id: str, pause: float, ended: threading.Event) -> None:
    while not ended.wait(pause):
        with suppress(DBAPIError):  # the run itself reports a ledger that stays away
            renew_lease(site.ledger, run_id)


def _folder(site: Site, run_id: str) -> Path:
    return site.project.state_folder / "staging" / run_id


def live_runs(site: Site) -> list[Run]:
    dead = {run.id for run in dead_runs(site)}
    return [run for run in open_runs(site.ledger) if run.id not in dead]
