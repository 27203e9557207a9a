"""Gather what is known of each partition of one asset, and put it to the rules. It runs and publishes nothing."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from asset_checks.judge import Judge
from fullcount.edges.pins import Pinner, Unready
from fullcount.edges.waits import Ruling
from fullcount.errors import FullcountError, TaskError
from fullcount.ledger.attempts import Heads, all_heads, attempts_by_id, head_of, heads_of
from fullcount.ledger.withdrawals import withdrawals
from fullcount.partitions.timeline import Timeline
from fullcount.periods import Calendar
from fullcount.project.asset import Asset
from fullcount.records import Attempt, Head, Source, Status
from fullcount.user_code.surroundings import is_as_seen
from orchestration_assets.engine.edges import Edges
from orchestration_assets.engine.keys import KeyMaker
from orchestration_assets.engine.outdated import lost_inputs, strays_among
from orchestration_assets.engine.reuse import choose_work
from orchestration_assets.engine.rules import (
    NO_PARTITION,
    Facts,
    Terms,
    after_edges,
    decide,
    is_up_to_date,
    noted,
    while_unready,
    with_clearing,
)
from orchestration_assets.engine.steps import Action, Request, Step
from orchestration_assets.kinds import kind_of
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.protocol.supply import Supplied


class Planner:
    def __init__(self, timeline: Timeline, request: Request, asset: Asset, run_id: str = "") -> None:
        self.site, self.timeline, self.asset, self.kind = timeline.site, timeline, asset, kind_of(asset)
        self._request, self._run_id = request, run_id
        ledger = self.site.ledger
        # Its own heads first: whoever publishes from newer inputs after this also moves the head.
        self.heads = heads_of(ledger, asset.name)
        self._strays = strays_among(self.heads, timeline, asset)
        for key in self._strays:
            del self.heads[key]  # they are no history to judge the others by
        self._input_heads = Heads(ledger)
        self._input_heads |= all_heads(ledger, asset.parents) | {asset.name: self.heads}
        self.pinner = Pinner(asset, timeline, self._input_heads)
        self.supply = self.kind.supply(
            timeline, asset, self.pinner, self.recipe if self._key_maker else None, request.settle
        )
        self._edges = Edges(timeline, asset, self.pinner, self._input_heads)
        self._is_as_seen = cache(lambda text: is_as_seen(self.site.project.root, json.loads(text)))
        self._withdrawn = withdrawals(ledger, asset.name)

    @property
    def recipe(self) -> Recipe[Any]:
        """Only a step that has a task may ask for it."""
        assert not isinstance(self._recipe, FullcountError)
        return self._recipe

    @property
    def calendar(self) -> Calendar | None:
        span = self.timeline.span(self.asset.name)
        return span.calendar if span else None

    def judge(self) -> Judge:
        return Judge(self.site, self.asset, self.calendar, self.heads, self.kind.history(self.asset))

    def requested(self) -> list[str]:
        """Some go with any range: else a month would be served beside its own days, or a column under two names."""
        start = None if self.asset.reads_itself else self._request.start
        outdated = (
            key for key, head in self.heads.items() if head.served_id and head.declared_key != self._declared_key
        )
        wanted = set(self.timeline.keys(self.asset.name, start, self._request.end))
        if start and self._is_history():
            wanted |= set(self.timeline.keys(self.asset.name, None, self._request.end)) - self.heads.keys()
        wanted.update(outdated if self._key_maker else ())
        return [*sorted(self._strays), *sorted(wanted)]

    def _is_history(self) -> bool:
        """Say whether a verdict of this run rests on its earlier partitions."""
        project = self.site.project
        below = (project.assets[name] for name in project.with_downstream([self.asset.name]))
        return any(asset.name in self._request.assets and kind_of(asset).needs_its_past(asset) for asset in below)

    def in_range(self) -> list[str]:
        return self.timeline.keys(self.asset.name, self._request.start, self._request.end)

    def learn(self, key: str) -> None:
        """Read again the head of an own partition, which the next ones read."""
        if key not in self._strays and (head := head_of(self.site.ledger, self.asset.name, key)):
            self.heads[key], self._seen_id = head, max(self._seen_id, head.attempt_id)

    def arrivals(self) -> list[str]:
        """Return the requested partitions that are due whatever they hold, so that they need not be read to know."""
        # With a branch or a check against another table, one may wait with nothing on record.
        arrived = () if self.asset.parents else self.supply.arrived()
        new = (key for key in self.requested() if key in arrived and key not in self.heads)
        return [key for key in new if self.supply.is_complete(key)]

    def to_fetch(self, keys: list[str], force: bool, looks_again: bool) -> dict[str, str]:
        """A source is not asked for a partition that would then only wait."""
        return {
            key: why
            for key, why in self.supply.due(keys, force, looks_again).items()
            if not any(isinstance(x, Unready) for x in (self._edges.branch_key(key), self.pinner.pin_for_checks(key)))
        }

    def sources(self, key: str) -> tuple[Source, ...]:
        supplied = self.supply.pin(key)
        return supplied.sources if isinstance(supplied, Supplied) else ()

    def plan(self, keys: Iterable[str], force: bool = False) -> list[Step]:
        is_never_reused = self._request.eager and not self.asset.spec.is_reusable
        terms = Terms(
            asset=self.asset.name,
            run_id=self._run_id,
            now=self.timeline.now,
            force=force,
            retries=self._request.eager,
            is_never_reused=is_never_reused,
            shared_parts=self._key_maker.shared_parts if self._key_maker else {},
            declared_key=self._declared_key,
            seen_id=self._seen_id,
        )
        known = [self._facts(terms, key) for key in keys]
        self.supply.close()
        steps = [self._allowed(terms, facts, decide(terms, facts)) for facts in known]
        waiting = (step.head for step in steps if step.action is Action.WAIT and step.head)
        if lost := lost_inputs(self.site, self.asset, waiting, self._input_heads):
            steps = [
                noted(terms, facts, Ruling({}, Status.ABSENT, lost[step.partition])) if step.partition in lost else step
                for facts, step in zip(known, steps, strict=True)
            ]
        if left := self._left_outside:
            steps = [
                with_clearing(terms, facts, step, left[step.partition]) if step.partition in left else step
                for facts, step in zip(known, steps, strict=True)
            ]
        return choose_work(self.site, self.asset, steps, force or is_never_reused)

    @cached_property
    def _recipe(self) -> Recipe[Any] | FullcountError:
        try:
            return self.kind.recipe(self.site, self.asset)
        except FullcountError as error:
            return error

    @cached_property
    def _key_maker(self) -> KeyMaker | None:
        return None if isinstance(self._recipe, FullcountError) else KeyMaker(self._recipe, self.asset.cadence)

    @property
    def _declared_key(self) -> str:
        return self.recipe.declared_key if self._key_maker else ""

    @cached_property
    def _left_outside(self) -> dict[str, str] | None:
        return self.kind.left_outside(self.site, self.recipe) if self._key_maker else None

    @cached_property
    def _seen_id(self) -> int:
        read = {item.asset for item in self.asset.inputs}
        return max((head.attempt_id for name in read for head in self._input_heads[name].values()), default=0)

    @cached_property
    def _unpublished(self) -> dict[str, Attempt]:
        ids = (head.attempt_id for head in self.heads.values() if head.status != Status.PUBLISHED)
        return {attempt.partition: attempt for attempt in attempts_by_id(self.site.ledger, ids).values()}

    def _facts(self, terms: Terms, key: str) -> Facts:
        if key in self._strays:
            stray = self._strays[key]
            return Facts(key, stray, ruled_out=Ruling({}, Status.ABSENT, NO_PARTITION))
        facts = Facts(key, self.heads.get(key), self._unpublished.get(key))
        try:
            return self._with_supply(terms, facts)
        except OSError as error:
            note = f"{Path(error.filename or '').name}: {error.strerror}."
        except TaskError as error:
            note, facts = str(error), facts._replace(details=error.details)
        except FullcountError as error:
            note = str(error)
        return facts._replace(ruled_out=Ruling({}, Status.FAILED, note))

    def _with_supply(self, terms: Terms, facts: Facts) -> Facts:
        """Look no further than to the first thing that settles the matter."""
        key, head, withdrawal = facts.partition, facts.head, self._withdrawn.get(facts.partition)
        found = self.supply.pin(key)
        if withdrawal:
            found = found if isinstance(found, Unready) else self.supply.with_remembered(key, found, withdrawal.since)
            sources = found.sources if isinstance(found, Supplied) else ()
            if not withdrawal.is_overtaken_by([source.digest for source in sources]):
                return facts._replace(ruled_out=Ruling({}, Status.ABSENT, withdrawal.note))
        if isinstance(found, Unready):
            return facts._replace(unready=found)
        if not (found or head):
            return facts
        if not self._key_maker:
            return facts._replace(ruled_out=Ruling({}, Status.FAILED, str(self._recipe)))
        if isinstance(branch := self._edges.branch_key(key), Unready):
            return facts._replace(unready=branch, supplied=found or Supplied())
        if isinstance(checked := self.pinner.pin_for_checks(key), Unready):
            return facts._replace(unready=checked, supplied=found or Supplied())
        keys = self._key_maker.keys(key, found or Supplied(), checked, branch)
        facts = facts._replace(
            supplied=found,
            checked=checked,
            keys=keys,
            is_stored=not head or self._is_in_place(head),
            is_as_seen=not (head and head.looked_at and self._request.eager) or self._is_as_seen(head.looked_at),
        )
        if not head or withdrawal or (key not in self.supply.unsettled and is_up_to_date(terms, facts, keys)):
            return facts
        if (whole := self.supply.with_remembered(key, found, 0)) is found:
            return facts
        return facts._replace(supplied=whole, keys=self._key_maker.keys(key, whole, checked, branch) if whole else None)

    def _is_in_place(self, head: Head) -> bool:
        """Outside, a write that was cut off may have taken its place."""
        is_outside = self._left_outside is None or self._left_outside.get(head.partition) == head.served_content
        return not head.served_artifact or (is_outside and self.site.store.holds(head.served_artifact))

    def _allowed(self, terms: Terms, facts: Facts, step: Step) -> Step:
        if step.action is not Action.COMPUTE or not (draft := step.draft):
            return step
        if damage := self._edges.damage(draft):
            return noted(terms, facts, Ruling({}, Status.FAILED, damage), replace(draft, key=""))
        if mixture := self._edges.mixture(draft):
            return while_unready(terms, facts, mixture)
        if (work_key := self._edges.permission.work_key(draft)) not in ("", draft.key):
            step = replace(step, draft=(draft := replace(draft, work_key=work_key)))
        return after_edges(terms, facts, step, self._edges.ruling(draft, facts.newest), self._edges.block)
