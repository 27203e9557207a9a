"""The action `block`: nothing downstream is published while a promise is broken."""

from fullcount.freshness.lateness import Lateness
from fullcount.freshness.phrases import overdue_since
from fullcount.freshness.schedule import data_inputs
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.deadlines import WhenLate
from fullcount.project.graph import Project
from fullcount.site import Site


def blocked_by_lateness(site: Site, timeline: Timeline, asset: Asset) -> str | None:
    """Return why none of the asset's partitions may be published now, if that is so.

    An asset's own promise never stops it, so the late data gets through, and lifts the block as it does.
    """
    if not (blockers := _blockers(site.project, asset)):
        return None
    lateness = Lateness(site, timeline=timeline)
    for name in blockers:
        if (debts := lateness.overdue(name)) and not _reads_only_earlier(lateness, asset, name):
            return (
                f"Blocked: {overdue_since(debts, site.project.zone)} It goes ahead when that is published or skipped."
            )
    return None


def _blockers(project: Project, consumer: Asset) -> list[str]:
    """Return the promised assets whose lateness reaches the consumer as `block`, by some path."""
    specs = [asset.spec for asset in project.assets.values()]
    if not any(WhenLate.BLOCK in (spec.when_late, spec.fresh_by and spec.fresh_by.when_late) for spec in specs):
        return []
    passed_on: dict[str, set[tuple[str, WhenLate]]] = {}
    for name in project.with_upstream([consumer.name]):
        asset = project.assets[name]
        parents = [*(item.asset for item in data_inputs(asset)), *asset.evidence]
        received = (promise for parent in parents for promise in passed_on[parent])
        passed_on[name] = {(source, asset.spec.when_late or action) for source, action in received}
        if asset.spec.fresh_by and name != consumer.name:
            passed_on[name].add((name, asset.spec.fresh_by.when_late))
    return [name for name in project.assets if (name, WhenLate.BLOCK) in passed_on[consumer.name]]


def _reads_only_earlier(lateness: Lateness, consumer: Asset, late: str) -> bool:
    """A consumer whose windows end, by `to`, before the first late partition has no use for it."""
    project, first = lateness.schedule.site.project, lateness.overdue(late)[0]
    below = project.with_downstream([late])
    if not first.partition or set(consumer.evidence) & set(below):
        return False
    start = (calendar := lateness.schedule.calendar(first.asset)).start(calendar.period_of(first.partition))
    return all(
        item.last and lateness.schedule.calendar(item.asset).start(lateness.reach(item).stop) <= start
        for item in consumer.other_inputs
        if item.asset in below
    )
