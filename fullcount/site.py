"""A project together with its ledger and its store."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fullcount.ledger.database import Ledger
from fullcount.project.graph import Project
from fullcount.project.loading import load_project
from fullcount.store import Store


@dataclass(frozen=True)
class Site:
    project: Project
    ledger: Ledger
    store: Store


@contextmanager
def open_site(project: Project | str | Path | None = None) -> Iterator[Site]:
    """Open a project's state, creating it on first use."""
    if not isinstance(project, Project):
        project = load_project(project)
    state = project.state_folder
    store = Store(state / "store")
    if not store.folder.is_dir():
        store.folder.mkdir(parents=True, exist_ok=True)
        (state / ".gitignore").write_text("*\n")
    ledger = Ledger.at(state / "ledger.db")
    try:
        yield Site(project, ledger, store)
    finally:
        ledger.close()
