import pytest

from fullcount.effects.journal import effects_where, intend, steps_of
from fullcount.effects.model import Driver, Intent, NotApplied, State
from fullcount.effects.protocol import carry_out, settle
from fullcount.ledger.database import Ledger
from fullcount.project.effect import Delivery


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger.at(tmp_path / "ledger.db")
    yield ledger
    ledger.close()


class Desk:
    """An outside system that loses the requests or replies that it is told to."""

    def __init__(self, *faults):
        self.tickets, self.faults, self.is_down = [], list(faults), False

    def apply(self, effect):
        fault = self.faults.pop(0) if self.faults else None
        if fault == "refusal":
            raise NotApplied("The desk is closed.")
        if fault != "request":
            self.tickets.append(effect.identity)
        if fault:
            raise TimeoutError("no reply from https://robot:hunter2@desk.test/new?token=hunter2")
        return {"number": len(self.tickets)}

    def observe(self, effect):
        if self.is_down:
            raise ConnectionError
        return {"number": self.tickets.index(effect.identity) + 1} if effect.identity in self.tickets else None


def ticket(ledger, text="hello", **fields):
    return intend(ledger, Intent(kind="ticket", target="desk", change={"text": text}, **fields))


def test_the_same_intent_is_one_effect_and_keeps_the_state_that_it_first_expected(ledger):
    first = ticket(ledger, expected={"open": 0})
    assert ticket(ledger, expected={"open": 1}) == first
    assert effects_where(ledger) == [first]


def test_a_lost_reply_is_settled_by_looking_and_not_by_calling_again(ledger):
    desk = Desk("reply")
    for _ in range(2):
        effect = carry_out(ledger, ticket(ledger), Driver(desk.apply, desk.observe))
    assert (effect.state, effect.result, len(desk.tickets)) == (State.APPLIED, {"number": 1}, 1)
    assert [step.state for step in steps_of(ledger, effect)] == ["intended", "unknown", "unknown", "applied"]
    assert "hunter2" not in repr(steps_of(ledger, effect))


def test_nothing_is_sent_again_while_the_outside_system_cannot_be_asked(ledger):
    desk = Desk("request")
    desk.is_down, driver = True, Driver(desk.apply, desk.observe)
    assert [carry_out(ledger, ticket(ledger), driver).state for _ in range(2)] == [State.UNKNOWN] * 2
    desk.is_down = False
    assert settle(ledger, ticket(ledger), driver).state is State.NOT_APPLIED
    assert carry_out(ledger, ticket(ledger), driver).calls == 2
    assert len(desk.tickets) == 1


def test_a_request_that_lands_after_it_was_given_up_is_found_before_the_next_call(ledger):
    desk = Desk("request")
    effect = carry_out(ledger, ticket(ledger), Driver(desk.apply, desk.observe))
    desk.apply(effect)
    assert carry_out(ledger, effect, Driver(desk.apply, desk.observe)).state is State.APPLIED
    assert len(desk.tickets) == 1


@pytest.mark.parametrize(
    ("delivery", "fault", "state", "tickets"),
    [
        (Delivery.AT_LEAST_ONCE, "reply", State.APPLIED, 2),
        (Delivery.AT_MOST_ONCE, "reply", State.UNKNOWN, 1),
        (Delivery.AT_MOST_ONCE, "refusal", State.APPLIED, 1),
    ],
)
def test_an_effect_that_cannot_be_observed_keeps_its_declared_promise(ledger, delivery, fault, state, tickets):
    desk = Desk(fault)
    for _ in range(3):
        effect = carry_out(ledger, ticket(ledger), Driver(desk.apply, delivery=delivery))
    assert (effect.state, len(desk.tickets)) == (state, tickets)


def test_a_second_caller_waits_while_the_first_is_still_calling(ledger):
    desk, seen = Desk(), []

    def slowly(effect):
        seen.append(carry_out(ledger, effect, Driver(desk.apply, desk.observe)).state)
        return desk.apply(effect)

    assert carry_out(ledger, ticket(ledger), Driver(slowly, desk.observe)).state is State.APPLIED
    assert (seen, len(desk.tickets)) == ([State.UNKNOWN], 1)


def test_a_delayed_older_worker_is_refused(ledger):
    desk = Desk()
    older, newer = ticket(ledger, "old", is_ordered=True), ticket(ledger, "new", is_ordered=True)
    states = [carry_out(ledger, effect, Driver(desk.apply, desk.observe)).state for effect in (newer, older)]
    assert (states, desk.tickets) == ([State.APPLIED, State.REFUSED], [newer.identity])
