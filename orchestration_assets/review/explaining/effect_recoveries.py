"""What can safely be done about a change to an outside system."""

from collections.abc import Iterator

from fullcount.advice import command_line, decision_command
from fullcount.effects.declared import DECLARED
from fullcount.effects.model import State
from fullcount.project.effect import DeclaredEffect
from fullcount.project.graph import Asset, Project
from fullcount.releases.line import Why
from orchestration_assets.review.explaining.outside import ShownEffect
from orchestration_assets.review.explaining.recoveries import RUN, Options, Recovery


def recoveries_for_effects(project: Project, effects: list[ShownEffect]) -> Iterator[Recovery]:
    """An applied effect is offered for undoing only while it is the newest for its target."""
    for effect in effects:
        if effect.asset in project.assets and (effect.state is State.UNKNOWN or effect.is_newest):
            for when, *commands in _for_an_effect(project.assets[effect.asset], effect):
                yield Recovery(effect.asset, effect.partition, when, tuple(commands))


def _for_an_effect(asset: Asset, effect: ShownEffect) -> Options:
    declared, number = asset.spec if isinstance(asset.spec, DeclaredEffect) else None, str(effect.id)
    if effect.state is State.UNKNOWN and declared and not declared.observe:
        for seen, flag in (("it is there", "--applied"), ("it is not there", "--not-applied")):
            settle = command_line("effects", "settle", number, flag, "--reason", f"looked, and {seen}")
            yield f"Look for effect {number} in the outside system. If {seen}", settle, RUN
    elif effect.state is State.UNKNOWN:
        yield f"To settle effect {number} by looking, which sends nothing twice", command_line("reconcile"), RUN
    elif effect.state is State.APPLIED and effect.kind == DECLARED and declared and declared.compensate:
        yield f"To undo effect {number}", command_line("effects", "compensate", number, "--reason", "sent by mistake")
    elif effect.state is State.APPLIED and effect.change.get("why") == Why.PROMOTION and effect.change["from"]:
        rollback = decision_command("rollback", asset.declared_name, "", "the champion is wrong")
        yield f"To return {effect.target} to the champion before", rollback
