import pytest
from support.projects import daily_feed, days
from support.watching import ago, awaited, overdue

COPY = {"sql": "SELECT id, n FROM orders", "inputs": ["orders"]}
NOTHING = {"sql": "SELECT id FROM orders WHERE n < 0", "inputs": ["orders"]}
COUNT = {"sql": "SELECT count(*) AS n FROM orders"}


def load(project, keys, rows=5):
    for key in keys:
        project.deliver(key, rows)
    return project.build()


def test_a_partition_is_late_from_its_deadline_and_not_before(project):
    project.declare(feeds={"orders": daily_feed(fresh_by="7h")})
    load(project, days(2))
    assert overdue(project, "orders", "2025-03-06T06:59") == []
    assert overdue(project, "orders", "2025-03-06T07:00") == ["2025-03-05"]


def test_holes_in_the_past_count_and_a_closed_archive_owes_nothing_after_its_end(project):
    project.declare(feeds={"orders": daily_feed(fresh_by="7h", end="2025-03-06")})
    load(project, ["2025-03-03", "2025-03-05", "2025-03-06"])
    assert overdue(project, "orders", "2026-01-01") == ["2025-03-04"]
    load(project, ["2025-03-04"])
    assert overdue(project, "orders", "2026-01-01") == []
    assert awaited(project, "orders") == []


@pytest.mark.parametrize(
    ("settings", "late"),
    [({}, ["2025-03-04"]), ({"start": "2025-03-02"}, days(3, "2025-03-02")), ({"end": "2025-02-01"}, ["2025-02-01"])],
)
def test_a_feed_that_has_never_arrived_is_late(project, settings, late):
    project.declare(feeds={"orders": daily_feed(fresh_by="7h", **settings)}, datasets={"copy": COPY})
    assert overdue(project, "orders", "2025-03-06T06:00") == late
    assert awaited(project, "copy", "2025-03-06T06:00")[0][0] == f"orders {late[0]}"


@pytest.mark.parametrize(
    ("day", "delay", "in_time", "late"),
    [
        ("2025-03-29", "7h", "2025-03-30T06:59+01:00", "2025-03-30T07:00+01:00"),
        ("2025-10-25", "7h", "2025-10-26T06:59+00:00", "2025-10-26T07:00+00:00"),
        ("2025-03-29", "90m", "2025-03-30T02:29+01:00", "2025-03-30T02:30+01:00"),  # 01:30 never comes
        ("2025-10-25", "90m", "2025-10-26T01:29+00:00", "2025-10-26T01:30+00:00"),  # 01:30 comes twice
    ],
)
def test_a_deadline_keeps_to_the_wall_clock_when_clocks_change(project, day, delay, in_time, late):
    project.declare(timezone="Europe/London", feeds={"orders": daily_feed(fresh_by=delay, start=day)})
    assert overdue(project, "orders", in_time) == []
    assert overdue(project, "orders", late) == [day]


@pytest.mark.parametrize(("day", "hours"), [("2025-03-30", 23), ("2025-10-26", 25)])
def test_an_hourly_feed_owes_each_hour_that_the_day_really_has(project, day, hours):
    feed = daily_feed(files="inbox/{date:%Y-%m-%d-%H}.csv", every="hour", fresh_by="10m", start=day, end=day)
    project.declare(timezone="Europe/London", feeds={"orders": feed})
    assert len(set(overdue(project, "orders", "2026-01-01"))) == hours


def test_days_off_are_not_owed_here_or_downstream(project):
    promise = {"delay": "7h", "days_off": ["weekends", "2025-03-10", "holidays"]}
    project.declare(
        feeds={"orders": daily_feed(fresh_by=promise, holidays=["2025-03-11"])},
        datasets={"copy": COPY | {"fresh_by": "8h"}},
    )
    load(project, days(5))
    assert overdue(project, "orders", "2025-03-13T12:00") == ["2025-03-12"]
    assert overdue(project, "copy", "2025-03-13T12:00") == ["2025-03-12"]
    assert "day off" in project.reasons("copy", "2025-03-08")


def test_a_monthly_deadline_on_a_day_off_moves_to_the_next_working_day(project):
    promise = {"delay": "9h", "days_off": ["sat", "Sunday"]}
    feed = daily_feed(files="inbox/{date:%Y-%m}.csv", every="month", start="2025-02", fresh_by=promise)
    project.declare(feeds={"orders": feed})
    assert awaited(project, "orders") == [("orders 2025-02-01", "03-03 09:00", "banner")]


def test_a_green_run_on_old_data_does_not_keep_the_promise(project):
    project.declare(feeds={"orders": daily_feed(fresh_by="1h")})
    assert load(project, [ago(5), ago(4)]) == {"orders": {"built": 2}}
    assert project.call("status").status == 1
    assert project.standing("orders", ago(3))["is_late"]
    assert "It was due at" in project.reasons("orders", ago(3))


@pytest.mark.parametrize(("allow_empty", "late"), [(False, ["2025-03-04"]), (True, [])])
def test_a_green_run_on_no_rows_does_not_keep_the_promise(project, allow_empty, late):
    none = NOTHING | {"min_rows": 0, "fresh_by": {"delay": "1h", "allow_empty": allow_empty}}
    project.declare(feeds={"orders": daily_feed()}, datasets={"none": none})
    assert load(project, ["2025-03-04"])["none"] == {"built": 1}
    assert overdue(project, "none", "2025-03-05T12:00") == late


def test_a_held_partition_is_late_until_a_person_accepts_it(project):
    project.declare(feeds={"orders": daily_feed()}, datasets={"none": NOTHING | {"fresh_by": "1h"}})
    load(project, ["2025-03-03"])
    assert overdue(project, "none", "2025-03-04T12:00") == ["2025-03-03"]
    project.call("accept", "none", "2025-03-03", "--reason", "closed that day")
    project.build()
    assert overdue(project, "none", "2025-03-04T12:00") == []


def test_a_skipped_partition_is_owed_no_more(project):
    project.declare(feeds={"orders": daily_feed(fresh_by="1h")})
    load(project, ["2025-03-03", "2025-03-05"])
    assert project.call("skip", "orders", "2025-03-04", "--reason", "the shop was shut").status == 0
    assert overdue(project, "orders", "2025-03-06T12:00") == []


def test_a_window_built_without_its_newest_input_does_not_keep_the_promise(project):
    rolling = COUNT | {"inputs": [{"asset": "orders", "window": 3, "allow_gaps": True}], "fresh_by": "1h"}
    project.declare(feeds={"orders": daily_feed(end="2025-03-05")}, datasets={"rolling": rolling})
    assert load(project, days(2))["rolling"] == {"built": 3}
    assert overdue(project, "rolling", "2025-03-20") == ["2025-03-05"]


def test_what_a_branch_ruled_out_is_not_owed(project):
    picky = COPY | {"when": "max(orders.n) > 100", "fresh_by": "1h"}
    project.declare(feeds={"orders": daily_feed()}, datasets={"picky": picky})
    load(project, days(2))
    assert overdue(project, "picky", "2025-03-05T12:00") == []


def test_a_table_without_dates_must_change_each_period(project):
    project.declare(feeds={"rates": {"files": "rates.csv", "columns": {"n": "integer"}, "fresh_by": "7h"}})
    assert overdue(project, "rates", ago(0)) == [""]
    project.write("rates.csv", "n\n1\n")
    project.build()
    assert overdue(project, "rates", ago(0)) == []
    assert overdue(project, "rates", ago(-3)) == [""]


def test_lateness_lasts_downstream_until_the_data_has_got_there(project):
    total = {"sql": "SELECT count(*) AS n FROM copy", "inputs": [{"asset": "copy", "window": "all"}]}
    project.declare(
        feeds={"orders": daily_feed(fresh_by="7h")},
        datasets={"copy": COPY, "total": total},
        reports={"page": {"inputs": ["total"], "queries": {"all": "SELECT n FROM total"}}},
    )
    load(project, days(2))
    assert awaited(project, "page") == [("orders 2025-03-05", "03-06 07:00", "banner")]
    project.deliver("2025-03-05", 5)
    for built in ("orders", "copy", "total"):
        project.build(built)
        assert awaited(project, "page") == [("copy 2025-03-05", "03-06 07:00", "banner")]
    project.build("page")
    assert awaited(project, "page") == [("orders 2025-03-06", "03-07 07:00", "banner")]


def test_a_report_may_promise_a_time_of_its_own(project):
    page = {"inputs": ["orders"], "queries": {"all": COUNT["sql"]}, "fresh_by": "9h"}
    project.declare(feeds={"orders": daily_feed()}, reports={"page": page})
    load(project, days(2))
    assert overdue(project, "page", "2025-03-06T08:59") == []
    assert overdue(project, "page", "2025-03-06T09:00") == ["2025-03-05"]


def test_a_consumer_is_not_late_for_a_hole_that_it_does_not_read(project):
    def page(**window):
        return {"inputs": [{"asset": "orders", **window}], "queries": {"all": COUNT["sql"]}}

    reports = {"recent": page(window=2), "early": page(to="2025-03-03"), "whole": page(allow_gaps=True)}
    project.declare(feeds={"orders": daily_feed(fresh_by="7h", end="2025-03-06")}, reports=reports)
    load(project, ["2025-03-03", "2025-03-05", "2025-03-06"])
    assert awaited(project, "recent") == awaited(project, "early") == []
    assert awaited(project, "whole") == [("orders 2025-03-04", "03-05 07:00", "banner")]


@pytest.mark.parametrize(
    ("promise", "hint"),
    [
        ({"delay": "soon"}, "not a length of time"),
        ({"delay": "7h", "when_late": "blok"}, "Did you mean `block`"),
        ({"delay": "7h", "days_off": ["satruday"]}, "Did you mean `saturday`"),
    ],
)
def test_a_wrong_promise_is_refused_with_its_line(project, promise, hint):
    project.declare(feeds={"orders": daily_feed(fresh_by=promise)})
    called = project.call("status")
    assert (called.status, hint in called.err, "line " in called.err) == (2, True, True)


def test_a_weekly_dataset_is_due_with_the_last_working_day_that_it_reads(project):
    weekly = COUNT | {"inputs": [{"asset": "orders", "allow_gaps": True}], "every": "week"}
    feed = daily_feed(fresh_by={"delay": "3d", "days_off": "weekends"}, end="2025-03-09")
    project.declare(feeds={"orders": feed}, datasets={"weekly": weekly})
    for day in days(5):
        project.deliver(day, 5)
    project.build("orders")
    assert awaited(project, "weekly") == [("weekly 2025-03-03", "03-11 00:00", "banner")]
    project.build()
    assert awaited(project, "weekly") == []


def test_lateness_reaches_the_end_of_a_chain_of_200_datasets(project):
    chain = {f"step{n}": {"sql": "SELECT 1", "inputs": [f"step{n - 1}" if n else "orders"]} for n in range(200)}
    feed = daily_feed(start="2025-03-08", fresh_by={"delay": "7h", "days_off": "weekends"})
    project.declare(feeds={"orders": feed}, datasets=chain)
    assert awaited(project, "step199") == [("orders 2025-03-10", "03-11 07:00", "banner")]
