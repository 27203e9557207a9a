"""A run's scratch folder, whose lock shows that the run's process is alive."""

import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fullcount.disk import locked
from fullcount.ledger.runs import Ending, Run, end_run, open_runs
from fullcount.site import Site


@contextmanager
def present(site: Site, run_id: str) -> Iterator[Path]:
    """Yield the run's scratch folder, which is on the same file system as the store."""
    folder = _folder(site, run_id)
    with locked(folder / "lock"):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def dead_runs(site: Site) -> list[Run]:
    """Return the runs of this host whose process ended without saying so."""
    suspects = [run for run in open_runs(site.ledger) if run.host == socket.gethostname() and not _is_alive(site, run)]
    # A run records its end before it lets go of its lock, so one that is still open did not end well.
    return [run for run in open_runs(site.ledger) if run in suspects] if suspects else []


def bury(site: Site, run: Run) -> None:
    shutil.rmtree(_folder(site, run.id), ignore_errors=True)
    end_run(site.ledger, run.id, Ending.CRASHED, {})


def _is_alive(site: Site, run: Run) -> bool:
    lock = _folder(site, run.id) / "lock"
    try:
        if lock.exists():
            with locked(lock, wait=False):
                pass
    except BlockingIOError:
        return True
    return False


def _folder(site: Site, run_id: str) -> Path:
    return site.project.state_folder / "staging" / run_id
