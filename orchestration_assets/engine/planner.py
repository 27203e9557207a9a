"""Gather what is known of each partition of one asset, and put it to the rules. It runs and publishes nothing."""

from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from asset_checks.judge import Judge
from fullcount.decisions.withdrawals import withdrawals
from fullcount.edges.pins import Pinner, Unready
from fullcount.edges.waits import Ruling
from fullcount.errors import FullcountError
from fullcount.ledger.attempts import all_heads, attempts_by_id, heads_of, last_published
from fullcount.partitions.timeline import Timeline
from fullcount.periods import Calendar
from fullcount.project.asset import Asset
from fullcount.records import Attempt, Source, Status
from orchestration_assets.engine.edges import Edges
from orchestration_assets.engine.keys import KeyMaker
from orchestration_assets.engine.outdated import lost_inputs, strays_among
from orchestration_assets.engine.reuse import choose_work
from orchestration_assets.engine.rules import NO_PARTITION, Facts, Terms, after_edges, decide, noted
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
        self._input_heads = all_heads(ledger, asset.parents)
        self.pinner = Pinner(asset, timeline, self._input_heads, ledger)
        self.supply = self.kind.supply(timeline, asset, self.pinner, request.settle)
        self._edges = Edges(timeline, asset, self.pinner, self._input_heads)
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
        """Strays go with any range, or a month would be served beside its own days."""
        return [*sorted(self._strays), *self.timeline.keys(self.asset.name, self._request.start, self._request.end)]

    def arrivals(self) -> list[str]:
        """Return the requested partitions that are due whatever they hold, so that they need not be read to know."""
        # With a branch, one may wait with nothing on record.
        arrived = () if self.asset.parents else self.supply.arrived()
        new = (key for key in self.requested() if key in arrived and key not in self.heads)
        return [key for key in new if self.supply.is_complete(key)]

    def sources(self, key: str) -> tuple[Source, ...]:
        supplied = self.supply.pin(key)
        return supplied.sources if isinstance(supplied, Supplied) else ()

    def plan(self, keys: Iterable[str], force: bool = False) -> list[Step]:
        is_never_reused = self._request.eager and not self.asset.spec.is_reusable
        parts = self._key_maker.shared_parts if self._key_maker else {}
        terms = Terms(
            self.asset.name, self._run_id, self.timeline.now, force, self._request.eager, is_never_reused, parts
        )
        known = [self._facts(key) for key in keys]
        self.supply.close()
        steps = [self._allowed(terms, facts, decide(terms, facts)) for facts in known]
        waiting = (step.head for step in steps if step.action is Action.WAIT and step.head)
        if lost := lost_inputs(self.site, self.asset, waiting, self._input_heads):
            steps = [
                noted(terms, facts, Ruling({}, Status.ABSENT, lost[step.partition])) if step.partition in lost else step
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

    @cached_property
    def _unpublished(self) -> dict[str, Attempt]:
        ids = (head.attempt_id for head in self.heads.values() if head.status != Status.PUBLISHED)
        return {attempt.partition: attempt for attempt in attempts_by_id(self.site.ledger, ids).values()}

    def _facts(self, key: str) -> Facts:
        """Look no further than to the first thing that settles the matter."""
        if key in self._strays:
            return Facts(key, self._strays[key], ruled_out=Ruling({}, Status.ABSENT, NO_PARTITION))
        head, store = self.heads.get(key), self.site.store
        known = partial(Facts, key, head, self._unpublished.get(key))
        try:
            supplied = self.supply.pin(key)
        except OSError as error:
            return known(ruled_out=Ruling({}, Status.FAILED, f"{Path(error.filename or '').name}: {error.strerror}."))
        except FullcountError as error:
            return known(ruled_out=Ruling({}, Status.FAILED, str(error)))
        if withdrawal := self._withdrawn.get(key):
            sources = supplied.sources if isinstance(supplied, Supplied) else ()
            if not withdrawal.is_overtaken_by([source.digest for source in sources]):
                return known(ruled_out=Ruling({}, Status.ABSENT, withdrawal.note))
        if isinstance(supplied, Unready):
            return known(unready=supplied)
        if not (supplied or head):
            return known()
        if not self._key_maker:
            return known(ruled_out=Ruling({}, Status.FAILED, str(self._recipe)))
        if isinstance(branch := self._edges.branch_key(key), Unready):
            return known(unready=branch, supplied=supplied or Supplied())
        keys = self._key_maker.keys(key, supplied or Supplied(), branch)
        is_stored = not (head and head.served_artifact) or store.holds(head.served_artifact)
        if supplied or not head or (head.status, head.audit_key, head.branch_key) == (Status.PUBLISHED, *keys[1:3]):
            return known(supplied=supplied, keys=keys, is_stored=is_stored)
        is_held = head.status == Status.HELD
        last = self._unpublished[key] if is_held else last_published(self.site.ledger, head.asset, key)
        is_last_stored = bool(last and last.result.artifact and store.holds(last.result.artifact.name))
        return known(keys=keys, is_stored=is_stored, last_result=last, is_last_stored=is_last_stored)

    def _allowed(self, terms: Terms, facts: Facts, step: Step) -> Step:
        if not step.draft or step.action is Action.NOTE:
            return step
        damage = self._edges.damage(step.draft)
        ruling = Ruling({}) if damage else self._edges.ruling(step.draft, facts.newest, step.action is Action.COMPUTE)
        return after_edges(terms, facts, step, damage, ruling, self._edges.block)
