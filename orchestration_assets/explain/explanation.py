"""Gather all that there is to say of a run, or of some partitions."""

import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from pydantic import TypeAdapter
from sqlalchemy import select

from fullcount.decisions.retraction import Partitions
from fullcount.ledger import tables
from fullcount.ledger.attempts import attempts_by_id, attempts_where
from fullcount.ledger.runs import Counts, Ending, Run
from fullcount.ledger.tables import effects
from fullcount.partitions.timeline import Timeline
from fullcount.records import Status
from fullcount.releases.corrections import corrections
from fullcount.releases.standing import models_of
from fullcount.site import Site
from fullcount.workers.liveness import dead_runs
from orchestration_assets.explain.changes import Change, changes_of, never_attempted
from orchestration_assets.explain.consumers import Consumers, Impact, consumers_of
from orchestration_assets.explain.outside import ShownDecision, ShownEffect, shown_decisions, shown_effects
from orchestration_assets.explain.reach import Reach
from orchestration_assets.explain.recoveries import Recovery, recoveries_for, recoveries_for_effects
from orchestration_assets.explain.runs import run_named
from orchestration_assets.explain.trail import Stage, stage_of
from orchestration_assets.protocol.recoveries import RUN

RUNNING = "running"
_TROUBLED = (Status.HELD, Status.FAILED, Status.WAITING)


@dataclass(frozen=True)
class ShownRun:
    id: str
    trigger: str
    started_at: datetime
    ending: str
    counts: Counts


@dataclass
class Explanation:
    run: ShownRun | None = None
    partitions: list[Change] = field(default_factory=list)  # those that were asked about
    causes: list[Change] = field(default_factory=list)  # the troubles upstream of them
    history: list[Change] = field(default_factory=list)  # the earlier attempts of a single partition
    champions: list[str] = field(default_factory=list)  # those whose training data has changed since
    decisions: list[ShownDecision] = field(default_factory=list)
    effects: list[ShownEffect] = field(default_factory=list)
    consumers: list[Consumers] = field(default_factory=list)
    rows: list[Stage] = field(default_factory=list)
    recoveries: list[Recovery] = field(default_factory=list)


def json_of(told: Explanation) -> str:
    return TypeAdapter(Explanation).dump_json(told, ensure_ascii=True).decode()


def explain(site: Site, subject: str, key: str | None) -> Explanation:
    reach = Reach(site, Timeline(site))
    if key is None and subject not in site.project.assets:
        return _of_run(reach, run_named(site, subject))
    name = site.project.asset(subject).name
    if key or not site.project.assets[name].cadence:
        return _of_partitions(reach, name, {reach.timeline.key(name, key)})
    heads, due = reach.heads[name], reach.timeline.keys(name)
    keys = {key for key, head in heads.items() if head.status in _TROUBLED} | (set(due) - heads.keys())
    return _of_partitions(reach, name, keys or set(sorted(heads)[-1:]))


def _of_run(reach: Reach, run: Run) -> Explanation:
    site, columns = reach.site, tables.attempts.c
    ending = run.ending or (Ending.CRASHED if run in dead_runs(site) else RUNNING)
    told = Explanation(ShownRun(run.id, run.trigger, datetime.fromtimestamp(run.started_at, UTC), ending, run.counts))
    with site.ledger.reading() as connection:
        numbers: dict[str, set[int]] = {}
        for name, number in connection.execute(select(columns.asset, columns.id).where(columns.run_id == run.id)):
            numbers.setdefault(name, set()).add(number)
    origins: Partitions = {}
    for name in site.project.assets:
        attempts = attempts_by_id(site.ledger, numbers.get(name, set()) | _troubles_found(reach, run, name)).values()
        changes = changes_of(site, name, list(attempts))
        told.partitions += changes
        told.rows += [stage_of(name, attempts)]
        told.decisions += shown_decisions(site, name, {change.partition for change in changes}, run.id)
        # What a finished run added for the first time has let no consumer down.
        if keys := {c.partition for c in changes if c.is_trouble or c.before or ending != Ending.FINISHED}:
            origins[name] = keys
            told.recoveries += recoveries_for(reach, name, keys, with_published=False)
    # An effect belongs to the run that first intended it, and a later one may have called it again.
    was_called = effects.c.asset.in_(numbers) & effects.c.called_at.between(
        run.started_at, run.finished_at or time.time()
    )
    told.effects = shown_effects(site, (effects.c.run_id == run.id) | was_called)
    told.consumers = list(consumers_of(reach, origins))
    if ending in (Ending.CRASHED, Ending.INTERRUPTED):
        told.recoveries.insert(0, Recovery(None, None, "To do the rest. What the run had published is reused", (RUN,)))
    return _finished(site, told)


def _troubles_found(reach: Reach, run: Run, asset: str) -> set[int]:
    """A run records nothing new for a partition that it finds held, failed or waiting, and leaves so."""
    if asset not in run.counts:
        return set()
    columns, heads = tables.attempts.c, tables.heads.c
    troubled = select(heads.attempt_id).where(heads.asset == asset, heads.status.in_(_TROUBLED))
    query = select(columns.id).where(columns.id.in_(troubled), columns.recorded_at < run.started_at)
    with reach.site.ledger.reading() as connection:
        return set(connection.scalars(query))


def _of_partitions(reach: Reach, subject: str, keys: set[str]) -> Explanation:
    site, columns = reach.site, tables.attempts.c
    told = Explanation(partitions=_standing(reach, subject, keys), consumers=list(consumers_of(reach, {subject: keys})))
    if len(keys) == 1:
        earlier = attempts_where(site.ledger, columns.asset == subject, columns.partition.in_(keys))[:-1]
        told.history = changes_of(site, subject, earlier)
    around, concerned = reach.upstream({subject: keys}), {subject: set(keys)}
    for name in (name for name in site.project.assets if name in around and name != subject):
        heads, is_feed = reach.heads[name], site.project.assets[name].kind.is_delivered
        if causes := {key for key in around[name] if (heads[key].status in _TROUBLED if key in heads else is_feed)}:
            concerned[name] = causes
            told.causes += _standing(reach, name, causes)
            told.recoveries += recoveries_for(reach, name, causes, with_published=False)
    told.recoveries += recoveries_for(reach, subject, keys, with_published=not told.causes)
    below: Partitions = {}
    for consumers in told.consumers:
        below.setdefault(consumers.asset, set()).update(consumers.partitions)
    for name in (name for name in site.project.assets if name in around or name in below):
        heads, own = reach.heads[name], concerned.get(name, set())
        on_trail = (heads[key] for key in around.get(name, set()) | below.get(name, set()) if key in heads)
        numbers = (head.attempt_id if head.partition in own else head.served_id or head.attempt_id for head in on_trail)
        told.rows += [stage_of(name, attempts_by_id(site.ledger, numbers).values())]
        told.decisions += shown_decisions(site, name, own) if own else []
        # What a consumer has sent out cannot be taken back by rebuilding it.
        told.effects += shown_effects(site, effects.c.asset == name, own | below.get(name, set()))
    return _finished(site, told)


def _standing(reach: Reach, asset: str, keys: set[str]) -> list[Change]:
    site, heads = reach.site, reach.heads[asset]
    newest = attempts_by_id(site.ledger, (heads[key].attempt_id for key in keys if key in heads))
    missing = never_attempted(site, reach.timeline, asset, keys - heads.keys())
    return [*changes_of(site, asset, list(newest.values())), *missing]


def _finished(site: Site, told: Explanation) -> Explanation:
    """Where no fault stands in the way, a run is all that is lacking."""
    troubles = [change for change in (*told.partitions, *told.causes) if change.is_trouble and not change.state_now]
    lagging = any(group.impact in (Impact.NOT_BUILT, Impact.EARLIER) for group in told.consumers)
    if (troubles and not told.recoveries) or (lagging and not troubles):
        told.recoveries.insert(0, Recovery(None, None, "To build what is due", (RUN,)))
    concerned = {change.asset for change in told.partitions} | {group.asset for group in told.consumers}
    told.champions = [text for model in sorted(models_of(site.project, concerned)) for text in corrections(site, model)]
    told.recoveries += recoveries_for_effects(site, told.effects)
    return replace(told, rows=[stage for stage in told.rows if stage.partitions])
