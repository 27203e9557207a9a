"""Results that have not caught up with their inputs, where no other alert says why."""

from collections.abc import Collection, Iterator

from fullcount.edges.versions import Place, Versions, rests_on_older
from fullcount.freshness.lateness import Lateness
from fullcount.freshness.marks import freshness_of
from fullcount.freshness.phrases import local_time
from fullcount.ledger.attempts import Heads, heads_of, newest_attempt_id
from fullcount.monitoring.alerts.condition import Condition, Trouble, doubted_by
from fullcount.monitoring.alerts.journal import open_alerts
from fullcount.monitoring.alerts.partitions import is_of_the_past
from fullcount.project.graph import Project
from fullcount.site import Site
from fullcount.wording import label, listed

_Behind = dict[str, dict[str, frozenset[Place]]]


class Backlog:
    """Finding what is behind reads every head. Whoever asks every few seconds keeps one of these between looks."""

    def __init__(self) -> None:
        self._last: tuple[object, _Behind] = None, {}

    def of(self, site: Site, lateness: Lateness) -> _Behind:
        state = site.project.root, site.project.settings, newest_attempt_id(site.ledger)
        if self._last[0] != state:
            versions = Versions(lateness.schedule.timeline, Heads(site.ledger))
            self._last = state, {name: versions.behind(name) for name in _results(site.project)}
        return self._last[1]


def out_of_date(
    site: Site, lateness: Lateness, others: Collection[Condition], is_running: bool, backlog: Backlog
) -> Iterator[Condition]:
    """A run may be about to bring them up to date, so while one is at work no new alert is opened."""
    project = site.project
    known = {alert.condition.asset for alert in open_alerts(site.ledger) if alert.condition.kind is Trouble.BEHIND}
    if is_running and not known:
        return
    explained, behind = {name for other in others for name in doubted_by(project, other)}, backlog.of(site, lateness)
    halted = project.with_downstream(other.asset for other in others if other.kind in (Trouble.HELD, Trouble.FAILED))
    waiting = project.with_downstream(other.asset for other in others if other.kind is Trouble.WAITING)
    for freshness in freshness_of(lateness, _results(project)):
        name, debt = freshness.asset, freshness.awaited if freshness.is_late else None
        found = {} if name in waiting else behind[name]
        if name in explained or (is_running and name not in known) or not (found or debt):
            continue
        is_old = not debt and is_of_the_past(max(found), heads_of(site.ledger, name))
        if is_old and name in halted:
            continue
        lines = (
            [f"{label(name, listed(list(found), 3))} {rests_on_older(set().union(*found.values()))}"] if found else []
        )
        if debt:
            what = label(debt.asset, debt.partition)
            lack = f"{what} has not been built" if debt.asset == name else f"It does not include {what} yet"
            lines.append(f"{lack}. That was due at {local_time(debt.due, project.zone)}.")
        explained.update([] if is_old else project.with_downstream([name]))
        yield Condition(
            kind=Trouble.BEHIND,
            asset=name,
            title=f"{name} is out of date",
            lines=tuple(lines),
            action=f"`fullcount run` brings it up to date. If it waits, `fullcount status {name}` says for what.",
            recovery=f"{name} is up to date again",
            is_of_the_past=is_old,
        )


def _results(project: Project) -> list[str]:
    return [
        name
        for name, asset in project.assets.items()
        if asset.inputs and (asset.kind.is_table or asset.kind.is_page or asset.kind.is_exported)
    ]
