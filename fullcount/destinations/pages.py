"""The report pages in `published/`, each with the notes and banners that it needs."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fullcount.destinations.page_notes import PageNotes
from fullcount.digests import digest_of
from fullcount.disk import locked, replacing, says
from fullcount.freshness.lateness import Lateness
from fullcount.freshness.marks import banner_of, with_banner
from fullcount.freshness.schedule import promised
from fullcount.ledger.attempts import all_heads, newest_attempt_id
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
        # The notes follow the whole lineage, which is worth walking only when something may have changed.
        declared = [[repr(asset.inputs), repr(asset.spec.fresh_by)] for asset in site.project.assets.values()]
        version = digest_of([pages, [newest_attempt_id(site.ledger), declared] if pages else None])
        notes = cache(lambda: PageNotes(site))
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
                content = text_of(site, page, notes()).encode()
                if not (path.exists() and path.read_bytes() == content):
                    with replacing(path) as draft:
                        draft.write_bytes(content)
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


def text_of(site: Site, page: Page, notes: PageNotes | None = None) -> str:
    assert page.artifact
    stored = Path(site.store.path(page.artifact)).read_text(encoding="utf-8")
    return with_banner((notes or PageNotes(site)).added_to(stored, page.report, page.partition), page.banner)
