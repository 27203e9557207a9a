"""The report pages in `published/`, each with the banner that it needs."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fullcount.digests import digest_of
from fullcount.disk import locked, replacing, says
from fullcount.freshness.lateness import Lateness
from fullcount.freshness.marks import banner_of, with_banner
from fullcount.freshness.schedule import promised
from fullcount.ledger.attempts import all_heads
from fullcount.project.graph import Project
from fullcount.site import Site

PAGES_FOLDER = "published"


class Page(NamedTuple):
    report: str
    partition: str
    artifact: str | None  # None once it is withdrawn
    banner: str


def page_path(project: Project, report: str, partition: str) -> Path:
    name = f"{report}/{partition.replace(':', '')}" if partition else report
    return project.root / PAGES_FOLDER / f"{name}.html"


def refresh_pages(site: Site) -> None:
    state = site.project.state_folder
    marker = state / "pages.version"
    with locked(state / "pages.lock"):
        pages = list(pages_of(site, [name for name, asset in site.project.assets.items() if asset.kind.is_page]))
        version = digest_of(pages)
        is_current, is_whole = says(marker, version), True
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
