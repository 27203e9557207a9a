"""Conditions of runs: one that did not reach its end, and one that takes long."""

from collections.abc import Iterator, Sequence

from sqlalchemy import func, or_, select

from fullcount.freshness.phrases import local_time
from fullcount.ledger import tables
from fullcount.ledger.runs import Ending, Run, runs_where
from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.project.monitoring import Severity
from fullcount.site import Site
from fullcount.wording import counted

_MOST_NAMED = 5
_STOPPED = "was stopped by an error or a signal"


def failed_runs(site: Site, dead: Sequence[Run]) -> Iterator[Condition]:
    """A run that holds a partition has reached its end, and the hold has an alert of its own."""
    runs = tables.runs.c
    last_good = select(func.max(runs.started_at), func.max(runs.finished_at)).where(runs.ending == Ending.FINISHED)
    with site.ledger.reading() as connection:
        start, end = (moment or 0 for moment in connection.execute(last_good).one())
    # A short run that came and went during a long one has not made up for that one's death.
    is_unmended = or_(runs.started_at > start, runs.finished_at > end)
    failed = {run.id: run for run in [*runs_where(site.ledger, is_unmended, runs.ending != Ending.FINISHED), *dead]}
    if failed:
        lines = [
            f"{_named(site, run)} {_STOPPED if run.ending == Ending.INTERRUPTED else 'died'}."
            for run in list(failed.values())[-_MOST_NAMED:]
        ]
        yield Condition(
            kind=Trouble.RUN_FAILED,
            title=f"{counted(len(failed), 'run')} failed",
            lines=(*lines, "What was published is unaffected. The rest is not built."),
            action="Read the run's log in Dagster, fix the cause, then `fullcount run`.",
            recovery="a run has reached its end again",
        )


def slow_runs(site: Site, alive: Sequence[Run], now: float) -> Iterator[Condition]:
    limit = site.project.settings.watchdog.slow_after
    if slow := [run for run in alive if now - run.started_at > limit.total_seconds()]:
        yield Condition(
            kind=Trouble.RUN_SLOW,
            severity=Severity.WARNING,
            title=f"{counted(len(slow), 'run')} still at work after {limit}",
            lines=tuple(f"{_named(site, run)} has not ended." for run in slow[:_MOST_NAMED]),
            action="Look at it in Dagster. If such runs are normal, raise `watchdog.slow_after`.",
            recovery="no run is slow any more",
            items=tuple(run.id for run in slow),
        )


def _named(site: Site, run: Run) -> str:
    return f"Run {run.id[:8]} ({run.trigger}, on {run.host}, from {local_time(run.started_at, site.project.zone)})"
