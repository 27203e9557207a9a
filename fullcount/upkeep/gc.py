"""Remove the artifacts that nothing refers to. It is safe beside any number of runs."""

import time
from dataclasses import dataclass

from fullcount.errors import FullcountError
from fullcount.ledger.attempts import newest_attempt_id
from fullcount.releases.cleanup import needed_artifacts
from fullcount.site import Site
from fullcount.upkeep import references
from fullcount.workers.liveness import live_runs

# The store keeps times in whole seconds, and rounds them down.
_CLOCK_SLACK = 2.0
# Runs cannot publish while we delete. SQLite's waiting writers look again every 0.1 s, so we pause for longer.
_LOCK_SECONDS, _PAUSE_SECONDS = 0.25, 0.12


@dataclass(frozen=True)
class Garbage:
    sizes: dict[str, int]  # by artifact, in the order of deletion
    seen_up_to: int  # the newest attempt that was certainly taken into account


def find_garbage(site: Site) -> Garbage:
    """Look without any lock. `remove_garbage` makes up for what changes meanwhile."""
    seen_up_to = newest_attempt_id(site.ledger)
    # A run may have pinned whatever was served since it began, and may yet publish whatever was stored since.
    retained_from = time.time() - site.project.settings.retention.total_seconds()
    since = min([retained_from, *(run.started_at - _CLOCK_SLACK for run in live_runs(site))])
    sizes = {
        name: size
        for name, size, put_at in site.store.contents()
        if put_at < since and references.ARTIFACT_NAME.fullmatch(name)
    }
    if sizes and not seen_up_to:
        raise FullcountError(
            "The store has artifacts, but the ledger is empty, so it may be lost or be the wrong one. "
            "Nothing was removed. Put the ledger back, or use `fullcount run` first."
        )
    unused = sizes.keys() - references.in_use_since(site.ledger, since) if sizes else set()
    unused -= (
        references.standing(site.ledger) | references.irreplaceable(site.ledger) | needed_artifacts(site)
        if unused
        else set()
    )
    unused -= references.past_editions(site.ledger, site.project)
    # A run that reuses a result tests only that its table is there, so the quarantine must not go first.
    last = references.quarantines(site.ledger) if unused else set()
    return Garbage({name: sizes[name] for name in sorted(unused, key=lambda name: (name in last, name))}, seen_up_to)


def remove_garbage(site: Site, garbage: Garbage) -> dict[str, int]:
    """Delete inside transactions, where nothing can be published, and return the sizes of what went."""
    waiting, removed, seen_up_to = list(reversed(garbage.sizes)), {}, garbage.seen_up_to
    revived: set[str] = set()
    while waiting:
        # Most of the catching up is done before the lock is taken.
        newest = newest_attempt_id(site.ledger)
        revived |= references.recorded_after(site.ledger, seen_up_to)
        seen_up_to = newest
        with site.ledger.writing():
            revived |= references.recorded_after(site.ledger, seen_up_to) | needed_artifacts(site)
            deadline = time.monotonic() + _LOCK_SECONDS
            while waiting and time.monotonic() < deadline:
                if (name := waiting.pop()) not in revived:
                    site.store.delete(name)
                    removed[name] = garbage.sizes[name]
        time.sleep(_PAUSE_SECONDS if waiting else 0)
    return removed
