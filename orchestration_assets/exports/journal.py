"""What is on record about a target. It goes by the target, not by the export, so it outlasts a new name."""

from sqlalchemy import ColumnElement

from fullcount.effects.journal import effects_where
from fullcount.effects.model import REMOVAL, WRITE, Effect, State
from fullcount.ledger.database import Ledger
from fullcount.ledger.tables import effects
from fullcount.wording import label


def made_at(title: str, partition: str) -> tuple[ColumnElement[bool], ...]:
    return effects.c.kind.in_([WRITE, REMOVAL]), effects.c.target == label(title, partition)


def newest_at(ledger: Ledger, title: str) -> dict[str, Effect]:
    """Return the newest effect of each partition whose place is ours."""
    nearby = effects.c.kind.in_([WRITE, REMOVAL]), effects.c.target.startswith(title, autoescape=True)
    found: dict[str, list[Effect]] = {}
    for effect in effects_where(ledger, *nearby):
        if effect.target == label(title, effect.partition):
            found.setdefault(effect.partition, []).append(effect)
    return {partition: made[-1] for partition, made in found.items() if is_ours(made)}


def is_ours(made: list[Effect]) -> bool:
    """A partition's place is ours from a write that may have landed, until it is cleared."""
    landed = [one for one in made if one.state is State.APPLIED or (one.kind == WRITE and one.strays)]
    return bool(landed) and landed[-1].kind == WRITE
