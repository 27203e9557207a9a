"""Effects in the ledger."""

import json
import time
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, select

from fullcount.effects.model import Effect, Intent, State
from fullcount.ledger.database import Ledger
from fullcount.ledger.tables import effect_steps, effects
from fullcount.secrecy import without_secrets

_JSON = ("change", "expected", "result")
_FIELDS = [field.name for field in fields(Effect)]
_ALL = select(*(effects.c[name] for name in _FIELDS)).order_by(effects.c.id)
# Built once, since a reconciler runs them many times in each pass.
_BY_ID = _ALL.where(effects.c.id == bindparam("number"))
_BY_ASSET = _ALL.where(effects.c.asset == bindparam("asset"))
_UPDATE = effects.update().where(effects.c.id == bindparam("number"))
_LONGEST_NOTE = 2000


@dataclass(frozen=True)
class EffectStep:
    state: State
    note: str
    at: float


def intend(ledger: Ledger, intent: Intent) -> Effect:
    """Record an intent. If one with its identity is on record, return that one as it stands."""
    with ledger.writing() as connection:
        return add_intent(connection, intent)


def add_intent(connection: Connection, intent: Intent) -> Effect:
    """Do what `intend` does, inside a transaction of the caller's."""
    same = effects.c.identity == intent.identity
    if found := select_effects(connection, same):
        return found[0]
    now = time.time()
    row = asdict(intent) | {"identity": intent.identity, "state": State.INTENDED, "result": {}, "note": ""}
    row |= {"calls": 0, "strays": 0, "caller": "", "busy_until": 0, "called_at": 0}
    connection.execute(effects.insert(), _encoded(row | {"intended_at": now, "changed_at": now}))
    (effect,) = select_effects(connection, same)
    _add_step(connection, effect)
    return effect


def update_effect(connection: Connection, effect: Effect, **changes: Any) -> Effect:
    """Change an effect that was read in this transaction."""
    if "note" in changes:
        changes["note"] = without_secrets(changes["note"])[:_LONGEST_NOTE]
    if replace(effect, **changes) == effect:
        return effect
    changes["changed_at"] = time.time()
    connection.execute(_UPDATE, _encoded(changes) | {"number": effect.id})
    changed = replace(effect, **changes)
    if (changed.state, changed.note) != (effect.state, effect.note):
        _add_step(connection, changed)
    return changed


def effects_where(ledger: Ledger, *conditions: ColumnElement[bool]) -> list[Effect]:
    """Return effects, oldest first."""
    with ledger.reading() as connection:
        return select_effects(connection, *conditions)


def select_effects(connection: Connection, *conditions: ColumnElement[bool]) -> list[Effect]:
    return [_decoded(tuple(row)) for row in connection.execute(_ALL.where(*conditions)).all()]


def reread(connection: Connection, effect: Effect) -> Effect:
    return _decoded(tuple(connection.execute(_BY_ID, {"number": effect.id}).one()))


def effects_of(connection: Connection, asset: str) -> list[Effect]:
    return [_decoded(tuple(row)) for row in connection.execute(_BY_ASSET, {"asset": asset}).all()]


def steps_of(ledger: Ledger, effect: Effect) -> list[EffectStep]:
    steps = effect_steps.c
    query = select(steps.state, steps.note, steps.at).where(steps.effect_id == effect.id).order_by(steps.id)
    with ledger.reading() as connection:
        return [EffectStep(State(state), note, at) for state, note, at in connection.execute(query)]


def _add_step(connection: Connection, effect: Effect) -> None:
    step = {"effect_id": effect.id, "state": effect.state.value, "note": effect.note, "at": effect.changed_at}
    connection.execute(effect_steps.insert(), step)


@lru_cache(maxsize=4096)
def _decoded(row: tuple[Any, ...]) -> Effect:
    """Equal rows give one object, so nobody may change an effect's values in place."""
    values = dict(zip(_FIELDS, row, strict=True))
    values |= {name: json.loads(values[name]) for name in _JSON}
    values["state"] = State(values["state"])
    return Effect(**values)


def _encoded(row: dict[str, Any]) -> dict[str, Any]:
    return {name: json.dumps(value, default=str) if name in _JSON else value for name, value in row.items()}
