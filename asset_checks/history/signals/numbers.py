"""Holes in a running number: inside a partition, and between it and the one before."""

from collections.abc import Collection

from asset_checks.history.forecast import middle
from asset_checks.history.observation import Observation, Past, recent
from asset_checks.history.signals.signal import ONE_READING, Finding, Signal, probably_missing
from asset_checks.history.sketch import Series
from fullcount.project.history import HistoryChecks
from fullcount.wording import counted

_UNIT = 3  # rows


class _Numbers(Signal):
    share, floor, on_holidays, learns_size = 0.0125, 0.2, True, True

    def is_wanted(self, settings: HistoryChecks) -> bool:
        return settings.gaps

    def subjects(self, now: Observation) -> Collection[str]:
        return now.sketch.series


class Skipped(_Numbers):
    """Many feeds skip some numbers by nature, so only those beyond the usual share count."""

    name = "numbers"

    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        missing = _skipped(now, past, subject)
        return None if missing is None else missing / _UNIT

    def finding(self, now: Observation, past: Past, subject: str) -> Finding | None:
        series, missing = now.sketch.series[subject], _skipped(now, past, subject) or 0
        (low, high), lacking = series.gap, series.length - series.distinct
        where = f"The widest hole is from {low} to {high}. " if high - low > 1 else ""
        rows = missing * now.rows / series.distinct
        return Finding(
            f"{subject} runs from {series.first} to {series.last}, and lacks {counted(lacking, 'number')}. "
            f"{where}{probably_missing(rows)}",
            rows,
            may_hold=rows >= ONE_READING,
        )


class Seam(_Numbers):
    name = "seam"

    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        seam = _seam(now, past, subject)
        return None if seam is None else seam[0] / _UNIT

    def finding(self, now: Observation, past: Past, subject: str) -> Finding | None:
        seam, series = _seam(now, past, subject), now.sketch.series[subject]
        assert seam
        missing, before = seam
        if _is_a_jump(missing, now, past):
            return None
        start, rows = f"{subject} starts at {series.first}", missing * now.rows / series.distinct
        if series.first <= before.last:
            return Finding(f"{start}, where {past[-1].key} started at {before.first}. {probably_missing(rows)}", rows)
        where = f", from the start of this partition or the end of {past[-1].key}"
        return Finding(f"{start}, and {past[-1].key} ended at {before.last}. {probably_missing(rows, where)}", rows)


def _skipped(now: Observation, past: Past, column: str) -> float | None:
    series = now.sketch.series[column]
    earlier = [found for other in now.once(recent, past) if (found := other.sketch.series.get(column))]
    if len(earlier) < 3 or (density := middle([one.distinct / one.length for one in earlier])) < 0.5:
        return None
    missing = density * series.length - series.distinct
    return None if _is_a_jump(missing, now, past) else missing


def _is_a_jump(missing: float, now: Observation, past: Past) -> bool:
    """A stray number, or a new range of them, leaves a hole that is wider than any partition could fill."""
    return missing > 2 * max(one.rows for one in (now, *now.once(recent, past)))


def _seam(now: Observation, past: Past, column: str) -> tuple[float, Series] | None:
    """Numbers either go on from the partition before, or start again with each."""
    series, before = now.sketch.series[column], past[-1].sketch.series.get(column) if past else None
    if not before or 2 * before.distinct < before.length:
        return None
    if series.first <= before.last:
        is_restart = 2 * (series.first - before.first) < before.length
        return (max(series.first - before.first, 0) if is_restart else 0), before
    return (series.first - before.last - 1, before) if past[-1].period == now.period - 1 else None
