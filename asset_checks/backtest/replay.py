"""Judge each stored partition as if it were new, and the last few also with rows taken out. Nothing is changed."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from asset_checks.backtest import losses
from asset_checks.backtest.losses import Loss, Mask
from asset_checks.backtest.report import Backtest, SmallestLoss, WouldBeHeld
from asset_checks.history.baseline import Baseline
from asset_checks.history.profiles import Profiler
from asset_checks.history.sketch import Sketch
from asset_checks.judge import acceptances, is_once, lesson_of
from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.ledger.attempts import attempts_by_id, heads_of
from fullcount.periods import Calendar
from fullcount.project.history import Compared
from fullcount.records import Attempt, Result, Status
from fullcount.site import Site
from fullcount.store.parquet import read_batches

_MOST_CELLS_IN_MEMORY = 20_000_000
_STEADY_OVER = 7  # partitions


def backtest(site: Site, asset: str, declared: Compared, calendar: Calendar, keys: set[str], tries: int) -> Backtest:
    """`keys` are the asset's partitions. Losses are injected into the last `tries` that are published and pass."""
    heads = [head for key, head in heads_of(site.ledger, asset).items() if key in keys]
    ids = [head.served_id or head.attempt_id for head in heads if head.served_id or head.status == Status.HELD]
    stored = [attempt for attempt in attempts_by_id(site.ledger, ids).values() if attempt.result.artifact]
    stored.sort(key=lambda attempt: attempt.partition)
    replay = _Replay(site, asset, declared, calendar)
    results = {attempt.partition: replay.profiled(attempt) for attempt in stored}
    held = [
        found
        for attempt, baseline in replay.turns(stored, results)
        if (found := replay.objections(attempt, baseline, results))
    ]
    unfit = {one.partition for one in held}
    fit = [
        one.partition
        for one in stored
        if one.status is Status.PUBLISHED and replay.can_try(one) and one.partition not in unfit
    ]
    if not (tried := fit[-tries:]):
        raise FullcountError(f"{asset} has no published partition to try losses on. Run `fullcount run` first.")
    column = _sender_column(declared, [results[key] for key in fit[-_STEADY_OVER:]])
    smallest: dict[str, list[float]] = {}
    for attempt, baseline in replay.turns(stored, results):
        if attempt.partition in tried:
            for shape, share in replay.smallest_losses(attempt.partition, results[attempt.partition], baseline, column):
                smallest.setdefault(shape, []).append(share)
    return Backtest(asset, len(stored), tried, [SmallestLoss.of(*each) for each in smallest.items()], held)


class _Replay:
    def __init__(self, site: Site, asset: str, declared: Compared, calendar: Calendar) -> None:
        self._site, self._asset, self._declared, self._calendar = site, asset, declared, calendar
        self._accepted = acceptances(site, asset)
        self._holidays = Baseline(declared, calendar, site.store)

    def turns(self, stored: list[Attempt], results: dict[str, Result]) -> Iterator[tuple[Attempt, Baseline]]:
        """Yield each partition with the baseline that the earlier ones make, as they stand on record."""
        baseline = Baseline(self._declared, self._calendar, self._site.store)
        for attempt in stored:
            yield attempt, baseline
            key, result = attempt.partition, results[attempt.partition]
            if attempt.status is Status.HELD:
                baseline.add_held(key, result, attempt.evidence.get("signals", []))
            elif not is_once(acceptance := self._accepted.get((key, result.content))):
                baseline.add(key, result, lesson_of(acceptance, attempt.evidence))

    def objections(self, attempt: Attempt, baseline: Baseline, results: dict[str, Result]) -> WouldBeHeld | None:
        key = attempt.partition
        if not (reasons := _reasons(baseline, key, results[key])):
            return None
        is_accepted = attempt.status is Status.PUBLISHED and (key, attempt.result.content) in self._accepted
        return WouldBeHeld(key, "accepted" if is_accepted else attempt.status.value, reasons)

    def can_try(self, attempt: Attempt) -> bool:
        is_holiday = self._holidays.is_holiday(attempt.partition)
        return attempt.result.rows_out > 1 and not is_holiday and self._is_stored(attempt.result)

    def profiled(self, attempt: Attempt) -> Result:
        """A partition that was loaded before there were sketches gets one from the store."""
        result = attempt.result
        if Sketch.decoded(result.profile.sketch).looks or not self._is_stored(result):
            return result
        return self._without(attempt.partition, result, read_batches(self._path(result)), None)

    def smallest_losses(
        self, key: str, result: Result, baseline: Baseline, column: str | None
    ) -> Iterator[tuple[str, float]]:
        assert result.artifact
        path, seed = self._path(result), self._calendar.period_of(key)
        is_small = result.rows_out * len(result.artifact.columns) <= _MOST_CELLS_IN_MEMORY
        batches = list(read_batches(path)) if is_small else []

        def is_held(loss: Loss) -> bool:
            rest = self._without(key, result, iter(batches) if is_small else read_batches(path), loss.lost())
            return rest.rows_out < self._declared.min_rows or bool(_reasons(baseline, key, rest))

        shapes: dict[str, Sequence[Loss]] = {
            shape: losses.by_place(shape, result.rows_out, seed) for shape in losses.BY_PLACE
        }
        if column and result.profile.filled.get(column):
            shapes[f"one {column}"] = losses.by_value(pq.read_table(path, columns=[column])[column])
        for shape, ladder in shapes.items():
            at = bisect_left(ladder, True, key=is_held)
            yield shape, ladder[at].rows / result.rows_out if at < len(ladder) else math.inf

    def _without(self, key: str, result: Result, batches: Iterator[pa.Table], lost: Mask | None) -> Result:
        """Return the result that the other rows would have given."""
        site, interval = self._site, self._calendar.interval(self._calendar.period_of(key))
        declared = self._declared.but(history=self._declared.history.but(duplicates=False))
        root = site.project.root
        profiler = Profiler(declared, Assignment(root, site.store, root, site.project.zone, self._asset, key, interval))
        start = 0
        for batch in batches:
            profiler.add(batch if lost is None else batch.filter(~lost[start : start + batch.num_rows]))
            start += batch.num_rows
        before = result.profile
        profile = replace(
            profiler.again(before, Path(self._path(result))), repeated_rows=before.repeated_rows, copies=before.copies
        )
        if lost is None:
            return replace(result, profile=profile)
        rows = result.rows_out - int(lost.sum())
        repeated = before.repeated_rows * rows // result.rows_out
        return replace(result, rows_out=rows, profile=replace(profile, repeated_rows=repeated))

    def _is_stored(self, result: Result) -> bool:
        return bool(result.artifact and self._site.store.holds(result.artifact.name))

    def _path(self, result: Result) -> str:
        assert result.artifact
        return self._site.store.path(result.artifact.name)


def _reasons(baseline: Baseline, key: str, result: Result) -> list[str]:
    return [problem.message for problem in baseline.review(key, result).problems if not problem.is_warning]


def _sender_column(declared: Compared, results: list[Result]) -> str | None:
    """Return a declared segment, or else the first column whose common values recur. Those of an id do not."""
    *earlier, last = (Sketch.decoded(result.profile.sketch).rosters for result in results)
    for column, roster in last.items() if not declared.segments else ():
        before = [rosters[column] for rosters in earlier if column in rosters]
        steady = sum(rows for value, rows in roster.rows.items() if all(other.has(value) for other in before))
        if 2 * len(before) >= len(earlier) and 2 * steady > sum(roster.rows.values()):
            return column
    return next(iter(declared.segments), None)
