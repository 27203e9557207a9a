"""Decide what to do about each partition of one asset. Planning runs no task and publishes nothing."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from fullcount.branching import Brancher
from fullcount.control import WAIT, Controls, Ruling
from fullcount.errors import FullcountError
from fullcount.freshness.blocking import blocked_by_lateness
from fullcount.ledger.attempts import all_heads, attempts_by_id, heads_of, last_published
from fullcount.pinning import Pinner, Unready
from fullcount.project.feed import Feed
from fullcount.project.graph import Asset
from fullcount.records import Attempt, Head, Pin, Pinned, Source, Status
from fullcount.site import Site
from fullcount.timeline import Timeline
from fullcount.withdrawal import withdrawals
from fullcount.wording import label
from orchestration_assets.building.keys import CADENCE, KeyMaker, have_same_checks
from orchestration_assets.building.outdated import NO_PARTITION, lost_inputs, strays_among
from orchestration_assets.building.reuse import choose_work
from orchestration_assets.building.sources import SourcePinner
from orchestration_assets.building.steps import Action, Request, Step
from orchestration_assets.tasks.recipe import Recipe
from orchestration_assets.tasks.recipes import recipe_of


class Planner:
    def __init__(self, site: Site, timeline: Timeline, request: Request, asset: Asset, run_id: str = "") -> None:
        self.asset = asset
        # Its own heads first: whoever publishes from newer inputs after this also moves the head.
        self.heads = heads_of(site.ledger, asset.name)
        self._strays = strays_among(self.heads, timeline, asset)
        for key in self._strays:
            del self.heads[key]  # they are no history to judge the others by
        self.input_heads = all_heads(site.ledger, asset.parents)
        self.pinner = Pinner(asset, timeline, self.input_heads, site.ledger)
        self._site, self._timeline, self._request, self._run_id = site, timeline, request, run_id
        self._withdrawn = withdrawals(site.ledger, asset.name)
        self._sources = SourcePinner(site, asset.name, request.settle) if isinstance(asset.spec, Feed) else None
        self._brancher = Brancher(site, asset, self.pinner, self.input_heads) if asset.spec.when else None
        self._controls = Controls(site, asset, timeline.now) if asset.spec.wait_for else None
        self._whole: dict[str, bool] = {}

    @property
    def recipe(self) -> Recipe[Any]:
        """Only a step that has a task may ask for it."""
        assert not isinstance(self._recipe, FullcountError)
        return self._recipe

    def requested(self) -> list[str]:
        """Strays go with any range, or a month would be served beside its own days."""
        return [*sorted(self._strays), *self._timeline.keys(self.asset.name, self._request.start, self._request.end)]

    def has_settled(self, key: str) -> bool:
        return not (self._sources and self._sources.unsettled(self._timeline.deliveries(self.asset.name).files[key]))

    def plan(self, keys: Iterable[str], force: bool = False) -> list[Step]:
        steps = [self._step(key, force) for key in keys]
        if self._sources:
            self._sources.save()
        waiting = (step.head for step in steps if step.action is Action.WAIT and step.head)
        if lost := lost_inputs(self._site, self.asset, waiting, self.input_heads):
            absent = {key: self._note(key, Ruling({}, Status.ABSENT, note)) for key, note in lost.items()}
            steps = [absent.get(step.partition, step) for step in steps]
        return choose_work(self._site, self.asset, steps, force or self._is_never_reused)

    @cached_property
    def _recipe(self) -> Recipe[Any] | FullcountError:
        try:
            return recipe_of(self._site, self.asset)
        except FullcountError as error:
            return error

    @cached_property
    def _is_never_reused(self) -> bool:
        return self._request.eager and not self.asset.spec.is_reusable

    @cached_property
    def _blocked(self) -> str | None:
        return blocked_by_lateness(self._site, self._timeline, self.asset)

    @cached_property
    def _key_maker(self) -> KeyMaker:
        return KeyMaker(self.recipe, self.asset.cadence)

    @cached_property
    def _unpublished(self) -> dict[str, Attempt]:
        ids = (head.attempt_id for head in self.heads.values() if head.status != Status.PUBLISHED)
        return {attempt.partition: attempt for attempt in attempts_by_id(self._site.ledger, ids).values()}

    def _step(self, key: str, force: bool) -> Step:
        if key in self._strays:
            return replace(self._note(key, Ruling({}, Status.ABSENT, NO_PARTITION)), head=self._strays[key])
        head = self.heads.get(key)
        try:
            found = self._pin(key)
        except OSError as error:
            return self._note(key, Ruling({}, Status.FAILED, f"{Path(error.filename or '').name}: {error.strerror}."))
        delivered = [source.digest for source in found[1]] if isinstance(found, tuple) else []
        if (withdrawal := self._withdrawn.get(key)) and not withdrawal.is_overtaken_by(delivered):
            return self._note(key, Ruling({}, Status.ABSENT, withdrawal.note))
        if isinstance(found, Unready):
            if found.is_final:
                return self._note(key, Ruling({}, Status.ABSENT, found.reason))
            if head and head.status == Status.ABSENT:  # its input is awaited again, so it is too
                return self._note(key, Ruling({}, Status.WAITING, found.reason))
            return Step(key, head, Action.WAIT, why=found.reason)
        if found is None and head is None:
            return Step(key, head, Action.WAIT, why="No file has arrived.")
        if isinstance(self._recipe, FullcountError):
            return self._note(key, Ruling({}, Status.FAILED, str(self._recipe)))
        return self._with_inputs(key, head, *found, force=force) if found else self._without_files(self.heads[key])

    def _pin(self, key: str) -> tuple[tuple[Pinned, ...], tuple[Source, ...]] | Unready | None:
        if not self._sources:
            inputs = self.pinner.pin(key)
            return inputs if isinstance(inputs, Unready) else (inputs, ())
        if not (files := self._timeline.deliveries(self.asset.name).files.get(key)):
            return None
        sources = self._sources.pin(files)
        return sources if isinstance(sources, Unready) else ((), sources)

    def _with_inputs(
        self, key: str, head: Head | None, inputs: tuple[Pinned, ...], sources: tuple[Source, ...], force: bool
    ) -> Step:
        evidence = self._brancher.pin(key) if self._brancher else {}
        if isinstance(evidence, Unready):
            return Step(key, head, Action.WAIT, why=evidence.reason)
        branch = self._brancher.identity(evidence) if self._brancher else ""
        computation, audit_key, parts = self._key_maker.keys(key, inputs, sources, branch)
        if head and (head.key, head.audit_key) == (computation, audit_key) and not force and self._is_settled(head):
            return Step(key, head, Action.KEEP)
        draft = self._draft(key, key=computation, audit_key=audit_key, inputs=inputs, sources=sources)
        draft = replace(draft, key_parts=parts | self._key_maker.shared_parts)
        if damaged := self._damaged_input(chain(*(pinned.pins for pinned in inputs), *evidence.values())):
            return self._note(key, Ruling({}, Status.FAILED, damaged), replace(draft, key=""))
        ruling = self._brancher.rule(evidence) if self._brancher else Ruling({})
        if not ruling.status and self._controls:
            answer = self._controls.rule(key, computation, self._unpublished.get(key))
            ruling = replace(answer, evidence=ruling.evidence | answer.evidence)
        if ruling.status:
            return self._note(key, ruling, draft)
        if self._blocked:
            return Step(key, head, Action.WAIT, why=self._blocked)
        return Step(key, head, Action.COMPUTE, replace(draft, evidence=ruling.evidence))

    def _is_settled(self, head: Head) -> bool:
        """Say whether a head whose keys still hold needs no second look."""
        if head.status == Status.PUBLISHED:
            return not self._is_never_reused and self._site.store.holds(head.served_artifact or "")
        if head.status in (Status.FAILED, Status.ABSENT) and WAIT in self._unpublished[head.partition].evidence:
            return False  # the word may still come after the timeout
        return head.status == Status.ABSENT or (head.status == Status.FAILED and not self._request.eager)

    def _without_files(self, head: Head) -> Step:
        """A file that is deleted unpublishes nothing: its last result stands, and can be checked and judged again."""
        key = head.partition
        if head.served_artifact and not self._site.store.holds(head.served_artifact):
            note = "Its stored data is missing or damaged, and its files are gone. Put them back, or `retract` it."
            return self._note(key, Ruling({}, Status.FAILED, note))
        evidence = self._brancher.pin(key) if self._brancher else {}
        if isinstance(evidence, Unready):
            return Step(key, head, Action.WAIT, why=evidence.reason)
        audit_key = self._key_maker.keys(key, (), (), self._brancher.identity(evidence) if self._brancher else "").audit
        if head.audit_key == audit_key and (head.status == Status.PUBLISHED or self._is_settled(head)):
            return Step(key, head, Action.KEEP)
        stored = (
            self._unpublished[key] if head.status == Status.HELD else last_published(self._site.ledger, head.asset, key)
        )
        if stored and stored.key_parts.get(CADENCE) != self.asset.cadence:
            note = "It was read under another `every`, and its files are gone. Put them back."
            return self._note(key, Ruling({}, Status.ABSENT, note))
        if not (stored and stored.result.artifact and self._site.store.holds(stored.result.artifact.name)):
            if head.status == Status.ABSENT and not head.key:  # its withdrawal was undone
                return self._note(key, Ruling({}, Status.WAITING, "No file has arrived."))
            return Step(key, head, Action.KEEP)
        draft = self._draft(
            key, key=stored.key, audit_key=audit_key, sources=stored.sources, key_parts=stored.key_parts
        )
        if damaged := self._damaged_input(chain(*evidence.values())):
            return self._note(key, Ruling({}, Status.FAILED, damaged))
        ruling = self._brancher.rule(evidence) if self._brancher else Ruling({})
        if ruling.status:
            return self._note(key, ruling, draft)
        action = Action.JUDGE if have_same_checks(stored.audit_key, audit_key) else Action.REAUDIT
        why = "its checks changed" if action is Action.REAUDIT else ""
        return Step(key, head, action, replace(draft, evidence=ruling.evidence), stored, why)

    def _damaged_input(self, pins: Iterable[Pin]) -> str | None:
        for pin in pins:
            if pin.artifact not in self._whole:
                self._whole[pin.artifact] = self._site.store.holds(pin.artifact)
            if not self._whole[pin.artifact]:
                return f"Its input {label(pin.asset, pin.partition)} is missing or damaged. Run {pin.asset} first."
        return None

    def _note(self, key: str, ruling: Ruling, draft: Attempt | None = None) -> Step:
        """Record a ruling, unless the head already says the same."""
        assert ruling.status
        draft = replace(draft or self._draft(key), status=ruling.status, note=ruling.note, evidence=ruling.evidence)
        before = self._unpublished.get(key)
        same = ("status", "note", "evidence", "key", "audit_key")
        if before and all(getattr(before, name) == getattr(draft, name) for name in same):
            return Step(key, self.heads[key], Action.KEEP)
        return Step(key, self.heads.get(key), Action.NOTE, draft, why=ruling.note)

    def _draft(self, partition: str, **fields: Any) -> Attempt:
        return Attempt(self.asset.name, partition, self._run_id, Status.FAILED, self._timeline.now, **fields)
