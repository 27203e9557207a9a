"""Messages are effects: on record before they are sent, and sent again until a channel has taken them."""

import time
from collections.abc import Collection
from functools import partial

from sqlalchemy import Connection

from fullcount.effects.journal import add_intent, effects_where
from fullcount.effects.model import UNSETTLED, Driver, Effect, Intent, State, Values
from fullcount.effects.protocol import carry_out, is_busy
from fullcount.ledger.database import Ledger
from fullcount.ledger.tables import effects
from fullcount.monitoring.alerts.channels import name_of, seconds_to_send, send
from fullcount.project.effect import Delivery
from fullcount.project.graph import Project
from fullcount.project.monitoring import Channel
from fullcount.wording import counted

MESSAGE = "message"
_LONGEST_PAUSE = 120


def post(connection: Connection, channel: str, message: Values) -> None:
    add_intent(connection, Intent(kind=MESSAGE, target=channel, change=message))


def deliver(project: Project, ledger: Ledger, unusable: Collection[str]) -> None:
    """Each channel gets its messages in order, so that a recovery never overtakes its alert."""
    for channel, waiting in _waiting(project, ledger).items():
        if channel.id in unusable:  # a process that has its variable may come by
            continue
        for effect in waiting:
            # The pause between tries grows with the outage.
            pause = min((effect.called_at - effect.intended_at) / 10, _LONGEST_PAUSE)
            if time.time() < effect.called_at + pause:
                break
            seconds = 2 * seconds_to_send(project, channel, effect.change)
            driver = Driver(partial(_send, project, channel), delivery=Delivery.AT_LEAST_ONCE, call_seconds=seconds)
            if carry_out(ledger, effect, driver).state is not State.APPLIED:
                break


def undelivered(project: Project, ledger: Ledger) -> list[str]:
    """Return a sentence for each channel that has failed to take a message."""
    return [
        f"Alert {name_of(project, channel)} has yet to take {counted(len(waiting), 'message')}, which will be sent "
        "again. Try it with `fullcount alerts test`."
        for channel, waiting in _waiting(project, ledger).items()
        if waiting[0].calls > (1 if is_busy(waiting[0]) else 0)
    ]


def _waiting(project: Project, ledger: Ledger) -> dict[Channel, list[Effect]]:
    channels = {channel.id: channel for channel in project.settings.alerts}
    found: dict[Channel, list[Effect]] = {}
    conditions = (effects.c.kind == MESSAGE, effects.c.state.in_(UNSETTLED), effects.c.target.in_(channels))
    for effect in effects_where(ledger, *conditions):
        found.setdefault(channels[effect.target], []).append(effect)
    return found


def _send(project: Project, channel: Channel, effect: Effect) -> None:
    send(project, channel, effect.change)
