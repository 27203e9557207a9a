"""Carry out one asset's plan: compute side by side, then judge and publish in key order."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from asset_checks.judge import Judge
from fullcount.assignment import Assignment
from fullcount.ledger.attempts import record
from fullcount.ledger.caches import remember_scans
from fullcount.periods import Interval
from fullcount.records import Attempt, Head, Status, Work
from fullcount.site import Site
from fullcount.wording import label
from fullcount.workers.pool import Pool
from fullcount.workers.process import Try
from fullcount.workers.retries import submit_with_retries
from orchestration_assets.engine.continuity import continued
from orchestration_assets.engine.planner import Planner
from orchestration_assets.engine.steps import Action, Step
from orchestration_assets.engine.task import perform

# Finished partitions are published together, so that they share one flush and one transaction.
_BATCH_SECONDS = 0.3
_SECONDS_BETWEEN_SIGNS = 5  # of life during a long task, so that what is already published can be announced


@dataclass
class Progress:
    """What became of some partitions of one asset."""

    asset: str
    recorded: list[Attempt] = field(default_factory=list)
    kept: list[Head] = field(default_factory=list)
    waiting: dict[str, str] = field(default_factory=dict)  # the reason, by partition
    notices: list[str] = field(default_factory=list)
    overtaken: list[str] = field(default_factory=list)  # by another run or a newer delivery; these are planned again

    def add_idle(self, step: Step) -> None:
        if step.action is Action.WAIT:
            self.waiting[step.partition] = step.why
            self.notices += [f"{label(self.asset, step.partition)} waits: {step.why}"] if step.is_news else []
        elif step.head:
            self.kept.append(step.head)


def verdict_on_stored(judge: Judge, step: Step) -> Attempt | None:
    """Judge a stored result. Return None if that is just what the head says already."""
    assert step.draft and step.stored
    stored = step.stored
    if not stored.id:  # computed ahead of its turn, and not on record yet
        return judge.verdict(
            replace(
                step.draft,
                work=stored.work,
                result=stored.result,
                seconds=stored.seconds,
                peak_memory=stored.peak_memory,
            )
        )
    work = Work.REJUDGED if stored.status is Status.HELD else Work.REUSED
    origin = {"result_of": stored.evidence.get("result_of", stored.id)}
    attempt = judge.verdict(replace(step.draft, work=work, result=stored.result, evidence=step.draft.evidence | origin))
    is_head = step.head and (step.head.attempt_id, step.head.branch_key, step.head.declared_key) == (
        stored.id,
        attempt.branch_key,
        attempt.declared_key,
    )
    return None if is_head and (attempt.status, attempt.problems) == (stored.status, stored.problems) else attempt


def assignment_for(planner: Planner, draft: Attempt, scratch: Path) -> Assignment:
    calendar = planner.calendar
    interval = calendar.interval(calendar.period_of(draft.partition)) if calendar else None
    return _assignment(planner.site, draft, scratch, interval)


def _assignment(site: Site, draft: Attempt, scratch: Path, interval: Interval | None) -> Assignment:
    return Assignment(
        root=site.project.root,
        store=site.store,
        scratch=scratch,
        zone=site.project.zone,
        asset=draft.asset,
        partition=draft.partition,
        interval=interval,
        inputs=draft.inputs,
        sources=draft.sources,
        key=draft.work_key or draft.key,
        run_id=draft.run_id,
        checked=draft.checked,
    )


class AssetBuild:
    """Starts its tasks at once. Nothing is published until `finish` is iterated."""

    def __init__(self, planner: Planner, steps: list[Step], pool: Pool, scratch: Path) -> None:
        self._planner, self._steps, self._pool, self._scratch = planner, steps, pool, scratch
        self._site, self._asset = planner.site, planner.asset
        self._tasks: dict[str, Future[list[Try]]] = {}
        self._submit(steps)

    def finish(self) -> Iterator[Progress]:
        earlier = self._rehearse_earlier()
        judge = self._planner.judge()
        progress, deadline = Progress(self._asset.name), time.monotonic() + _BATCH_SECONDS
        entries: list[tuple[Attempt, Head | None]] = []
        for step in sorted([*earlier.values(), *self._steps], key=lambda step: step.partition):
            if task := self._tasks.get(step.partition):
                remaining = deadline - time.monotonic()
                if entries and (remaining <= 0 or not (task.done() or wait([task], remaining).done)):
                    yield self._publish(entries, progress)
                    entries, progress = [], Progress(self._asset.name)
                if not entries:
                    while not wait([task], _SECONDS_BETWEEN_SIGNS).done:
                        yield Progress(self._asset.name)
                    deadline = time.monotonic() + _BATCH_SECONDS
            attempt = self._conclude(step, judge)
            if step.partition in earlier:
                continue
            if attempt:
                entries.append((attempt, step.head))
            else:
                progress.add_idle(step)
        yield self._publish(entries, progress)

    def _rehearse_earlier(self) -> dict[str, Step]:
        """Return the unpublished partitions that come before or between the requested ones.

        They are judged, though not recorded, so that verdicts do not depend on how a backfill is split.
        """
        own = {step.partition for step in self._steps}
        last = max((step.partition for step in self._steps if step.draft), default="")
        if not self._planner.kind.history(self._asset):
            return {}
        keys = sorted(key for key in self._planner.supply.arrived() if key < last and key not in own)
        steps = self._planner.plan(keys)
        if any(step.action in (Action.COMPUTE, Action.REAUDIT) for step in steps):
            # Another run is probably scanning them. Share what this one has scanned, then look again.
            self._share(self._steps)
            steps = self._planner.plan(step.partition for step in steps if step.draft)
            self._submit(steps)
            self._share(steps)
        return {step.partition: step for step in steps if step.draft}

    def _share(self, steps: list[Step]) -> None:
        scans = [self._computed(step) for step in steps if step.partition in self._tasks]
        remember_scans(self._site.ledger, [scan for scan in scans if not scan.note])

    def _submit(self, steps: list[Step]) -> None:
        spec = self._asset.spec
        limits = (spec.timeout.total_seconds(), spec.retry.attempts, spec.retry.backoff.total_seconds())
        for step in steps:
            if call := self._task_of(step):
                self._tasks[step.partition] = submit_with_retries(self._pool, call, *limits)

    def _task_of(self, step: Step) -> Callable[[], object] | None:
        if not step.draft or step.action not in (Action.COMPUTE, Action.REAUDIT, Action.CLEAR):
            return None
        kind, recipe = self._planner.kind, self._planner.recipe
        if step.action is Action.CLEAR:  # it may be no partition of today's calendar
            assignment = _assignment(self._site, step.draft, self._scratch, None)
            return partial(kind.clear, recipe, replace(assignment, key=step.clears))
        assignment = replace(assignment_for(self._planner, step.draft, self._scratch), is_forced=step.is_forced)
        return partial(perform, kind, recipe, assignment, step.stored.result if step.stored else None)

    def _conclude(self, step: Step, judge: Judge) -> Attempt | None:
        if step.action is Action.JUDGE:
            return verdict_on_stored(judge, step)
        if step.partition not in self._tasks:
            return step.draft
        if step.action is Action.CLEAR and step.draft:
            if not (error := self._tasks.pop(step.partition).result()[-1].error):
                return step.draft
            note = f"It is withdrawn, but could not be taken out of its target. {error}"
            return replace(step.draft, status=Status.FAILED, note=note, evidence={})
        attempt = self._computed(step)
        del self._tasks[step.partition]
        return attempt if attempt.note else judge.verdict(attempt)

    def _computed(self, step: Step) -> Attempt:
        """Return the attempt that a task has made, with a note if it failed."""
        assert step.draft
        *earlier, last = tries = self._tasks[step.partition].result()
        attempt = replace(
            step.draft,
            started_at=datetime.fromtimestamp(tries[0].started_at, UTC),
            seconds=last.seconds,
            peak_memory=last.peak_memory,
            retried=tuple(failed.error or "" for failed in earlier),
        )
        if last.error is not None:
            known = self._planner.kind.after_failure(self._site, attempt)
            attempt = replace(attempt, result=replace(known, details=known.details | last.details))
            return replace(attempt, note=f"{last.error}{f' ({len(tries)} tries)' if earlier else ''}")
        result, work = last.value
        return replace(attempt, result=continued(self._site, result, step.head), work=work)

    def _publish(self, entries: list[tuple[Attempt, Head | None]], progress: Progress) -> Progress:
        if entries:
            self._site.store.flush()
        for (attempt, _), recorded in zip(
            entries, record(self._site.ledger, entries, self._site.store.holds_now), strict=True
        ):
            progress.recorded += [recorded] if recorded else []
            progress.overtaken += [attempt.partition] if attempt.is_interim or not recorded else []
        return progress
