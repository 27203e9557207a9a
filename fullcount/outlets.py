"""The files through which published data is read without fullcount: the warehouse and the report pages."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from fullcount.digests import digest_of
from fullcount.disk import locked, replacing
from fullcount.ledger.attempts import all_heads, newest_attempt_id
from fullcount.project.graph import Kind, Project
from fullcount.site import Site

WAREHOUSE = "warehouse.duckdb"
PAGES_FOLDER = "published"


def page_path(project: Project, report: str, partition: str) -> Path:
    name = f"{report}/{partition.replace(':', '')}" if partition else report
    return project.root / PAGES_FOLDER / f"{name}.html"


def refresh_outlets(site: Site) -> None:
    """Bring both into line with the ledger. It costs little when they already are."""
    state = site.project.state_folder
    marker = state / "outlets.version"
    # The ledger is read under the lock, so a slow refresh cannot put back an older state.
    with locked(state / "outlets.lock"):
        columns = {name: list(asset.columns) for name, asset in site.project.assets.items()}
        version = digest_of([newest_attempt_id(site.ledger), str(state), columns])
        is_current = marker.exists() and marker.read_text() == version
        for page, artifact in _pages(site):
            if artifact is None:
                page.unlink(missing_ok=True)
            elif not (is_current and page.exists()) and site.store.holds(artifact):
                with replacing(page) as draft:
                    shutil.copyfile(site.store.path(artifact), draft)
        if not (is_current and (state / WAREHOUSE).exists()):
            _write_warehouse(site)
            marker.write_text(version)


def _pages(site: Site) -> Iterator[tuple[Path, str | None]]:
    reports = [name for name, asset in site.project.assets.items() if asset.kind is Kind.REPORT]
    for name, heads in all_heads(site.ledger, reports).items():
        for partition, head in heads.items():
            yield page_path(site.project, name, partition), head.served_artifact


def _write_warehouse(site: Site) -> None:
    import duckdb

    from fullcount.sql import OFFLINE, identifier, literal
    from fullcount.views import create_views, view_names, view_queries

    queries = view_queries(site, view_names(site))
    with (
        replacing(site.project.state_folder / WAREHOUSE) as draft,
        duckdb.connect(draft, config=OFFLINE) as connection,
    ):
        for name in create_views(connection, queries):
            message = f"The stored data of {name} is missing or damaged. `fullcount run` rebuilds it."
            connection.execute(f"CREATE VIEW {identifier(name)} AS SELECT error({literal(message)})")
