"""Open a project's state without papering over its loss."""

from contextlib import AbstractContextManager

from fullcount.destinations.warehouse import WAREHOUSE
from fullcount.errors import FullcountError
from fullcount.project.graph import Project
from fullcount.site import LEDGER_FILE, Site, open_site


def open_watched_site(project: Project) -> AbstractContextManager[Site]:
    """`open_site` would make a new ledger in place of a lost one, and in an empty ledger little is wrong."""
    file, has_run = project.state_folder / LEDGER_FILE, (project.state_folder / WAREHOUSE).exists()
    if has_run and not project.settings.shared and not (file.exists() and file.stat().st_size):
        raise FullcountError(f"{file} is missing or empty, though the project has run before.")
    return open_site(project)
