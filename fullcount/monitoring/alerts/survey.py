"""All that the ledger shows to be wrong at one moment."""

from collections.abc import Iterator

from fullcount.errors import UsageError
from fullcount.freshness.lateness import Lateness
from fullcount.freshness.phrases import overdue_since, readers_have
from fullcount.ledger.coverage import last_loaded_at, newest_served
from fullcount.ledger.runs import open_runs
from fullcount.monitoring.alerts.behind import Backlog, out_of_date
from fullcount.monitoring.alerts.breaches import breaches
from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.monitoring.alerts.partitions import quarantined, unpublished, warned, which
from fullcount.monitoring.alerts.releases import findings, waived_gates
from fullcount.monitoring.alerts.runs import failed_runs, slow_runs
from fullcount.monitoring.alerts.waits import waits
from fullcount.project.deadlines import WhenLate
from fullcount.project.monitoring import Severity
from fullcount.site import Site
from fullcount.sources.strangers import why_unseen
from fullcount.workers.liveness import dead_runs

_CONSEQUENCES = {
    WhenLate.LAST_GOOD: "It is marked as late in `_freshness`.",
    WhenLate.BANNER: "Reports that are built on it show a banner.",
    WhenLate.BLOCK: "Nothing that is built on it is published or released meanwhile.",
}
_BY_HABIT = (
    "This deadline follows the feed's usual timing. Set your own with `fresh_by`, or give a closed feed an `end`."
)


def observe(site: Site, lateness: Lateness, backlog: Backlog | None = None) -> list[Condition]:
    now, dead = lateness.now.timestamp(), dead_runs(site)
    alive = [run for run in open_runs(site.ledger) if run not in dead]
    running = {run.id for run in alive}
    found = [
        *_late(site, lateness),
        *unpublished(site, running),
        *findings(site),
        *breaches(site),
        *failed_runs(site, dead),
        *waits(site, running, now),
        *quarantined(site, running),
        *warned(site, running),
        *waived_gates(site),
        *slow_runs(site, alive, now),
    ]
    return [*found, *out_of_date(site, lateness, found, is_running=bool(alive), backlog=backlog or Backlog())]


def _late(site: Site, lateness: Lateness) -> Iterator[Condition]:
    for name, promise in lateness.schedule.promises.items():
        if not (debts := lateness.overdue(name)):
            continue
        asset, action, served = site.project.assets[name], promise.terms.when_late, newest_served(site.ledger, name)
        keys = [debt.partition for debt in debts]
        feed = site.project.settings.feeds.get(name)
        source = "Look at its inputs" if not feed else "Ask for the file" if feed.files else "Look at its source"
        skip = f' If it will never come: fullcount skip {name} {keys[0]} --reason "..."' if asset.cadence else ""
        yield Condition(
            kind=Trouble.LATE,
            asset=name,
            severity=Severity.CRITICAL if action is WhenLate.BLOCK else Severity.ERROR,
            title=f"{which(name, keys) if asset.cadence else name} late",
            lines=(
                overdue_since(debts, site.project.zone),
                *filter(None, [_why_unseen(site, name) if feed else None]),
                f"{readers_have(served and served[0])} {_CONSEQUENCES[action]}",
                *([] if asset.spec.fresh_by else [_BY_HABIT]),
            ),
            action=f"{source}; `fullcount status {name}` says what blocks it.{skip}",
            recovery=f"{name} is fresh again",
            items=tuple(keys),
        )


def _why_unseen(site: Site, name: str) -> str | None:
    """A watchdog on another machine has no inbox, nor perhaps the variables that name it."""
    try:
        return (
            None if site.project.settings.shared else why_unseen(site.project, name, last_loaded_at(site.ledger, name))
        )
    except UsageError:
        return None
