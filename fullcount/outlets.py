"""The files through which published data is read without fullcount: the warehouse and the report pages."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fullcount.digests import digest_of
from fullcount.disk import locked, replacing
from fullcount.freshness.lateness import Lateness
from fullcount.freshness.marks import banner_of, with_banner
from fullcount.freshness.schedule import promised
from fullcount.ledger.attempts import all_heads, newest_attempt_id
from fullcount.project.graph import Kind, Project
from fullcount.site import Site

WAREHOUSE = "warehouse.duckdb"
PAGES_FOLDER = "published"
_FOR_ANY_CLIENT = {"storage_compatibility_version": "v1.0.0"}  # by default, only a DuckDB as new could open it


class Page(NamedTuple):
    report: str
    partition: str
    artifact: str | None  # None once it is withdrawn
    banner: str


def page_path(project: Project, report: str, partition: str) -> Path:
    name = f"{report}/{partition.replace(':', '')}" if partition else report
    return project.root / PAGES_FOLDER / f"{name}.html"


def refresh_outlets(site: Site) -> None:
    """Bring both into line with the ledger. It costs little when they already are."""
    refresh_pages(site)
    state = site.project.state_folder
    marker = state / "warehouse.version"
    # The ledger is read under the lock, so a slow refresh cannot put back an older state.
    with locked(state / "warehouse.lock"):
        declared = {
            name: [list(asset.columns), repr(asset.spec.fresh_by), asset.spec.when_late]
            for name, asset in site.project.assets.items()
        }
        version = digest_of([newest_attempt_id(site.ledger), str(state), site.project.settings.timezone, declared])
        if not (_says(marker, version) and (state / WAREHOUSE).exists()):
            _write_warehouse(site)
            marker.write_text(version)


def refresh_pages(site: Site) -> None:
    state = site.project.state_folder
    marker = state / "pages.version"
    with locked(state / "pages.lock"):
        pages = list(pages_of(site, [name for name, asset in site.project.assets.items() if asset.kind is Kind.REPORT]))
        version = digest_of(pages)
        is_current, is_whole = _says(marker, version), True
        if not is_current:
            marker.unlink(missing_ok=True)
        for page in pages:
            path = page_path(site.project, page.report, page.partition)
            if page.artifact is None:
                path.unlink(missing_ok=True)
            elif is_current and path.exists():
                continue
            elif site.store.holds(page.artifact):
                with replacing(path) as draft:
                    draft.write_text(text_of(site, page), encoding="utf-8")
            else:
                is_whole = False
        if is_whole and not is_current:
            marker.write_text(version)


def pages_of(site: Site, reports: list[str]) -> Iterator[Page]:
    lateness = Lateness(site) if reports and promised(site.project) else None
    for name, heads in all_heads(site.ledger, reports).items():
        newest = max((key for key, head in heads.items() if head.served_id), default=None)
        for key, head in sorted(heads.items()):
            banner = banner_of(lateness, name, key, key == newest) if lateness and head.served_id else ""
            yield Page(name, key, head.served_artifact, banner)


def text_of(site: Site, page: Page) -> str:
    assert page.artifact
    return with_banner(Path(site.store.path(page.artifact)).read_text(encoding="utf-8"), page.banner)


def _says(marker: Path, version: str) -> bool:
    return marker.exists() and marker.read_text() == version


def _write_warehouse(site: Site) -> None:
    import duckdb

    from fullcount.sql import OFFLINE, identifier, literal
    from fullcount.views import create_views, view_names, view_queries

    queries = view_queries(site, view_names(site))
    with (
        replacing(site.project.state_folder / WAREHOUSE) as draft,
        duckdb.connect(draft, config=OFFLINE | _FOR_ANY_CLIENT) as connection,
    ):
        for name in create_views(connection, queries):
            message = f"The stored data of {name} is missing or damaged. `fullcount run` rebuilds it."
            connection.execute(f"CREATE VIEW {identifier(name)} AS SELECT error({literal(message)})")
