"""Make one of the user's own changes to an outside system, for one partition."""

from sqlalchemy import Connection

from fullcount.assignment import Assignment
from fullcount.edges.pins import Pinner, Unready
from fullcount.effects.declared import driver_of
from fullcount.effects.journal import add_intent, select_effects
from fullcount.effects.model import DECLARED, GONE, Effect, Intent, State
from fullcount.effects.protocol import carry_out
from fullcount.errors import FullcountError, TransientError
from fullcount.ledger.attempts import all_heads
from fullcount.partitions.timeline import Timeline
from fullcount.project.effect import DeclaredEffect, Delivery
from fullcount.records import Result
from fullcount.site import Site, open_site
from fullcount.wording import label
from orchestration_assets.effects.permission import EffectPermission, made_for
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.python_step import python_inputs, with_own_features
from orchestration_assets.tasks.receipts import with_receipt
from orchestration_assets.tasks.sql_step import session


def compute(recipe: Recipe[DeclaredEffect], assignment: Assignment) -> Result:
    spec = recipe.spec
    with session(assignment, spec.inputs) as cursor:
        inputs, _ = python_inputs(assignment, cursor)
    driver = driver_of(assignment.root, spec, inputs | spec.params | {"partition": assignment.partition})
    with open_site(assignment.root) as site:
        timeline = Timeline(site)
        timeline.span(assignment.asset)  # it lists inboxes, which is too slow for a transaction
        with site.ledger.writing() as connection:
            effect = _intend(site, timeline, connection, spec, assignment)
        was_done = effect.state in (State.APPLIED, State.COMPENSATED)
        with with_own_features(assignment, inputs):
            effect = carry_out(site.ledger, effect, driver)
    if effect.state is State.UNKNOWN and spec.delivery is Delivery.AT_MOST_ONCE:
        raise FullcountError(
            f"Whether it was applied is unknown, and it is sent at most once. {effect.note} "
            f"Look, and tell `fullcount effects settle {effect.id}`."
        )
    if effect.state not in (State.APPLIED, State.COMPENSATED):
        error = FullcountError if effect.state is State.REFUSED else TransientError
        raise error(f"Effect {effect.id} is {effect.state}. {effect.note}".strip())
    details = {"effect": effect.id, "identity": effect.identity, "state": effect.state.value, "result": effect.result}
    return with_receipt(
        assignment,
        Result(rows_in=sum(pinned.rows for pinned in assignment.inputs), details=details, was_done_before=was_done),
    )


def _intend(
    site: Site, timeline: Timeline, connection: Connection, spec: DeclaredEffect, assignment: Assignment
) -> Effect:
    earlier = select_effects(connection, *made_for(assignment.asset, assignment.partition))
    target = earlier[-1].target if earlier else label(assignment.asset, assignment.partition)  # it outlasts a rename
    is_asked_again = earlier and earlier[-1].note == GONE and assignment.is_forced
    if earlier and earlier[-1].change["key"] == assignment.key and not is_asked_again:
        return earlier[-1]
    asset = site.project.asset(assignment.asset)
    now = Pinner(asset, timeline, all_heads(site.ledger, asset.parents)).pin(assignment.partition)
    if isinstance(now, Unready) or [p.digest for p in now] != [p.digest for p in assignment.inputs]:
        raise FullcountError("Its inputs have changed since this run was planned, so nothing was sent. Run again.")
    if (
        ruling := EffectPermission(timeline, asset).leave_to_resend(assignment.partition, assignment.key, earlier)
    ).status:
        raise FullcountError(ruling.note)
    champions = {item.name: assignment.input(item.name).pins[0].partition for item in spec.inputs if item.champion}
    change = {
        "key": assignment.key,
        "nth": len(earlier),  # inputs can return to what they were, as after a rollback, and that is a new effect
        "project": site.project.settings.name,
        "versions": {name: int(version.split()[-1]) for name, version in champions.items()},
    }
    last = next((effect for effect in reversed(earlier) if effect.state is State.APPLIED), None)
    whose = {"asset": assignment.asset, "partition": assignment.partition, "run_id": assignment.run_id}
    expected = last.result if last else {}
    return add_intent(
        connection, Intent(kind=DECLARED, target=target, change=change, expected=expected, is_ordered=True, **whose)
    )
