"""What a run would do, without doing it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from fullcount.partitions.timeline import Timeline
from fullcount.records import Status
from fullcount.site import Site
from fullcount.wording import label
from orchestration_assets.engine.asset_build import Progress, verdict_on_stored
from orchestration_assets.engine.planner import Planner
from orchestration_assets.engine.steps import Action, Request, Step


class Survey(NamedTuple):
    due: dict[str, list[str]]  # the assets that have or may get work, each with its newly arrived partitions
    idle: list[Progress]  # how the others stand


def survey(site: Site, timeline: Timeline, request: Request) -> Survey:
    """Say what is due, for the command line, schedules and sensors alike. It stops looking early."""
    found = Survey({}, [])
    for name in request.assets:
        asset = site.project.assets[name]
        if found.due.keys() & asset.parents:
            found.due[name] = []
            continue
        planner = Planner(timeline, request, asset)
        arrivals = planner.arrivals() or list(_to_fetch(planner, request))
        steps = [] if arrivals else _steps(planner, request.force)
        if arrivals or any(step.draft for step in steps):
            found.due[name] = arrivals
        else:
            found.idle.append(Progress(name))
            for step in steps:
                found.idle[-1].add_idle(step)
    return found


def forecast(site: Site, timeline: Timeline, request: Request) -> Iterator[tuple[str, Step]]:
    """Yield each partition that would be worked on, with the reason."""
    changing: dict[str, set[str]] = {}
    for name in request.assets:
        asset = site.project.assets[name]
        planner = Planner(timeline, request, asset)
        to_fetch = _to_fetch(planner, request)
        for step in _steps(planner, request.force):
            if why := to_fetch.get(step.partition):
                step = replace(step, action=Action.COMPUTE, why=why)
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


def _to_fetch(planner: Planner, request: Request) -> dict[str, str]:
    return planner.to_fetch(planner.requested(), request.force, request.eager) if planner.supply.is_fetched else {}


def _steps(planner: Planner, force: bool) -> list[Step]:
    """Plan, and leave out the held partitions whose verdict stands."""
    steps = planner.plan(planner.requested(), force)
    if not any(step.action is Action.JUDGE for step in steps):
        return steps
    judge = planner.judge()
    return [
        Step(step.partition, step.head, Action.KEEP)
        if step.action is Action.JUDGE and not verdict_on_stored(judge, step)
        else step
        for step in steps
    ]
