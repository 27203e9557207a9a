"""Whose word a partition needs, and what that word is bound to."""

from functools import cached_property

from fullcount.edges.waits import Controls, Ruling
from fullcount.ledger.attempts import newest_first
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.records import Attempt


class Permission:
    """Applies an asset's `wait_for`. It is asked only about partitions that are due."""

    def __init__(self, timeline: Timeline, asset: Asset) -> None:
        self.site, self.asset, self._now = timeline.site, asset, timeline.now

    @cached_property
    def controls(self) -> Controls:
        return Controls(self.site, self.asset, self._now)

    def work_key(self, draft: Attempt) -> str:
        """Return the key under which this same work was known before, or nothing if it is new."""
        before = (
            next(newest_first(self.site.ledger, draft.asset, draft.partition), None) if self.asset.asks_people else None
        )
        is_same = before and (before.key == draft.key or self.is_same_work(before, draft))
        return before.work_key or before.key if before and is_same else ""

    def is_same_work(self, before: Attempt, draft: Attempt) -> bool:
        """Nobody is asked again because a library has a new version, or a module is no longer among those run."""
        unused = {part for part in before.key_parts.keys() - draft.key_parts.keys() if part.endswith(".py")}
        changed = {part for part, _ in before.key_parts.items() ^ draft.key_parts.items()} - unused
        return all(part.startswith("library ") for part in changed)

    def ruling(self, draft: Attempt, newest: Attempt | None) -> Ruling:
        if not self.asset.spec.wait_for:
            return Ruling({})
        return self.controls.rule(draft.partition, draft.work_key or draft.key, newest)
