"""Carry out an effect that is on record. Any number of processes may do so at once, and any may be killed."""

import os
import socket
import time

from sqlalchemy import ColumnElement, Connection, select

from fullcount.effects.journal import reread, update_effect
from fullcount.effects.model import UNSETTLED, Driver, Effect, NotApplied, State, Values
from fullcount.errors import FullcountError
from fullcount.ledger.database import Ledger
from fullcount.ledger.tables import effects
from fullcount.project.effect import Delivery


def carry_out(ledger: Ledger, effect: Effect, driver: Driver) -> Effect:
    """Make at most one call, and only if it is safe. The driver's errors end up in the effect's state and note."""
    effect = settle(ledger, effect, driver)
    effect, is_ours = _claim(ledger, effect, driver)
    if not is_ours:
        return effect
    try:
        result = driver.apply(effect)
    except NotApplied as error:
        return _record_reply(ledger, effect, State.NOT_APPLIED, {}, str(error))
    except Exception as error:
        return settle(ledger, _record_silence(ledger, effect, driver, _described(error)), driver)
    return _record_reply(ledger, effect, State.APPLIED, result or {}, "")


def settle(ledger: Ledger, effect: Effect, driver: Driver) -> Effect:
    """Look at the outside system to settle an unknown outcome. It changes nothing there."""
    with ledger.reading() as connection:
        effect = reread(connection, effect)
    # A call that was given up for lost may have landed since.
    if not driver.observe or not (
        effect.state is State.UNKNOWN or (effect.state is State.NOT_APPLIED and effect.strays)
    ):
        return effect
    was_busy = is_busy(effect)  # asked before the look, or the call could land between the two
    try:
        found = driver.observe(effect)
    except Exception:
        return effect
    with ledger.writing() as connection:
        now = reread(connection, effect)
        if (now.state, now.calls) != (effect.state, effect.calls):
            return now
        if found is not None:
            # A caller that is still there accounts for its own call.
            strays = now.strays if now.caller and was_busy else _strays_after_one_ended(connection, now)
            note = "The change was found in the outside system."
            return update_effect(connection, now, state=State.APPLIED, result=found, note=note, strays=strays)
        if was_busy:
            return now
        return update_effect(connection, now, state=State.NOT_APPLIED, note=now.note or "Its caller stopped.")


def conclude(ledger: Ledger, effect: Effect, state: State, note: str) -> Effect:
    """Set an effect's state on someone's word: to give it up, or to settle one that cannot be observed."""
    with ledger.writing() as connection:
        now = reread(connection, effect)
        return update_effect(connection, now, state=state, note=note) if now.state is effect.state else now


def is_busy(effect: Effect) -> bool:
    """Say whether a call may be on its way right now."""
    if effect.busy_until <= time.time():
        return False
    host, _, process = effect.caller.rpartition(" ")
    try:
        if host == socket.gethostname():
            os.kill(int(process), 0)
    except ProcessLookupError:
        return False
    except PermissionError:  # it is there, and another user's
        pass
    return True


def _claim(ledger: Ledger, effect: Effect, driver: Driver) -> tuple[Effect, bool]:
    if effect.state not in UNSETTLED:
        return effect, False
    with ledger.writing() as connection:
        now = reread(connection, effect)
        if now.state not in UNSETTLED or now.calls != effect.calls:
            return now, False
        if now.state is State.UNKNOWN and (driver.observe or driver.delivery is Delivery.AT_MOST_ONCE or is_busy(now)):
            return now, False
        if _has_newer(connection, now):
            note = "A newer intent for the same target is on record."
            return update_effect(connection, now, state=State.REFUSED, note=note), False
        claimed = update_effect(
            connection,
            now,
            state=State.UNKNOWN,
            note="",
            calls=now.calls + 1,
            strays=now.strays + 1,
            caller=f"{socket.gethostname()} {os.getpid()}",
            called_at=time.time(),
            busy_until=time.time() + driver.call_seconds + driver.landing_seconds,
        )
        return claimed, True


def _record_reply(ledger: Ledger, claimed: Effect, state: State, result: Values, note: str) -> Effect:
    with ledger.writing() as connection:
        now = reread(connection, claimed)
        if state is State.APPLIED:
            strays = _strays_after_one_ended(connection, now)
            ending = {"state": state, "result": result, "note": note} if now.state is not State.APPLIED else {}
        else:
            strays = max(now.strays - 1, 0)
            is_open = (now.state, now.calls) == (State.UNKNOWN, claimed.calls)
            ending = {"state": state, "note": note} if is_open else {}
        freed = {"caller": "", "busy_until": 0.0} if now.calls == claimed.calls else {}
        return update_effect(connection, now, strays=strays, **ending, **freed)


def _record_silence(ledger: Ledger, claimed: Effect, driver: Driver, note: str) -> Effect:
    with ledger.writing() as connection:
        now = reread(connection, claimed)
        if now.calls != claimed.calls:
            return now
        if now.state is State.APPLIED:  # someone else saw it land
            return update_effect(connection, now, caller="", strays=_strays_after_one_ended(connection, now))
        return update_effect(connection, now, note=note, caller="", busy_until=time.time() + driver.landing_seconds)


def _strays_after_one_ended(connection: Connection, effect: Effect) -> int:
    """A call that overlapped with a newer intent's may have landed after it, so it stays a stray."""
    has_begun = effects.c.state != State.INTENDED
    return effect.strays if _has_newer(connection, effect, has_begun) else max(effect.strays - 1, 0)


def _has_newer(connection: Connection, effect: Effect, *conditions: ColumnElement[bool]) -> bool:
    if not effect.is_ordered:
        return False
    newer = select(effects.c.id).where(effects.c.target == effect.target, effects.c.id > effect.id, *conditions)
    return connection.scalar(newer.limit(1)) is not None


def _described(error: Exception) -> str:
    return str(error) if isinstance(error, FullcountError) else f"{type(error).__name__}: {error}"
