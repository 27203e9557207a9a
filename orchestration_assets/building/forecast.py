"""What a run would do, without doing it."""

from collections.abc import Iterator
from dataclasses import replace

from asset_checks.judge import Judge
from fullcount.project.graph import Kind
from fullcount.records import Status
from fullcount.site import Site
from fullcount.timeline import Timeline
from fullcount.wording import label
from orchestration_assets.building.asset_build import Progress, verdict_on_stored
from orchestration_assets.building.planner import Planner
from orchestration_assets.building.steps import Action, Request, Step


def survey(site: Site, timeline: Timeline, request: Request) -> tuple[list[str], list[Progress]]:
    """Return the assets that have or may get work to do, and how the others stand. It stops looking early."""
    due: set[str] = set()
    idle = []
    for name in request.assets:
        asset = site.project.assets[name]
        if due.intersection(asset.parents):
            due.add(name)
            continue
        planner = Planner(site, timeline, request, asset)
        keys = planner.requested()
        # A file that was never seen is due whatever it holds, so it need not be hashed here.
        is_plain_feed = asset.kind is Kind.FEED and not asset.parents
        delivered = timeline.deliveries(name).files if is_plain_feed else {}
        has_news = any(key not in planner.heads and planner.has_settled(key) for key in keys if key in delivered)
        steps = [] if has_news else _steps(site, timeline, planner, keys, request.force)
        if has_news or any(step.draft for step in steps):
            due.add(name)
        else:
            kept = [step.head for step in steps if step.action is Action.KEEP and step.head]
            idle.append(
                Progress(name, kept=kept, waiting={s.partition: s.why for s in steps if s.action is Action.WAIT})
            )
    return [name for name in request.assets if name in due], idle


def forecast(site: Site, timeline: Timeline, request: Request) -> Iterator[tuple[str, Step]]:
    """Yield each partition that would be worked on, with the reason."""
    changing: dict[str, set[str]] = {}
    for name in request.assets:
        asset = site.project.assets[name]
        planner = Planner(site, timeline, request, asset)
        for step in _steps(site, timeline, planner, planner.requested(), request.force):
            causes = (
                label(item.asset, key)
                for item in asset.inputs
                if item.asset in changing
                for key in (
                    planner.pinner.keys_read(item, step.partition)
                    if asset.cadence and item.follows_partition
                    else sorted(changing[item.asset])
                )
                if key in changing[item.asset]
            )
            if not step.draft and (cause := next(causes, None)):
                outcome = "is published" if step.action is Action.WAIT else "comes out different"
                step = replace(step, action=Action.COMPUTE, why=f"if {cause} {outcome}")
            if step.action not in (Action.KEEP, Action.WAIT):
                is_unchanged = step.action is Action.REAUDIT and step.head and step.head.status == Status.PUBLISHED
                changing.setdefault(name, set()).update([] if is_unchanged else [step.partition])
                yield name, step


def _steps(site: Site, timeline: Timeline, planner: Planner, keys: list[str], force: bool) -> list[Step]:
    """Plan, and leave out the held partitions whose verdict stands."""
    steps = planner.plan(keys, force)
    if not any(step.action is Action.JUDGE for step in steps):
        return steps
    span = timeline.span(planner.asset.name)
    judge = Judge(site, planner.asset, span.calendar if span else None, planner.heads)
    return [
        Step(step.partition, step.head, Action.KEEP)
        if step.action is Action.JUDGE and not verdict_on_stored(judge, step)
        else step
        for step in steps
    ]
