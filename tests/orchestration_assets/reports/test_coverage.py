import re

import pytest
from support.projects import daily_feed, days

BAD = "id,n\na,many\n"
COPY = {"sql": "SELECT id, n FROM orders", "inputs": ["orders"]}


def everything_of(name):
    return {
        "sql": f"SELECT count(*) AS n FROM {name}",
        "inputs": [{"asset": name, "window": "all", "allow_gaps": True}],
    }


def build(project, contents, feed=None, **datasets):
    """The report reads the last dataset. A content of None is a day that does not come."""
    last = list(datasets)[-1]
    report = {"inputs": [last], "queries": {"q": f"FROM {last}"}}
    project.declare(feeds={"orders": daily_feed(**feed or {})}, datasets=datasets, reports={"page": report})
    for day, content in zip(days(len(contents)), contents, strict=True):
        if content:
            project.deliver(day, content)
    project.build()
    return text_of(project)


def text_of(project, name="page"):
    return re.sub(r"<[^>]+>", "", (project.root / f"published/{name}.html").read_text())


def test_a_report_on_a_summary_names_the_feeds_days_and_why_each_is_left_out(project):
    build(project, [5, BAD, None, 5, 5, BAD], copy=COPY, summary=everything_of("copy"))
    assert project.call("retract", "orders", "2025-03-06", "--reason", "wrong").status == 0
    project.build()
    assert (
        "Covers orders from 2025-03-03 to 2025-03-07. Left out: orders 2025-03-04, 2025-03-08 (held); "
        "orders 2025-03-05 (missing); orders 2025-03-06 (retracted)."
    ) in text_of(project)


def test_the_reason_follows_the_ledger_though_the_figures_stay_the_same(project):
    assert "orders 2025-03-04 (missing)" in build(project, [5, None, 5], summary=everything_of("orders"))
    assert project.call("skip", "orders", "2025-03-04", "--reason", "closed").status == 0
    assert "Left out: orders 2025-03-04 (skipped)." in text_of(project)


def test_a_week_that_one_held_day_keeps_out_is_named_with_that_day(project):
    weekly = {"sql": "SELECT count(*) AS n FROM orders", "inputs": ["orders"], "every": "week"}
    page = build(project, [5] * 8 + [BAD] + [5] * 12, weekly=weekly, summary=everything_of("weekly"))
    assert "to 2025-03-23. Left out: orders 2025-03-11 (held); weekly 2025-03-10 (not built)." in page


def test_days_that_a_branch_passed_over_are_not_lost_data(project):
    busy = COPY | {"when": "orders.rows > 5"}
    page = build(project, [6, 5, 5, 6], busy=busy, again={"sql": "SELECT id FROM busy", "inputs": ["busy"]})
    assert "Covers orders from 2025-03-03 to 2025-03-06." in page
    assert "Left out: none. busy was skipped by its condition for 2 days." in page


def test_days_off_are_not_missing(project):
    feed = {"fresh_by": {"delay": "7h", "days_off": ["weekends"]}, "end": "2025-03-10"}
    assert "Left out: none." in build(project, [5] * 5 + [None, None, 5], feed, summary=everything_of("orders"))


def test_nor_are_the_weekends_of_a_feed_that_never_comes_on_one(project):
    week = [5] * 5 + [None, None]
    page = build(project, [*week, None, *week[1:], 5], summary=everything_of("orders"))
    assert "Left out: orders 2025-03-10 (missing)." in page


@pytest.mark.parametrize("day", ["2025-03-04", "2025-03-05"], ids=["corrected", "new"])
def test_a_report_that_is_behind_its_inputs_has_a_banner_and_claims_only_what_it_has(project, day):
    assert "out of date" not in build(project, [5, 5], copy=COPY, summary=everything_of("copy"))
    project.deliver(day, 6)
    project.build("orders", "copy")
    assert f"This report is out of date. It was built before the last change to copy {day}." in text_of(project)
    assert "Covers orders from 2025-03-03 to 2025-03-04." in text_of(project)
    project.build()
    assert "out of date" not in text_of(project)
