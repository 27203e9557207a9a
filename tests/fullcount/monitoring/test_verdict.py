import os
import shutil
from dataclasses import replace

import pytest
from support.projects import daily_feed, days
from support.watching import ago, overdue, watch

REPORT = {"inputs": ["orders"], "queries": {"q": "SELECT count(*) AS n FROM orders"}}


def open_feed(name="orders", **settings):
    """It has the deadline that a feed gets by default."""
    return {key: value for key, value in daily_feed(name, history=False).items() if key != "fresh_by"} | settings


def load(project, keys, **sections):
    for key in keys:
        project.deliver(key, 3)
    project.declare(**{"feeds": {"orders": open_feed()}} | sections)
    project.build()


def titles(verdict):
    return [condition.title for condition in verdict.conditions]


@pytest.mark.parametrize(
    ("came", "in_time", "first_missed"),
    [
        (days(14), "2025-03-18 23:00", "2025-03-17"),
        ([day for at, day in enumerate(days(19)) if at % 7 < 5], "2025-03-25 23:00", "2025-03-24"),  # no weekends
        (days(5), "2025-03-11 23:00", "2025-03-10"),  # none has come round yet
        ([day for at, day in enumerate(days(21)) if at not in (3, 9)], "2025-03-26 23:00", "2025-03-25"),  # pauses
    ],
)
def test_a_feed_that_stops_is_missed_by_its_own_habit(project, came, in_time, first_missed):
    load(project, came)

    assert overdue(project, "orders", in_time) == []
    assert overdue(project, "orders", "2025-04-01")[0] == first_missed


@pytest.mark.parametrize("settings", [{"fresh_by": False}, {"end": "2025-03-04"}])
def test_the_default_deadline_is_not_for_a_feed_that_is_closed_or_says_so(project, settings):
    load(project, days(2), feeds={"orders": open_feed(**settings)})

    verdict = watch(project)

    assert (verdict.trust(), verdict.unwatched()) == ("checked", ["orders"] if "fresh_by" in settings else [])


def test_a_fresh_feed_does_not_vouch_for_one_that_has_never_come(project):
    load(project, [ago(2), ago(1)], feeds={"orders": open_feed(), "refunds": open_feed("refunds")})

    verdict = watch(project)

    assert (verdict.trust(), verdict.unwatched(), verdict.trust("orders")) == ("checked", ["refunds"], "trusted")


def test_a_stuck_watchdog_vouches_for_nothing(project):
    load(project, [ago(1)])
    verdict = watch(project)

    stuck = replace(verdict, made_at=verdict.made_at - 3600)

    assert (verdict.is_well, stuck.is_well, set(stuck.aspects.values())) == (True, False, {"unknown"})


def test_renamed_files_and_a_vanished_inbox_are_named(project):
    load(project, [ago(9), ago(8)])
    os.utime(project.write("inbox/Orders 7.csv", "id,n\n"), (2e9, 2e9))
    assert "'Orders 7.csv'" in project.call("run").text
    assert "orders: New in its folder" in project.call("status").text
    assert "'Orders 7.csv'" in " ".join(watch(project).conditions[0].lines)

    shutil.rmtree(project.root / "inbox")

    assert "inbox does not exist" in " ".join(watch(project).conditions[0].lines)


def test_a_report_is_in_doubt_until_a_correction_has_reached_it(project):
    load(project, [ago(2), ago(1)], reports={"r": REPORT})
    assert watch(project).trust() == "trusted"

    project.deliver(ago(2), 4)
    project.build("orders")

    verdict = watch(project)
    assert (titles(verdict), verdict.as_json()["assets"]) == (
        ["r is out of date"],
        {"orders": "trusted", "r": "failing"},
    )
    project.build()
    assert watch(project).as_json()["ok"]


def test_a_report_on_a_branch_that_was_never_taken_raises_no_doubt(project):
    rare = {"sql": "FROM orders", "inputs": ["orders"], "when": "max(orders.n) > 100"}
    load(
        project,
        [ago(4), ago(3), ago(2), ago(1)],
        datasets={"rare": rare},
        reports={"r": {"inputs": ["rare"], "queries": {"q": "FROM rare"}}},
    )

    verdict = watch(project)

    assert (titles(verdict), verdict.trust(), verdict.trust("r")) == ([], "trusted", "empty")


def test_a_refused_redelivery_of_an_old_day_needs_attention_and_after_an_acceptance_a_run(project):
    load(project, [ago(n) for n in range(1, 10)], feeds={"orders": open_feed(history=True)}, reports={"r": REPORT})
    project.deliver(ago(9), 1)
    project.build()
    assert (watch(project).trust(), watch(project).is_well) == ("attention", False)

    project.call("accept", "orders", ago(9), "--reason", "two were tests")

    assert "now needs a run" in watch(project).conditions[0].action


CHAIN = {
    "datasets": {
        "daily": {"sql": "SELECT count(*) AS n FROM orders", "inputs": ["orders"]},
        "twice": {"sql": "SELECT 2 * n AS n FROM daily", "inputs": ["daily"]},
    },
    "reports": {"r": {"inputs": ["twice"], "queries": {"q": "SELECT sum(n) AS n FROM twice"}}},
}


@pytest.mark.parametrize("is_corrected", [True, False])
def test_what_is_built_on_a_retracted_day_is_in_doubt_from_its_return_until_the_next_full_run(project, is_corrected):
    load(project, [ago(3), ago(2), ago(1)], **CHAIN)
    project.call("retract", "orders", ago(2), "--reason", "wrong prices")
    project.build()
    assert (watch(project).trust("r"), project.call("status").status) == ("trusted", 0)

    if is_corrected:
        project.deliver(ago(2), 4)
    else:
        project.call("restore", "orders", ago(2), "--reason", "they were right")
    project.build("orders")

    assert [watch(project).trust(name) for name in ("orders", "daily", "r")] == ["trusted", "failing", "failing"]
    assert project.query("SELECT asset FROM _behind ORDER BY 1") == [("daily",), ("r",), ("twice",)]
    assert project.call("status").status == 1
    project.build()
    assert (titles(watch(project)), project.query("FROM _behind")) == ([], [])


def test_after_a_retraction_a_report_and_an_export_are_in_doubt_until_a_run_has_dealt_with_it(project):
    load(project, [ago(2), ago(1)], **CHAIN, exports={"out": {"input": "daily", "to": "out", "format": "csv"}})

    said = project.call("retract", "orders", ago(2), "--reason", "test data").text

    assert "The target of out keeps these rows until the next run." in said
    assert sorted(titles(watch(project))) == ["out is out of date", "r is out of date"]
    project.build()
    assert (titles(watch(project)), len(list((project.root / "out").glob("*.csv")))) == ([], 1)
