"""A model's candidates, decisions and effects, in the order in which they happened."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from fullcount.effects.journal import steps_of
from fullcount.effects.model import Effect
from fullcount.ledger.attempts import attempts_where
from fullcount.ledger.decisions import decisions_on
from fullcount.ledger.tables import attempts
from fullcount.project.release import gates_of, shadow_of
from fullcount.records import Status
from fullcount.releases.candidates import candidate_in
from fullcount.releases.line import MOVE, REGISTER, SEAT, Champion, Why, champion_in, number_of, target_of
from fullcount.releases.managed import Managed, in_words
from fullcount.site import Site


@dataclass(frozen=True)
class Entry:
    at: float
    kind: str  # candidate, decision or effect
    text: str
    lines: list[str] = field(default_factory=list)


def history_of(site: Site, model: Managed) -> list[Entry]:
    return sorted(_entries(site, model), key=lambda entry: entry.at)


def _entries(site: Site, model: Managed) -> Iterator[Entry]:
    for attempt in attempts_where(site.ledger, attempts.c.asset.in_([gates_of(model.name), shadow_of(model.name)])):
        if candidate := candidate_in(attempt.result):
            verdict = "passed its gates" if attempt.status is Status.PUBLISHED else "was held"
            verdict += " in shadow" if attempt.asset == shadow_of(model.name) else ""
            origin = f", someone else's version {candidate.files.version}," if candidate.is_foreign else ""
            text = f"model {candidate.files.digest[:12]}{origin} {verdict}, on {candidate.window}"
            yield Entry(attempt.started_at.timestamp(), "candidate", text, [gate.in_words for gate in candidate.gates])
    for decision in decisions_on(site.ledger, model.asset):
        yield Entry(decision.decided_at, "decision", f"{decision.kind} by {decision.author}: {decision.reason}")
    for effect in model.line().effects:
        notes = [f"{step.state}: {step.note}" for step in steps_of(site.ledger, effect) if step.note]
        yield Entry(effect.intended_at, "effect", f"{_described(effect)}: {effect.state}", notes)


def _described(effect: Effect) -> str:
    if effect.kind == MOVE:
        # An adoption finds the alias at its target already.
        is_adoption = effect.change["why"] == Why.ADOPTION
        found = number_of(champion_in(effect.change["from"])) if is_adoption else effect.expected["version"]
        before, after = in_words(found), in_words(number_of(target_of(effect)))
        return f"{effect.change['why']}, from {before} to {after}"
    if effect.kind == SEAT:
        return f"{effect.target} set to {in_words(number_of(target_of(effect)))}"
    if effect.kind == REGISTER:
        number = f" as version {effect.result['version']}" if effect.result else ""
        return f"registration of model {Champion(**effect.change['files']).digest[:12]}{number}"
    return f"deletion of version {effect.change['version']}"
