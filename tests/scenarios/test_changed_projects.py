"""What is served after the project file, or the standing of an input, has changed."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from support.projects import DAY, daily_feed, days

from fullcount.partitions.timeline import Timeline
from fullcount.site import open_site
from orchestration_assets.engine.forecast import survey
from orchestration_assets.engine.planner import Planner
from orchestration_assets.engine.steps import Action, Request
from orchestration_assets.runtime.selection import run_request
from sensors.arrivals import _shares
from sensors.launcher import Launcher

WEEK = days(7)
COUNT = "SELECT count(*) AS n FROM orders"


def declare(project, feed=None, **datasets):
    project.declare(feeds={"orders": daily_feed(**feed or {})}, datasets=datasets)


def due_for_the_sensor(project):
    with open_site(project.root) as site:
        return list(survey(site, Timeline(site), Request(tuple(site.project.assets), eager=False)).due)


@pytest.fixture
def week(project):
    for day in WEEK:
        project.deliver(day, 1)
    return project


@pytest.mark.parametrize(
    ("change", "served"),
    [
        ({"every": "week"}, [(WEEK[0], 7)]),
        ({"inputs": [{"asset": "orders", "window": 6}]}, [(WEEK[5], 6), (WEEK[6], 6)]),
        ({"inputs": [{"asset": "orders", "window": "all"}]}, [("", 7)]),
    ],
)
def test_partitions_that_a_dataset_no_longer_has_are_withdrawn_until_it_has_them_again(week, change, served):
    daily, below = {"sql": COUNT, "inputs": ["orders"]}, {"sql": "FROM counts", "inputs": ["counts"]}
    for counts, expected in ((daily, None), (daily | change, served), (daily, None)):
        declare(week, counts=counts, below=below)

        week.build()

        assert week.query("SELECT _partition, n FROM below ORDER BY 1") == (expected or [(day, 1) for day in WEEK])
        assert week.served("counts") == week.served("below")
        assert due_for_the_sensor(week) == []


def test_a_narrower_start_and_end_withdraw_the_days_outside_and_can_be_undone_without_the_files(week):
    declare(week)
    week.build()
    for file in week.root.glob("inbox/*"):
        file.unlink()

    declare(week, {"start": WEEK[1], "end": WEEK[2]})
    week.build()
    assert sorted(week.served("orders")) == WEEK[1:3]
    assert "no longer a partition" in week.reasons("orders", WEEK[0])

    declare(week)
    week.build()
    assert sorted(week.served("orders")) == WEEK


def test_a_feed_that_changes_its_cadence_serves_each_row_once(week):
    whole = {"files": "inbox/orders_*.csv", "every": None}
    for feed, served in ((whole, {"": 7}), ({}, dict.fromkeys(WEEK, 1)), ({"every": "month"}, {"2025-03-01": 7})):
        declare(week, feed | {"fresh_by": {"delay": "1h"}} if feed.get("every") else feed)

        week.call("run")

        assert week.served("orders") == served
        assert "Traceback" not in week.call("status").text


def test_a_day_whose_file_is_gone_is_not_taken_for_the_week_that_has_its_key(project):
    declare(project)
    file = project.deliver(DAY, 1)
    project.build()
    file.unlink()
    declare(project, {"every": "week"})

    called = project.call("run")

    assert (called.status, project.served("orders")) == (2, {DAY: 1})
    assert f"`fullcount retract orders {DAY} --reason TEXT`" in called.err
    assert project.call("retract", "orders", DAY, "--reason", "start afresh").status == 0
    project.build()
    assert (project.served("orders"), due_for_the_sensor(project)) == ({}, [])


def test_a_slow_run_leaves_alone_a_partition_that_is_newer_than_its_look_at_the_inbox(project):
    declare(project)
    project.deliver(WEEK[1], 1)
    with open_site(project.root) as site:
        early = Timeline(site)
        early.span("orders")
        project.deliver(WEEK[0], 1)
        project.build()

        planner = Planner(early, Request(("orders",)), site.project.assets["orders"])

        assert {step.action for step in planner.plan(planner.requested())} == {Action.KEEP, Action.WAIT}


def test_a_summary_is_withdrawn_when_a_branch_rules_out_all_that_it_was_built_from(project):
    copy = {"sql": "FROM orders", "inputs": ["orders"], "when": "max(orders.n) > 0"}
    declare(project, copy=copy, summary={"sql": "FROM copy", "inputs": [{"asset": "copy", "window": "all"}]})
    project.deliver(DAY, "id,n\na,5\n")
    project.build()
    project.deliver(DAY, "id,n\na,0\n")

    project.build()

    assert project.served("summary") == {}
    project.build()
    assert due_for_the_sensor(project) == []


def test_deleting_the_file_of_a_partition_that_a_branch_ruled_out_does_not_publish_it(project):
    switch = {"files": "switch.csv", "columns": {"n": "integer"}}
    project.declare(feeds={"switch": switch, "orders": daily_feed(when="max(switch.n) > 0")})
    file = project.deliver(DAY, 1)
    for position in (1, 0):
        project.write("switch.csv", f"n\n{position}\n")
        project.build(last=DAY)
    file.unlink()

    project.build(last=DAY)
    assert project.served("orders") == {}

    project.write("switch.csv", "n\n2\n")
    project.build(last=DAY)
    assert project.served("orders") == {DAY: 1}


def test_a_branch_looks_again_when_rows_in_changes_and_the_rows_do_not(project):
    first = {"sql": "SELECT min(n) AS n FROM orders", "inputs": ["orders"]}
    declare(project, first=first, out={"sql": "FROM first", "inputs": ["first"], "when": "first.rows_in > 1"})
    for rows in (1, 2):
        project.deliver(DAY, rows)
        project.build()

    assert project.served("out") == {DAY: 1}


def test_infinite_evidence_does_not_keep_the_sensor_asking(project):
    ratio = {"sql": "SELECT 'inf'::DOUBLE AS r FROM orders", "inputs": ["orders"]}
    edges = {"when": "max(ratio.r) > 1", "wait_for": {"signal": "go"}}
    declare(project, ratio=ratio, out={"sql": "FROM ratio", "inputs": ["ratio"], **edges})
    project.deliver(DAY, 1)

    project.build()

    assert due_for_the_sensor(project) == []


def test_damaged_evidence_is_named(project):
    declare(project, out={"sql": "SELECT 1", "when": "max(orders.n) > 0"})
    project.deliver(DAY, 2)
    project.build("orders")
    (project.root / ".fullcount/store" / project.attempts("orders")[0].result.artifact.name).unlink()

    assert project.build("out") == {"out": {"failed": 1}}
    assert "Run orders first" in project.reasons("out")


def test_the_sensor_does_not_bring_back_an_old_reading_of_the_clock(project):
    declare(project, out={"sql": "SELECT now() AS t FROM orders", "inputs": ["orders"], "uses": ["clock"]})
    for n in (1, 2):
        project.deliver(DAY, f"id,n\na,{n}\n")
        project.build()
    project.deliver(DAY, "id,n\na,1\n")
    project.build("orders")

    with open_site(project.root) as site:
        planner = Planner(Timeline(site), Request(("out",), eager=False), site.project.assets["out"])

        assert [step.action for step in planner.plan([DAY])] == [Action.COMPUTE]


@pytest.mark.parametrize(("edges", "shares"), [({}, 4), ({"when": "switch.rows > 0"}, 0)])
def test_files_that_wait_for_evidence_are_not_shared_out_among_workers(week, edges, shares):
    week.declare(feeds={"switch": {"files": "switch.csv", "columns": {"n": "integer"}}, "orders": daily_feed(**edges)})
    with open_site(week.root) as site:
        settings = site.project.settings.but(shared=SimpleNamespace(broker="set", partitions_per_run=2))
        spread = replace(site.project, settings=settings)
        due = survey(site, Timeline(site), Request(("switch", "orders"))).due

    launcher = Launcher(spread, "", "", {}, run_request)
    assert len(_shares(spread, launcher, {"orders": []} | due)) == shares
