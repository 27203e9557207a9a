"""The user's own effects. Their functions run in a worker, where a timeout can stop them."""

import copy
import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from fullcount.effects.gone import newest_applied
from fullcount.effects.journal import effects_where, intend
from fullcount.effects.model import COMPENSATION, DECLARED, GONE, Driver, Effect, Intent, NotApplied, State, Values
from fullcount.effects.protocol import carry_out, conclude, is_busy, settle
from fullcount.errors import FullcountError, UsageError
from fullcount.ledger.decisions import Decision, decide
from fullcount.ledger.tables import effects
from fullcount.project.effect import DeclaredEffect
from fullcount.site import Site, open_site
from fullcount.user_code.loader import describe_error, load
from fullcount.workers.pool import Pool

_LOOK_SECONDS = 30


def driver_of(root: Path, spec: DeclaredEffect, inputs: Mapping[str, Any]) -> Driver:
    """The functions are loaded here, so that a mistake in them is found before anything is recorded as sent."""
    return _driver(spec, _prepared(root, spec.apply, inputs), _prepared(root, spec.observe) if spec.observe else None)


def settle_declared(site: Site) -> list[Effect]:
    """Look at each of the user's effects whose outcome is unknown, and return those that this has settled."""
    unknown = effects_where(site.ledger, effects.c.state == State.UNKNOWN, effects.c.kind == DECLARED)
    due = [e for e in unknown if (spec := _spec_of(site, e)) and spec.observe]
    for effect in (effect for effect in due if not is_busy(effect)):
        _in_a_worker(site, partial(_settle, site.project.root, effect), _LOOK_SECONDS)
    return effects_where(site.ledger, effects.c.id.in_([e.id for e in due]), effects.c.state != State.UNKNOWN)


def observe_again(site: Site, name: str) -> str | None:
    """Note which of an asset's newest effects are no longer there. Return the error of a look that could not tell."""
    return _in_a_worker(site, partial(_observe_again, site.project.root, name), _LOOK_SECONDS)


def settle_by_hand(site: Site, effect: Effect, is_applied: bool, reason: str) -> Effect:
    """Take a person's word for an outcome that no look can settle."""
    if effect.state is not State.UNKNOWN or is_busy(effect):
        raise UsageError(
            f"Effect {effect.id} is {'under way' if is_busy(effect) else effect.state}, so there is nothing to settle."
        )
    if is_applied and effect.kind not in (DECLARED, COMPENSATION):  # what it made would stay unknown
        raise UsageError(f"`{effect.kind}` can be confirmed only by the outside system. Run again once it answers.")
    state = State.APPLIED if is_applied else State.NOT_APPLIED
    decision = Decision("settle", effect.asset, effect.partition, effect.identity, reason, details={"as": state})
    return conclude(site.ledger, effect, state, f"Settled by {decide(site.ledger, decision).author}: {reason}")


def compensate(site: Site, effect: Effect, reason: str) -> Effect:
    """Undo an applied effect. That is an effect too, which is returned."""
    spec = _spec_of(site, effect)
    if not (spec and spec.compensate):
        raise UsageError(f"Effect {effect.id} declares no `compensate`. For a release, use `fullcount rollback`.")
    if effect.state is not State.APPLIED:
        raise UsageError(f"Effect {effect.id} is {effect.state}, and only one that is applied can be compensated.")
    decide(site.ledger, Decision("compensate", effect.asset, effect.partition, effect.identity, reason))
    whose: Values = {"asset": effect.asset, "partition": effect.partition}
    undoing = intend(site.ledger, Intent(kind=COMPENSATION, target=effect.target, change={"of": effect.id}, **whose))
    call = partial(_undo, site.project.root, effect, undoing)
    if error := _in_a_worker(site, call, spec.timeout.total_seconds()):
        raise FullcountError(error)
    return effects_where(site.ledger, effects.c.id == undoing.id)[0]


def _spec_of(site: Site, effect: Effect) -> DeclaredEffect | None:
    return site.project.settings.effects.get(effect.asset) if effect.kind == DECLARED else None


def _in_a_worker(site: Site, call: Callable[[], None], seconds: float) -> str | None:
    with closing(Pool(site.project.root, 1)) as pool:
        return pool.submit(call, seconds).result().error


def _settle(root: Path, effect: Effect) -> None:
    with open_site(root) as site:
        spec = _spec_of(site, effect)
        assert spec and spec.observe
        settle(site.ledger, effect, _driver(spec, lambda _: None, _prepared(root, spec.observe)))


def _observe_again(root: Path, name: str) -> None:
    with open_site(root) as site:
        observe = _prepared(root, site.project.settings.effects[name].observe or "")
        for effect in newest_applied(site, name):
            if (is_gone := observe(effect) is None) != (effect.note == GONE):
                conclude(site.ledger, effect, State.APPLIED, GONE if is_gone else "A later look found it again.")


def _undo(root: Path, effect: Effect, undoing: Effect) -> None:
    with open_site(root) as site:
        spec = _spec_of(site, effect)
        assert spec and spec.compensate
        undo, observe = _prepared(root, spec.compensate), _prepared(root, spec.observe) if spec.observe else None

        def look(_: Effect) -> Values | None:
            return {} if observe and observe(effect) is None else None

        if (
            carry_out(site.ledger, undoing, _driver(spec, lambda _: undo(effect), observe and look)).state
            is State.APPLIED
        ):
            conclude(site.ledger, effect, State.COMPENSATED, f"By effect {undoing.id}.")


def _driver(
    spec: DeclaredEffect, apply: Callable[[Effect], Values | None], observe: Callable[[Effect], Values | None] | None
) -> Driver:
    landing = spec.lands_within.total_seconds() if spec.lands_within else 0
    return Driver(apply, observe, spec.delivery, spec.timeout.total_seconds(), landing)


def _prepared(root: Path, reference: str, inputs: Mapping[str, Any] | None = None) -> Callable[[Effect], Values | None]:
    """Return the function as the protocol calls it. It gets the effect, and each input that its signature names."""
    function = load(root, reference)
    signature = inspect.signature(function)
    wanted = {name: value for name, value in (inputs or {}).items() if name in signature.parameters}
    try:
        signature.bind(None, **wanted)
    except TypeError as error:
        extra = f", and may ask for {', '.join(inputs)}" if inputs else ""
        raise FullcountError(f"{reference} cannot be called: {error}. It gets the effect{extra}.") from None

    def call(effect: Effect) -> Values | None:
        try:
            value = function(copy.deepcopy(effect), **wanted)
        except NotApplied:
            raise
        except Exception as error:
            raise FullcountError(describe_error(error, root)) from None
        if not value:  # None, False, or a search with no hits
            return None
        values: Values = json.loads(json.dumps(value if isinstance(value, dict) else {"value": value}, default=str))
        return values

    return call
