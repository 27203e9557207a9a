"""Compare what was fetched lately with what its source has now. Nothing is loaded."""

import uuid
from collections.abc import Callable, Iterable
from contextlib import closing

from fullcount.errors import FullcountError
from fullcount.partitions.timeline import Timeline
from fullcount.project.feed import Feed
from fullcount.releases.findings import Finding, Found
from fullcount.site import Site
from fullcount.wording import some_partitions
from fullcount.workers.liveness import present
from fullcount.workers.pool import Pool
from orchestration_assets.feeds.fetches import Fetches
from orchestration_assets.protocol.look import Look
from orchestration_assets.protocol.recipe import Recipe


def compare_source(site: Site, name: str, recipe: Callable[[], Recipe[Feed]]) -> Look:
    timeline = Timeline(site, reads_inboxes=False)
    with present(site, str(uuid.uuid4())) as scratch, closing(Pool(site.project.root, 1)) as pool:
        try:
            changes = dict(Fetches(timeline, name, recipe()).changes(pool, scratch))
        except FullcountError as error:
            changes = {"": error}
    return Look(list(_findings(name, changes)), needs_run=None in changes.values())


def _findings(name: str, changes: dict[str, FullcountError | None]) -> Iterable[Finding]:
    if errors := [error for error in changes.values() if error]:
        yield Finding(Found.SOURCE_UNREACHABLE, name, "", f"{name} cannot be compared with its source. {errors[0]}")
    if keys := [key for key, error in changes.items() if not error]:
        message = f"{some_partitions(name, keys)}: the source has rows that are not loaded. `fullcount run` loads them."
        yield Finding(Found.SOURCE_CHANGED, name, " ".join(keys), message)
