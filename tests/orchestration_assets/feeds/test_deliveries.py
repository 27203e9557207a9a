import random
from datetime import date, timedelta

import pytest
import yaml
from support.projects import daily_feed, days

COLUMNS = {"id": "text", "day": "date", "n": "integer"}


def csv_of(rows):
    return "id,day,n\n" + "".join(f"{id_},{day},{n}\n" for id_, day, n in rows)


def sales(first, last, each=12):
    count = (date.fromisoformat(last) - date.fromisoformat(first)).days + 1
    return [(f"sale {n} of {day}", day, n) for day in days(count, first) for n in range(each)]


def before(day, count):
    return str(date.fromisoformat(day) - timedelta(count))


def declare(project, delivery, **settings):
    project.declare(feeds={"orders": daily_feed(columns=COLUMNS, delivery=delivery, **settings)})


def held(project):
    return [key for key, state in project.states("orders").items() if state != "published"]


def current(project):
    return sorted(project.query("SELECT id, day, n FROM orders_current"))


def test_an_unchanged_snapshot_is_fine_and_the_newest_is_the_current_state(project):
    keys, table = days(12), sales("2025-01-01", "2025-01-03")
    for key in keys:
        project.deliver(key, csv_of(table if key != keys[-1] else [*table, ("new", key, 1)]))
    declare(project, "snapshot")

    project.build()

    assert not project.reasons("orders", keys[-1])
    assert (held(project), current(project)) == ([], sorted([*table, ("new", keys[-1], 1)]))


@pytest.mark.parametrize("lag", [0, 1])
@pytest.mark.parametrize("key", [["id"], []])
def test_a_month_to_date_file_is_held_only_when_it_lacks_earlier_rows(project, lag, key):
    keys = days(16, "2025-03-22")
    cut = {"2025-03-27", "2025-04-01" if lag else "2025-04-03"}
    for day in keys:
        rows = sales(before(day, lag)[:8] + "01", before(day, lag))
        project.deliver(day, csv_of(rows[1:] if day in cut else rows))
    declare(project, "cumulative", key=key)

    project.build()

    assert set(held(project)) == cut
    assert "It lacks 1 row that 2025-03-26 has" in project.reasons("orders", "2025-03-27")
    everything = set(sales("2025-03-01", before(keys[-1], lag)))
    assert set(current(project)) == everything - set(sales("2025-03-31", "2025-03-31") if lag else ())


def test_a_file_that_begins_again_in_the_middle_of_a_month_names_the_setting(project):
    for day in days(8, "2025-03-10"):
        project.deliver(day, csv_of(sales(before(day, date.fromisoformat(day).weekday()), day)))
    declare(project, "cumulative")
    project.build()
    assert "set `resets`" in project.reasons("orders", "2025-03-17")

    declare(project, {"kind": "cumulative", "resets": "week"})
    project.build()

    assert (held(project), current(project)) == ([], sorted(sales("2025-03-10", "2025-03-17")))


def test_a_rolling_extract_must_agree_with_its_overlap_and_an_accepted_deletion_reaches_the_state(project):
    keys = days(6)
    gone = sales(keys[2], keys[2])[5]
    for day in keys:
        rows = sales(before(day, 6), day)
        project.deliver(day, csv_of(row for row in rows if row != gone or day < keys[4]))
    declare(project, "rolling", date_column="day", key=["id"])
    project.build()
    assert held(project) == keys[4:]

    assert project.call("accept", "orders", keys[4], "--reason", "cancelled").status == 0
    project.build()

    assert held(project) == []
    assert current(project) == sorted(set(sales(before(keys[0], 6), keys[-1])) - {gone})


def test_the_state_of_changes_waits_for_a_missing_day_and_reads_only_what_is_new(project):
    keys = days(5)
    delivery = {"kind": "changes", "order_by": "day", "deleted_when": "n < 0 -- a tombstone"}
    declare(project, delivery, key=["id", "day"])
    project.deliver(keys[0], csv_of([("a", keys[0], 1), ("b", keys[0], 1), ("a", "2025-01-01", 7)]))
    project.deliver(keys[1], csv_of([]))
    project.deliver(keys[2], csv_of([("b", keys[2], -1)]))
    project.deliver(keys[4], csv_of([("c", keys[4], 3)]))
    project.build()
    assert (held(project), project.states("orders_current")) == ([], {})

    project.call("skip", "orders", keys[3], "--reason", "closed")
    project.build()
    project.deliver(days(6)[-1], csv_of([("b", keys[4], 4)]))
    project.build()

    assert current(project) == [("a", keys[0], 1), ("b", keys[4], 4), ("c", keys[4], 3)]
    assert project.attempts("orders_current")[-1].result.rows_in == 3


@pytest.mark.parametrize("kind", ["changes", "cumulative", "rolling"])
def test_the_state_that_grew_day_by_day_equals_the_one_built_at_once(project, kind):
    chance, keys = random.Random(kind), days(7, "2025-03-28")
    declare(project, kind, key=["id"], history=False, **({"date_column": "day"} if kind == "rolling" else {}))
    for day in [*keys, keys[2]]:  # the last is a correction
        first = {"changes": "2025-03-25", "cumulative": day[:8] + "01", "rolling": before(day, 3)}[kind]
        rows = [(id_, on, chance.randrange(9)) for id_, on, _ in sales(first, day, 3)]
        project.deliver(day, csv_of(chance.sample(rows, 4) if kind == "changes" else rows))
        project.build()
        if day in keys[-1:] or len(project.states("orders")) == len(keys):
            assert project.build("orders_current", force=True) == {"orders_current": {"built": 1}}
            *_, grown, whole = project.attempts("orders_current")
            assert grown.result.artifact.identity == whole.result.artifact.identity


@pytest.mark.parametrize(
    ("rows_of", "expected"),
    [
        (lambda day: sales(day, day), None),
        (lambda day: sales(day[:8] + "01", day), "cumulative"),
        (lambda day: sales(before(day, 6), day), {"kind": "rolling", "date_column": "day"}),
        (lambda day: [*sales("2025-01-01", "2025-01-03"), ("last", "2025-01-04", int(day[-1]) // 2)], "snapshot"),
    ],
)
def test_init_tells_what_the_files_mean(project, rows_of, expected):
    for day in days(12, "2025-03-24"):
        project.deliver(day, csv_of(rows_of(day)))

    said = project.call("init", project.root, "--from", project.root / "inbox", "--name", "orders")
    project.build()

    assert yaml.safe_load((project.root / "fullcount.yaml").read_text())["feeds"]["orders"].get("delivery") == expected
    assert (held(project), "wrong" in said.text) == ([], False)


def test_a_part_that_is_sent_twice_is_seen_though_rows_name_their_files(project):
    rows = csv_of(sales("2025-03-03", "2025-03-03", 40))
    project.write("inbox/orders_2025-03-03.a.csv", rows)
    project.write("inbox/orders_2025-03-03.b.csv", "id,day,n\n" + "".join(reversed(rows.splitlines(True)[1:])))
    project.declare(feeds={"orders": daily_feed(columns=COLUMNS, file_column="file")})

    assert project.build() == {"orders": {"held": 1}}


def test_a_moved_inbox_holds_nothing(project):
    for part in "ab":
        project.write(f"inbox/orders_2025-03-03.{part}.csv", csv_of([(part, "2025-03-03", 1)]))
    project.declare(feeds={"orders": daily_feed(columns=COLUMNS)})
    project.build()
    (project.root / "inbox").rename(project.root / "drop")
    project.write("drop/orders_2025-03-03.c.csv", csv_of([("c", "2025-03-03", 1)]))

    project.declare(feeds={"orders": daily_feed(columns=COLUMNS, files="drop/orders_{date:%Y-%m-%d}.*")})
    project.build()

    assert (held(project), project.served("orders")) == ([], {"2025-03-03": 3})


@pytest.mark.parametrize("key", [["id"], []])
def test_a_row_of_last_month_in_the_new_months_file_leaves_the_rest_of_that_month_in_the_state(project, key):
    again = sales("2025-03-05", "2025-03-05")[:1]
    declare(project, "cumulative", key=key)
    for day in days(4, "2025-03-30"):
        project.deliver(day, csv_of(sales(day[:8] + "01", day) + (again if day >= "2025-04" else [])))

    project.build()

    assert (held(project), set(current(project))) == ([], set(sales("2025-03-01", "2025-04-02")))


@pytest.mark.parametrize("key", [["id"], []])
@pytest.mark.parametrize("age", [3, 5])
def test_one_old_row_in_a_rolling_extract_leaves_the_days_before_its_window_in_the_state(project, key, age):
    keys = days(5)
    old = sales(before(keys[-1], age), before(keys[-1], age))[:1]
    declare(project, "rolling", date_column="day", key=key)
    for day in keys:
        project.deliver(day, csv_of(sales(before(day, 2), day) + (old if day == keys[-1] else [])))

    project.build()

    assert (held(project), current(project)) == ([], sorted(sales(before(keys[0], 2), keys[-1])))


def test_one_old_row_in_a_rolling_extract_does_not_hold_the_next(project):
    keys = days(3)
    declare(project, "rolling", date_column="day", key=["id"])
    for day in keys:
        stray = sales("2025-01-01", "2025-01-01")[:1] if day == keys[1] else []
        project.deliver(day, csv_of(sales(before(day, 6), day) + stray))

    assert project.build()["orders"] == {"built": 3}


def test_a_renamed_feed_keeps_its_current_state(project):
    declare(project, "snapshot")
    project.deliver(days(1)[0], csv_of(sales("2025-01-01", "2025-01-01")))
    project.build()
    project.declare(feeds={"sales": daily_feed(columns=COLUMNS, delivery="snapshot")})

    assert project.call("rename", "orders", "sales").status == 0
    assert (project.states("sales_current"), project.attempts("orders_current")) == ({None: "published"}, [])
