"""A project together with its ledger and its store."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from fullcount.disk import keep_reserve
from fullcount.errors import UsageError
from fullcount.ledger.database import Ledger
from fullcount.project.base import expand_variables
from fullcount.project.graph import Project
from fullcount.project.loader import load_project
from fullcount.project.shared import Shared
from fullcount.store.local import Store

LEDGER_FILE = "ledger.db"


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
    shared = project.settings.shared
    if shared and (project.state_folder / LEDGER_FILE).exists():
        raise UsageError("This project has a ledger of its own, and now names a shared one. Run `fullcount move`.")
    site = shared_site(project, shared) if shared else embedded_site(project)
    with closing(site.ledger):
        yield site


def embedded_site(project: Project) -> Site:
    store = Store(_store_folder(project))
    keep_reserve(project.state_folder)
    return Site(project, Ledger.at(project.state_folder / LEDGER_FILE), store)


def shared_site(project: Project, shared: Shared) -> Site:
    from fullcount.store.s3_store import S3Store

    store = S3Store(_store_folder(project), expand_variables(shared.store).rstrip("/") + "/")
    return Site(project, Ledger(postgres_url(shared)), store)


def postgres_url(shared: Shared) -> str:
    """dagster-postgres works only with psycopg2, which SQLAlchemy no longer picks by default."""
    return f"postgresql+psycopg2://{expand_variables(shared.ledger).partition('://')[2]}"


def _store_folder(project: Project) -> Path:
    folder = project.state_folder / "store"
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        (project.state_folder / ".gitignore").write_text("*\n")
    return folder
