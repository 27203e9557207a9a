"""The inputs of a feed that asks its source. What was fetched once is then like a file that has been archived."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from asset_checks.judge import acceptances
from fullcount.edges.pins import Unready
from fullcount.errors import FullcountError
from fullcount.ledger.attempts import heads_of
from fullcount.ledger.caches import remember_digests
from fullcount.ledger.withdrawals import withdrawals
from fullcount.partitions.timeline import Timeline
from fullcount.periods import UNPARTITIONED, Interval
from fullcount.project.feed import Feed
from fullcount.records import NOT_FETCHED, OPEN, Head, Source, Status
from fullcount.sources.fetching.protocol import Order
from fullcount.sources.parts import parts_of
from fullcount.workers.pool import Pool
from orchestration_assets.feeds.meaning import can_follow, has_other_source
from orchestration_assets.feeds.orders import Answers, answers_to
from orchestration_assets.feeds.supply import Inbox
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.protocol.supply import Supplied

_MAY_DIFFER = "if it has changed at the source"


class Fetches(Inbox):
    is_fetched = True

    def __init__(self, timeline: Timeline, asset: str, recipe: Recipe[Feed]) -> None:
        super().__init__(timeline, asset, recipe.parts)
        self._timeline, self._recipe, self._feed = timeline, recipe, recipe.spec
        self._heads, self._span = heads_of(self._site.ledger, asset), timeline.span(asset)
        self._withdrawn = withdrawals(self._site.ledger, asset)
        self._answers: Answers = {}

    def due(self, keys: Sequence[str], force: bool, looks_again: bool) -> dict[str, str]:
        reasons = {key: self._why_due(key, force, looks_again) for key in keys if key in self._readable}
        return {key: why for key, why in reasons.items() if why}

    def fetch(self, keys: Sequence[str], force: bool, pool: Pool, scratch: Path) -> Iterator[list[str]]:
        for answers in answers_to(self._asset, self._order(keys, force, scratch), pool):
            self._answers = {key: self._of_use(key, answer, force) for key, answer in answers.items()}
            yield list(answers)
            for answer in answers.values():
                if isinstance(answer, Source) and answer.fetched:
                    Path(answer.fetched.file).unlink(missing_ok=True)

    def changes(self, pool: Pool, scratch: Path) -> Iterator[tuple[str, FullcountError | None]]:
        """Yield each recent or troubled partition that its source has otherwise now, or cannot be asked for."""
        keys = [key for key, why in self.due(list(self._readable), False, True).items() if why == _MAY_DIFFER]
        for answers in answers_to(self._asset, self._order(keys, False, scratch), pool):
            for key, answer in answers.items():
                if isinstance(found := self._of_use(key, answer, force=False), FullcountError):
                    yield key, found
                elif self._heads[key].status == Status.FAILED or (found and found.digest != self._last_digest(key)):
                    yield key, None

    def _order(self, keys: Sequence[str], force: bool, scratch: Path) -> Order:
        known, stamps = {(key, digest): stamp for (key, stamp), digest in self._known.items()}, {}
        for key in (key for key in keys if key in self._recent or self._is_troubled(key)):
            is_stored = self._why_due(key, force, True) == _MAY_DIFFER and self._is_stored(key)
            stamps[key] = known.get((key, self._last_digest(key)), "") if is_stored else ""
        project, has_newest = self._site.project, bool(keys) and keys[-1] == max(self._readable)
        periods = {key: self._readable[key] for key in keys}
        return Order(self._feed, project.root, scratch, project.zone, periods, stamps, has_newest)

    def _last_digest(self, key: str) -> str:
        known = self.archive.memory(key).known
        return known.sources[0].digest if known and known.sources else ""

    def _is_stored(self, key: str) -> bool:
        known = self.archive.memory(key).known
        return bool(known and known.result.artifact and self._site.store.holds(known.result.artifact.name))

    def pin(self, partition: str) -> Supplied | Unready | None:
        if isinstance(answer := self._answers.get(partition), FullcountError):
            raise answer
        if answer:
            return Supplied(sources=(answer,))
        is_awaited = partition not in self._heads or (partition not in self._answers and self._is_troubled(partition))
        return Unready(NOT_FETCHED) if is_awaited and partition not in self._withdrawn else None

    def arrived(self) -> Collection[str]:
        return ()

    @cached_property
    def _recent(self) -> set[str]:
        closed = [key for key in self._readable if not self._is_open(key)]
        count = self._feed.rechecked if self._span or self._feed.recheck is not None else 1
        return {*closed[max(len(closed) - count, 0) :], *self._readable.keys() - closed}

    @cached_property
    def _readable(self) -> dict[str, Interval | None]:
        if not (span := self._span):
            return {UNPARTITIONED: None}
        stop = min(span.periods.stop, span.calendar.period_at(self._timeline.now) + self._feed.open_period)
        return {span.calendar.key(period): span.calendar.interval(period) for period in range(span.periods.start, stop)}

    def _is_open(self, key: str) -> bool:
        return bool((interval := self._readable[key]) and interval.end > self._timeline.now)

    def _why_due(self, key: str, force: bool, looks_again: bool) -> str | None:
        head = self._heads.get(key)
        if key in self._withdrawn:
            return None
        if force:
            return "it was forced"
        if not head or (head.status == Status.ABSENT and not head.key and not self._is_stored(key)):
            return "it is new" if looks_again or not self._is_open(key) else None
        if head.content.startswith(OPEN) and not self._is_open(key):
            return "its period has ended"
        if head.declared_key != self._recipe.declared_key and head.key and not self._can_follow(key):
            return "its stored rows cannot be converted to the edited settings"
        if head.served_artifact and head.key and not self._site.store.holds(head.served_artifact):
            return "its stored rows are missing or damaged"
        if head.status == Status.WAITING and not head.key:
            return "it is awaited again"
        if looks_again and not self._is_accepted(head) and (key in self._recent or self._is_troubled(key)):
            return _MAY_DIFFER
        return None

    def _is_troubled(self, key: str) -> bool:
        head = self._heads.get(key)
        if not head or head.status in (Status.PUBLISHED, Status.ABSENT) or self._is_accepted(head):
            return False
        return not (head.status == Status.HELD and self.archive.is_all_removed(key))

    def _is_accepted(self, head: Head) -> bool:
        """A source may never give the very same rows again, so those that a person has accepted go first."""
        return head.status == Status.HELD and (head.partition, head.content) in self._accepted

    @cached_property
    def _accepted(self) -> Collection[tuple[str, str]]:
        return acceptances(self._site, self._asset)

    def _can_follow(self, key: str) -> bool:
        return all(can_follow(self._feed, part) for part in parts_of(self.archive.memory(key).stored, self._site.store))

    def _of_use(self, key: str, answer: Source | FullcountError | None, force: bool) -> Source | FullcountError | None:
        """Return None for an answer in place of which the stored rows stand."""
        if not isinstance(answer, Source):
            return answer
        is_empty = not (answer.fetched and answer.fetched.rows)
        answer = replace(answer, digest=OPEN + answer.digest) if self._is_open(key) else answer
        remember_digests(self._site.ledger, self._asset, [replace(answer, path=key)])
        if is_empty and self._is_open(key) and key not in self._heads:
            return None
        if is_empty and not force and key not in self._recent and self._was_only_purged(key):
            return None
        return None if any(made.subject == answer.digest for made in self.archive.removals.get(key, ())) else answer

    def _was_only_purged(self, key: str) -> bool:
        """It is read again for an edit, and the source keeps no rows that old."""
        head, parts = self._heads.get(key), parts_of(self.archive.memory(key).good, self._site.store)
        is_served = head and head.served_artifact and self._site.store.holds(head.served_artifact)
        is_good = head and head.status != Status.HELD
        return bool(is_served and is_good) and not any(has_other_source(self._feed, part) for part in parts)
