"""The job that takes decisions in the UI."""

import pytest
from support.dagster_ui import form_in
from support.projects import daily_feed, days
from typer.main import get_command

from fullcount.ledger.decisions import decisions_on
from fullcount.monitoring.ui_links import COMMANDS, DRIFT_RESTORE, form_of
from fullcount.site import open_site
from fullcount_cli.main import make_app
from fullcount_cli.output import DECIDE

FIRST, LAST = days(2)


@pytest.fixture
def decide(project, team):
    project.declare(feeds={"orders": daily_feed(end=LAST)}, arrivals={"settle": "0s"})
    job = team.definitions().resolve_job_def("scratch_decide")

    def decide(**fields):
        """Return why it was refused, or nothing."""
        result = job.execute_in_process({"author": "lead", "reason": "--help", **fields}, raise_on_error=False)
        return "".join(event.step_failure_data.error.message for event in result.get_step_failure_events())

    return decide


def test_a_held_day_is_skipped_through_its_link_and_is_red_no_more(project, team, decide):
    project.deliver(FIRST, 2)
    project.deliver(LAST, "id,n\n[x](http://example.org),<b>\n")
    team.follow("arrivals")
    shown = team.headline("orders", "all-clear")
    assert (shown.passed, shown.description.startswith("`` ")) == (False, True), "a file's text must stay text"

    assert decide(**form_in(shown.description, "skip") | {"author": "lead", "reason": "--it is shut"}) == ""
    team.follow("record")

    assert team.colours("orders", [FIRST, LAST]) == ["MATERIALIZED", "MATERIALIZED"]
    assert team.headline("orders", "all-clear").passed
    with open_site(project.root) as site:
        (made,) = decisions_on(site.ledger, "orders")
    assert (made.kind, made.partition, made.author, made.reason) == ("skip", LAST, "lead", "--it is shut")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"decision": "acept"}, "Did you mean `accept`?"),
        ({"decision": "accept", "asset": "orders", "reason": " "}, "Give your name and a reason"),
        ({"decision": "accept"}, "give `asset`"),
        ({"decision": "skip", "asset": "orders", "once": True}, "`once` does not go with skip"),
        ({"decision": "retract", "asset": "orders", "partition": "--all"}, "is not a partition key"),
    ],
)
def test_a_wrong_form_is_refused_in_plain_words(decide, fields, message):
    assert message in decide(**fields)


def test_every_command_that_decides_with_a_reason_has_a_form_with_all_its_options():
    app = get_command(make_app())
    deciding = {(name,): command for name, command in app.commands.items() if command.rich_help_panel == DECIDE}
    for group in ("drift", "effects"):
        deciding |= {(group, name): command for name, command in app.commands[group].commands.items()}
    options = {
        words: {parameter.opts[0] for parameter in command.params if parameter.opts[0].startswith("--")}
        for words, command in deciding.items()
    }

    assert {words: names - {"--reason"} for words, names in options.items() if "--reason" in names} == {
        form.words: {*form.options, *form.flags} for form in (*COMMANDS.values(), DRIFT_RESTORE)
    }


def test_a_command_line_becomes_its_form():
    waive = "fullcount waive trip_time close --for 1d --reason 'good enough'"

    assert form_of(waive) == {
        "decision": "waive",
        "asset": "trip_time",
        "gate": "close",
        "duration": "1d",
        "any_candidate": False,
    }
    assert form_of("fullcount run") is None


def test_an_alert_links_to_the_page_on_which_its_decision_is_taken(project, receiver):
    settings = {"alerts": [receiver.url], "watchdog": {"dagster_url": "http://127.0.0.1:3000"}}
    project.declare(feeds={"orders": daily_feed(end=FIRST)}, **settings)
    project.deliver(FIRST, "id,n\na,many\n")
    project.build()
    project.call("reconcile")

    (message,) = receiver.messages()
    assert "http://127.0.0.1:3000/assets/orders?view=checks&checkDetail=all-clear" in message["message"]
