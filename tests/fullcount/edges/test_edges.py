import getpass

import pytest
from support.projects import DAY, daily_feed, days

from fullcount.project.predicates import Predicate, Term

ME = getpass.getuser()
NAN = float("nan")


def with_edges(project, **edges):
    copy = {"sql": "FROM orders", "inputs": ["orders"], **edges}
    below = {"sql": "FROM copy", "inputs": ["copy"]}
    project.declare(feeds={"orders": daily_feed()}, datasets={"copy": copy, "below": below})


@pytest.mark.parametrize(
    ("text", "value", "outcome"),
    [
        ("sum(t.x) == 0", 0, True),
        ("sum(t.x) > 0", 0, False),
        ("sum(t.x) != 0", None, None),
        ("sum(t.x) != 0", NAN, None),
        ("not sum(t.x) > 0", NAN, None),
        ("1 / sum(t.x) > 0", 0, None),
        ("sum(t.x) > 0 or 1 < 2", None, True),
        ("sum(t.x) > 0 and 1 > 2", None, False),
        ("-1 < sum(t.x) * 2 <= 4", 2, True),
        ("sum(t.x) != 'two'", 2, None),
    ],
)
def test_a_condition_is_true_false_or_unknown_and_zero_is_a_value(text, value, outcome):
    assert Predicate(text).evaluate({Term("t", "x", "sum"): value}) is outcome


@pytest.mark.parametrize("text", ["t.rows", "open('x') == 1", "t.__class__ == 1", "[x for x in t] == 1", "2 ** 99 > 1"])
def test_anything_but_a_comparison_of_evidence_is_refused(text):
    with pytest.raises(ValueError, match=r"not a|not allowed"):
        Predicate(text)


def test_each_outcome_of_a_branch_takes_its_path_and_is_stored_and_counted(project):
    with_edges(project, when={"if": "max(orders.n) > 0", "else": "skip", "unknown": "fail"})
    true, false, unknown = days(3)
    for day, value in ((true, "5"), (false, "0"), (unknown, "")):
        project.deliver(day, f"id,n\na,{value}\n")

    project.build()

    assert project.states("copy") == {true: "published", unknown: "failed"}
    assert project.served("below") == {true: 1}
    assert project.attempts("copy")[1].evidence["branch"] == {
        "predicate": "max(orders.n) > 0",
        "inputs": {"max(orders.n)": 0},
        "outcome": "false",
        "path": "skip",
    }
    assert "1 true, 1 false, 1 unknown" in project.call("status").out


def test_a_branch_that_turns_false_withdraws_what_it_had_built(project):
    with_edges(project, when="max(orders.n) > 0")
    project.deliver(DAY, "id,n\na,5\n")
    project.build()
    project.deliver(DAY, "id,n\na,0\n")

    project.build()

    assert (project.served("copy"), project.served("below")) == ({}, {})


def test_a_marker_file_and_a_signal_are_each_awaited_in_turn(project):
    with_edges(project, wait_for=[{"file": "ready_{date:%d}", "timeout": "1d"}, {"signal": "closed", "timeout": "1d"}])
    project.deliver(DAY, 1)

    assert project.call("run").status == 0
    assert "ready_05" in project.reasons("copy", DAY)
    project.write("ready_05", "")
    project.build()
    assert f"fullcount signal closed copy {DAY}" in project.reasons("copy", DAY)
    assert project.call("signal", "closed", "copy", DAY).status == 0
    project.build()
    assert project.served("below") == {DAY: 1}


def test_an_approval_is_bound_to_the_content_that_was_waiting(project):
    with_edges(project, wait_for={"approval": [ME], "timeout": "1d"})
    project.deliver(DAY, 1)
    project.build()
    assert project.call("approve", "copy", DAY).status == 0
    project.build()
    project.deliver(DAY, 2)

    project.build()
    assert project.served("copy") == {DAY: 1}
    assert project.call("reject", "copy", DAY, "--reason", "too many").status == 0
    project.build()
    assert (project.served("copy"), project.reasons("copy", DAY)) == ({DAY: 1}, f"Rejected by {ME}: too many")


@pytest.mark.parametrize(("expiry", "state"), [("wait", "missing"), ("skip", "missing"), ("fail", "failed")])
def test_a_wait_that_times_out_escalates_and_never_approves_itself(project, expiry, state):
    with_edges(project, wait_for={"approval": ["controller"], "timeout": "1d", "escalate_to": [ME]})
    project.deliver(DAY, 1)
    project.build()
    assert project.call("approve", "copy", DAY).status == 2

    with_edges(
        project, wait_for={"approval": ["controller"], "timeout": "0s", "escalate_to": [ME], "on_timeout": expiry}
    )
    project.build()
    assert project.standing("copy", DAY)["state"] == state
    assert f"was escalated to {ME}" in project.reasons("copy", DAY)

    assert project.call("approve", "copy", DAY).status == 0
    project.build()
    assert project.served("below") == {DAY: 1}
