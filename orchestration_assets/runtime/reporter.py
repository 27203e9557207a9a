"""Tell Dagster what the ledger has recorded: one verdict for each partition, and only once it can be read.

A result that an asset yields has one verdict for a whole range of partitions. So each event is logged by itself, or
in a batch where the storage is known to take one.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from asset_checks.dagster_results import evaluation, summaries
from asset_checks.registry_results import with_drift
from fullcount.destinations.outlets import refresh_outlets
from fullcount.ledger.attempts import attempts_by_id, head_of, heads_of
from fullcount.ledger.reported import mark_reported, skipped_keys, unreported
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.records import Attempt, Head, Status, Work
from fullcount.wording import label, listed
from orchestration_assets.engine.asset_build import Progress
from orchestration_assets.engine.rules import NO_PARTITION
from orchestration_assets.engine.steps import Request
from orchestration_assets.kinds import kind_of
from orchestration_assets.runtime import dagster_private as private
from orchestration_assets.runtime.all_clear import BAD, all_clear
from orchestration_assets.runtime.materializations import materialization, observation
from orchestration_assets.runtime.provenance import check_target, newest_materialization, provenance_tags
from orchestration_assets.runtime.ways_out import ways_out

# The warehouse is replaced before each round of announcements, so these are spaced out.
_LEAST_SECONDS_APART, _MOST_SHARE_OF_THE_RUN = 5, 0.05
_NEVER_PUBLISHED = "Dagster had it as materialized, but fullcount has published nothing for it."
_Type = dg.DagsterEventType


@dataclass
class _News:
    """What is still to be told of one asset."""

    recorded: dict[str, Attempt] = field(default_factory=dict)
    retold: set[str] = field(default_factory=set)  # partitions, as their heads stand
    is_closed: bool = False


class Reporter:
    def __init__(self, context: dg.OpExecutionContext, timeline: Timeline, request: Request, is_asked: bool) -> None:
        """`is_asked` says that a person has started the run, who must hear of trouble also if it is no news."""
        self.troubles: list[Attempt] = []
        self._context, self._instance, self._run_id = context, context.instance, context.run.run_id
        self._timeline, self._site, self._request, self._is_asked = timeline, timeline.site, request, is_asked
        self._is_ranged = context.has_partition_key or context.has_partition_key_range
        self._instance_id = private.instance_id(context.instance)
        self._unreported = unreported(self._site.ledger, self._instance_id)
        self._news: dict[str, _News] = {}
        self._unchanged: list[str] = []  # assets without partitions that were found up to date
        self._waiting: dict[str, dict[str, str]] = {}
        self._next_round = time.monotonic() + _LEAST_SECONDS_APART

    def report(self, progress: Progress) -> None:
        name = progress.asset
        news = self._news.setdefault(name, _News())
        news.recorded |= {attempt.partition: attempt for attempt in progress.recorded}
        news.retold.update(head.partition for head in progress.kept if self._is_expected(head))
        self._unchanged += [name for head in progress.kept if not (head.partition or self._is_expected(head))]
        self._waiting.setdefault(name, {}).update(progress.waiting)
        if time.monotonic() >= self._next_round:
            self._announce()

    def close(self, name: str) -> None:
        self.retell(name, ())
        if self._is_asked and (waiting := self._waiting.get(name)):
            self._context.log.warning(f"{label(name, listed(list(waiting)))}: not built. {waiting[min(waiting)]}")

    def retell(self, name: str, keys: Iterable[str]) -> None:
        news = self._news.setdefault(name, _News())
        news.retold.update(keys, self._unreported.get(name, ()))
        news.is_closed = True

    def finish(self) -> None:
        self._announce()
        # An asset without partitions turns red if it was selected, and not materialized, in a run that failed.
        for name in self._unchanged if self.troubles else ():
            self.retell(name, [""])
        self._announce()

    def is_whole(self, name: str) -> bool:
        """Say whether what comes below the asset may run. In a range, each partition must be published or skipped."""
        if any(attempt.asset == name for attempt in self.troubles):
            return False
        published = heads_of(self._site.ledger, name, Status.PUBLISHED).keys() - self._waiting.get(name, {}).keys()
        done = published | skipped_keys(self._site.ledger, name)
        wanted = self._timeline.keys(name, self._request.start, self._request.end)
        return bool(wanted) and (all if self._is_ranged else any)(key in done for key in wanted)

    def tell_checks(self, name: str, attempts: list[Attempt]) -> None:
        """Report checks that were evaluated on their own."""
        asset = self._site.project.assets[name]
        selected = {key.name for key in self._context.selected_asset_check_keys if key.asset_key == dg.AssetKey(name)}
        results = [result for result in self._evaluations(asset, attempts) if result.check_name in selected]
        failed = {result.partition or "" for result in results if result.blocking and not result.passed}
        results.sort(key=lambda result: not result.passed)
        target = check_target(self._instance, dg.AssetKey(name), None)
        # Without a range, Dagster has planned each check once and for no partition, and would show that as skipped.
        results += summaries(results, target) if asset.cadence and not self._is_ranged else []
        self._log([*results, all_clear(self._timeline, asset, target)])
        self.troubles += [with_drift(self._site, attempt) for attempt in attempts if attempt.partition in failed]

    def _is_expected(self, head: Head) -> bool:
        """Say whether Dagster must hear again of a partition that has not changed."""
        if head.partition:
            return self._is_ranged or (self._is_asked and head.status in BAD)
        return self._is_asked or head.status != Status.PUBLISHED

    def _announce(self) -> None:
        pending, self._news = self._news, {}
        if any(news.recorded or news.retold for news in pending.values()):
            start = time.monotonic()
            refresh_outlets(self._site)
            now = time.monotonic()
            self._next_round = now + max(_LEAST_SECONDS_APART, (now - start) / _MOST_SHARE_OF_THE_RUN)
        for name, news in pending.items():
            asset = self._site.project.assets[name]
            attempts = news.recorded | self._as_they_stand(name, news.retold - news.recorded.keys())
            self._tell(asset, [attempts[key] for key in sorted(attempts)])
            if news.is_closed:
                self._sum_up(asset)

    def _as_they_stand(self, name: str, keys: set[str]) -> dict[str, Attempt]:
        heads = heads_of(self._site.ledger, name) if keys else {}
        stored = attempts_by_id(self._site.ledger, (heads[key].attempt_id for key in keys & heads.keys()))
        unknown = (
            Attempt(name, key, "", Status.WAITING, self._timeline.now, note=_NEVER_PUBLISHED)
            for key in keys - heads.keys()
        )
        return {attempt.partition: attempt for attempt in (*stored.values(), *unknown)}

    def _tell(self, asset: Asset, attempts: list[Attempt]) -> None:
        if not attempts:
            return
        site, key = self._site, dg.AssetKey(asset.name)
        skipped = skipped_keys(site.ledger, asset.name) if any(a.status is Status.ABSENT for a in attempts) else set()
        current = [attempt for attempt in attempts if attempt.note != NO_PARTITION]
        done = [
            a for a in current if a.status is Status.PUBLISHED or (a.status is Status.ABSENT and a.partition in skipped)
        ]
        done_keys = {attempt.partition for attempt in done}
        bad = [attempt for attempt in current if attempt.partition not in done_keys and self._is_red(attempt)]
        self._plan(key, bad, done_keys)
        ways = ways_out(self._timeline, asset.name, {a.partition for a in current if a.status is not Status.PUBLISHED})
        for attempt in (attempt for attempt in attempts if attempt.partition not in done_keys):
            self._context.log_event(observation(attempt, ways[attempt.partition]))
        tags = provenance_tags(self._context, asset) if done else {}
        last = next((attempt for attempt in reversed(done) if attempt.status is Status.PUBLISHED), None)
        self._log(
            [materialization(site, a, a.run_id == self._run_id, tags, a is last, ways[a.partition]) for a in done]
        )
        self._log(self._evaluations(asset, current, are_just_told=True))
        mark_reported(site.ledger, self._instance_id, (attempt for attempt in attempts if attempt.id))
        self._unreported.get(asset.name, set()).difference_update(attempt.partition for attempt in attempts)
        self.troubles += bad

    def _is_red(self, attempt: Attempt) -> bool:
        """Dagster cannot take back a materialization, so a partition that readers no longer get is shown as failed."""
        if attempt.status is not Status.WAITING:
            return True
        is_green = newest_materialization(self._instance, dg.AssetKey(attempt.asset), attempt.partition or None)
        head = head_of(self._site.ledger, attempt.asset, attempt.partition) if is_green else None
        return bool(is_green) and not (head and head.served_id)

    def _plan(self, key: dg.AssetKey, bad: list[Attempt], done: set[str]) -> None:
        """A partition is red, and its panel says so, while the last run that planned it is one that failed it."""
        keys = [attempt.partition for attempt in bad if attempt.partition]
        if any(done) and not self._is_ranged:
            keys += (
                self._instance.get_latest_storage_id_by_partition(key, _Type.ASSET_MATERIALIZATION_PLANNED).keys()
                & done
            )
        private.store_plans(self._context, key, keys)

    def _sum_up(self, asset: Asset) -> None:
        """A check's headline in the UI is its last result, so any failure must come last."""
        held = heads_of(self._site.ledger, asset.name, Status.HELD).values() if asset.cadence else ()
        attempts = attempts_by_id(self._site.ledger, [head.attempt_id for head in held]).values()
        failures = {result.check_name: result for result in self._evaluations(asset, attempts) if not result.passed}
        self._log(
            [
                *failures.values(),
                all_clear(self._timeline, asset, check_target(self._instance, dg.AssetKey(asset.name), None)),
            ]
        )

    def _evaluations(
        self, asset: Asset, attempts: Iterable[Attempt], are_just_told: bool = False
    ) -> list[dg.AssetCheckEvaluation]:
        kind, results, now = kind_of(asset), [], time.time()
        checked = [attempt for attempt in attempts if attempt.status in kind.checked_when]
        new = {a.partition for a in checked if are_just_told and a.partition and a.status is Status.PUBLISHED}
        key, made = dg.AssetKey(asset.name), _Type.ASSET_MATERIALIZATION
        ids = self._instance.get_latest_storage_id_by_partition(key, made, new) if new else {}
        for attempt in (with_drift(self._site, attempt) for attempt in checked):
            target = (
                private.CheckTarget(storage_id=ids[attempt.partition], run_id=self._run_id, timestamp=now)
                if attempt.partition in ids
                else check_target(self._instance, key, attempt.partition or None)
            )
            was_checked = attempt.run_id == self._run_id and attempt.work in (Work.BUILT, Work.REAUDITED)
            results += [
                evaluation(attempt, check, kind.outcome(check, attempt, was_checked), was_checked, target)
                for check in kind.checks(asset)
            ]
        return results

    def _log(self, events: Sequence[Any]) -> None:
        """They are all materializations, or all results of checks. PostgreSQL takes a batch of the first kind only."""
        are_made = bool(events) and isinstance(events[0], dg.AssetMaterialization)
        if private.takes_any_batch(self._instance) or (are_made and self._site.project.settings.shared):
            (private.store_materializations if are_made else private.store_evaluations)(self._context, events)
        else:
            for event in events:
                self._context.log_event(event)
