"""What stopped runs leave behind outside the store: staging folders, half-written files and cached scans."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import func, select

from fullcount.destinations.pages import PAGES_FOLDER
from fullcount.ledger import tables
from fullcount.ledger.runs import runs_where
from fullcount.site import Site
from fullcount.workers.liveness import holds_its_lock, live_runs

_DRAFT = f".*.{'[0-9a-f]' * 8}.tmp*"  # as `replacing` names them
_ABANDONED_AFTER = 3600  # seconds; for what has no run on record to ask about


def find_leftovers(site: Site) -> list[Path]:
    state, pages = site.project.state_folder, site.project.root / PAGES_FOLDER
    folders = {folder.name: folder for folder in state.glob("staging/*/")}
    live = {run.id for run in live_runs(site)}
    runs = {run.id: run for run in runs_where(site.ledger, tables.runs.c.id.in_(folders))}
    # A run that has lost its lease may only be frozen, and then it still holds its lock.
    stale = [
        folder
        for name, folder in folders.items()
        if name not in live and (not holds_its_lock(site, runs[name]) if name in runs else _is_old(folder))
    ]
    drafts = [*state.glob(_DRAFT), *state.glob(f"schemas/{_DRAFT}"), *pages.rglob(_DRAFT)]
    return sorted([*stale, *filter(_is_old, drafts)])


def remove_leftovers(paths: list[Path]) -> None:
    for path in paths:
        with suppress(FileNotFoundError):  # a run clears up after dead runs too
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def clear_scans(site: Site, dry_run: bool) -> int:
    """Return the number of cached scans that go. Runs share them, so they stay while any is running."""
    if live_runs(site):
        return 0
    with site.ledger.writing() as connection:
        count = connection.scalar(select(func.count()).select_from(tables.scans)) or 0
        if not dry_run:
            connection.execute(tables.scans.delete())
    return count


def _is_old(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime > _ABANDONED_AFTER
    except FileNotFoundError:
        return False
