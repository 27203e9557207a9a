import pytest
from support.projects import daily_feed, days

COUNT = "SELECT count(*) AS n FROM x"


def load(project, keys, feed=None, **datasets):
    for key in keys:
        project.deliver(key, 1)
    project.declare(feeds={"orders": daily_feed(**{"end": keys[-1]} | (feed or {}))}, datasets=datasets)
    return project.build()


def reading(asset="orders", sql=COUNT, every=None, **window):
    return {"sql": sql, "inputs": [{"asset": asset, "as": "x", **window}], "every": every}


def numbers(project, name):
    return dict(project.query(f"SELECT _partition, n FROM {name}"))


def test_several_windows_on_one_feed_load_in_dagster_and_none_reads_the_future(project):
    keys = days(4)
    last_day = "SELECT max(_partition) AS n FROM x"
    load(
        project,
        keys,
        plain=reading(),
        three=reading(window=3),
        growing=reading(window="all", every="day"),
        since=reading(every="day", **{"from": keys[2]}),
        before=reading(sql=last_day, offset=-1),
    )

    assert [list(numbers(project, name).values()) for name in ("three", "growing", "since")] == [
        [3, 3],
        [1, 2, 3, 4],
        [1, 2],
    ]
    assert numbers(project, "before") == dict(zip(keys[1:], keys, strict=False))
    assert (project.call("run", "--force").status, project.call("check", "--strict").status) == (0, 0)


@pytest.mark.parametrize("language", ["sql", "python"])
def test_a_balance_reads_its_own_previous_day_and_costs_one_step_a_day(project, language):
    keys = days(5)
    body = "return pandas.DataFrame({'n': [len(orders) + before.n.sum()]})"
    project.write("steps.py", f"import pandas\ndef balance(orders, before):\n    {body}\n")
    code = {
        "sql": "SELECT (SELECT count(*) FROM orders) + coalesce((SELECT n FROM before), 0) AS n",
        "python": "steps.py:balance",
    }
    inputs = ["orders", {"asset": "balance", "as": "before", "offset": -1}]
    balance = {language: code[language], "inputs": inputs, "columns": {"n": "integer"}}
    load(project, keys[:-1], balance=balance)

    assert load(project, keys, balance=balance)["balance"] == {"built": 1, "reused": 4}
    assert project.call("check", "--strict").status == 0

    project.call("retract", "orders", keys[1], "--reason", "test data")
    assert numbers(project, "balance") == {keys[0]: 1}
    project.build(first=keys[-1])
    assert numbers(project, "balance") == dict(zip([keys[0], *keys[2:]], [1, 2, 3, 4], strict=True))


def test_a_balance_is_behind_once_a_day_that_it_passed_over_is_awaited_again(project):
    first, gap, last = days(3)
    inputs = [{"asset": "orders", "as": "x"}, {"asset": "balance", "as": "before", "offset": -1}]
    balance = {"sql": f"SELECT ({COUNT}) + coalesce((SELECT n FROM before), 0) AS n", "inputs": inputs}
    load(project, [first, last], balance=balance | {"columns": {"n": "integer"}})
    for verb in ("skip", "restore"):
        project.call(verb, "orders", gap, "--reason", "asked")
        project.build()

    assert project.query("SELECT _partition FROM _behind") == [(last,)]


def test_a_running_total_is_behind_once_start_has_moved_back_to_days_that_have_not_come(project):
    first, _, last = days(3)
    total = {
        "sql": "SELECT count(*) AS n FROM orders",
        "inputs": [{"asset": "orders", "window": "all"}],
        "every": "day",
    }
    project.deliver(last, 2)
    for start in (last, first):
        project.declare(feeds={"orders": daily_feed(start=start)}, datasets={"total": total})
        project.build()

    assert project.query("SELECT _partition FROM _behind") == [(last,)]


@pytest.mark.parametrize(
    ("rule", "weeks"), [("first_day", [4, 5, 4]), ("most_days", [4, 4, 4]), ("last_day", [4, 5, 4])]
)
def test_each_week_counts_in_exactly_one_month(project, rule, weeks):
    mondays = days(140, "2025-01-13")[::7]

    load(project, mondays, {"every": "week"}, monthly=reading(every="month", boundary_week=rule))

    assert [numbers(project, "monthly")[f"2025-0{month}-01"] for month in (2, 3, 4)] == weeks


def test_a_month_from_weeks_is_refused_until_it_says_which_month_gets_a_shared_week(project):
    project.declare(feeds={"orders": daily_feed(every="week")}, datasets={"monthly": reading(every="month")})

    called = project.call("run")

    assert (called.status, "boundary_week: most_days" in called.err) == (2, True)


def test_a_roll_up_names_the_periods_that_it_leaves_out_and_builds_them_on_request(project):
    keys = days(14, "2025-03-05")
    load(project, keys, weekly=reading(every="week"))
    assert numbers(project, "weekly") == {"2025-03-10": 7}
    for command in ("run", "status"):
        said = project.call(command).out
        assert "weekly leaves out the week of 2025-03-03, because orders starts inside it" in said
        assert "weekly leaves out the week of 2025-03-17, because orders ends inside it" in said

    load(project, keys, weekly=reading(every="week") | {"partial": True})

    assert numbers(project, "weekly") == {"2025-03-03": 5, "2025-03-10": 7, "2025-03-17": 2}
