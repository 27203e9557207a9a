import json

import duckdb
import pytest
from support.projects import DAY, daily_feed, days, rows_csv

FIRST, SECOND = days(2)
REASON = ("--reason", "checked")


def declare(project, name="orders", sections=None, **feed):
    project.declare(feeds={name: daily_feed(**{"files": "inbox/{date}_*.csv"} | feed)}, **sections or {})


def part(project, name, content, day=DAY):
    return project.write(f"inbox/{day}_{name}.csv", rows_csv(content, name) if isinstance(content, int) else content)


def load_and_archive(project):
    counts = project.build()
    for file in (project.root / "inbox").iterdir():
        file.unlink()
    return counts


def test_a_new_part_is_added_one_of_the_same_name_replaces_and_a_person_removes_one(project):
    declare(project, file_column="file")
    by_file = "SELECT file[12:-5], count(*) FROM orders GROUP BY 1 ORDER BY 1"
    for name, rows in (("south", 3), ("north", 4), ("south", 5)):
        part(project, name, rows)
        load_and_archive(project)
    assert project.query(by_file) == [("north", 4), ("south", 5)]
    assert project.build() == {"orders": {"reused": 1}}

    assert project.call("remove", "orders", DAY, "--file", f"{DAY}_north.csv", *REASON).status == 0
    project.build()
    assert project.query(by_file) == [("south", 5)]

    part(project, "north", 4)
    load_and_archive(project)
    assert project.build() == {"orders": {"reused": 1}}
    assert project.query(by_file) == [("north", 4), ("south", 5)]


def test_parts_that_were_held_and_archived_count_when_the_rest_arrives_even_after_gc(project):
    declare(project, min_rows=9, sections={"retention": "0s"})
    for name in "abc":
        part(project, name, 3)
        load_and_archive(project)
        project.call("gc")

    assert project.served("orders") == {DAY: 9}


def test_a_part_that_was_archived_unread_holds_its_day_until_a_person_decides(project):
    declare(project)
    for name, content in (("a", 3), ("b", "id,n\nx,many\n"), ("c", 3)):
        part(project, name, content)
        load_and_archive(project)
    assert f"{DAY}_b.csv has left the inbox, and its rows were never stored" in project.reasons("orders", DAY)
    part(project, "d", 3)
    for _ in range(2):
        assert (project.build(), project.served("orders")) == ({"orders": {"held": 1}}, {DAY: 3})

    project.call("remove", "orders", DAY, "--file", f"{DAY}_b.csv", *REASON)

    assert (project.build(), project.served("orders")) == ({"orders": {"built": 1}}, {DAY: 9})


def test_the_advice_names_a_stray_file_that_was_deleted_and_not_the_archived_one(project):
    declare(project, key=["id"])
    part(project, "a", 3)
    load_and_archive(project)
    part(project, "stray", rows_csv(1, "a"))
    load_and_archive(project)

    assert project.build() == {"orders": {"held": 1}}
    assert f"--file {DAY}_stray.csv" in project.reasons("orders", DAY)


@pytest.mark.parametrize(("name", "state"), [("a", "held"), ("whole", "published")])
def test_a_correction_of_one_retracted_part_does_not_pass_for_the_whole_day(project, name, state):
    declare(project)
    for each in "ab":
        part(project, each, 3)
    load_and_archive(project)
    project.call("retract", "orders", DAY, *REASON)
    part(project, name, 4)

    for _ in range(2):
        project.build()
        assert project.states("orders") == {DAY: state}
    project.call("remove", "orders", DAY, "--file", f"{DAY}_b.csv", *REASON)
    project.build()
    assert project.served("orders") == {DAY: 4}


@pytest.mark.parametrize("stray", ["id,n\nx,many\n", rows_csv(3, "a")])
def test_taking_a_faulty_file_out_from_beside_the_others_ends_the_hold(project, stray):
    declare(project)
    part(project, "a", 3)
    file = part(project, "a (1)", stray)
    assert project.build() == {"orders": {"held": 1}}
    file.unlink()

    assert (project.build(), project.served("orders")) == ({"orders": {"built": 1}}, {DAY: 3})


@pytest.mark.parametrize("settings", [{}, {"key": ["id"]}])
def test_a_correction_under_a_new_name_is_not_counted_beside_the_archived_file(project, settings):
    declare(project, **settings)
    part(project, "v1", rows_csv(5))
    load_and_archive(project)
    part(project, "v2", rows_csv(6))

    assert project.build() == {"orders": {"held": 1}}
    assert f"fullcount remove orders {DAY} --file {DAY}_v1.csv" in project.reasons("orders", DAY)
    project.call("remove", "orders", DAY, "--file", f"{DAY}_v1.csv", *REASON)
    project.build()
    assert project.served("orders") == {DAY: 6}


@pytest.mark.parametrize(("setting", "rows"), [("add", 7), ("replace", 4)])
def test_an_unpartitioned_table_must_say_what_a_file_with_a_new_name_does(project, setting, rows):
    feed = {"files": "inbox/*.csv", "columns": {"id": "text", "n": "integer"}}
    project.declare(feeds={"orders": feed})
    part(project, "old", 3)
    load_and_archive(project)
    part(project, "new", 4)
    assert (project.build(), "`new_files`" in project.reasons("orders")) == ({"orders": {"held": 1}}, True)

    project.declare(feeds={"orders": feed | {"new_files": setting}})
    project.build()

    assert project.served("orders") == {"": rows}


def test_an_archived_part_needs_its_manifest_no_more(project):
    declare(project)
    for name in "ab":
        part(project, name, 3)
        project.write(f"inbox/{DAY}_{name}.csv.manifest.json", json.dumps({"rows": 3}))
    load_and_archive(project)
    part(project, "a", 4)
    project.write(f"inbox/{DAY}_a.csv.manifest.json", json.dumps({"rows": 4}))

    assert (project.build(), project.served("orders")) == ({"orders": {"built": 1}}, {DAY: 7})


def test_a_file_replaces_its_namesake_from_an_inbox_that_has_moved(project):
    declare(project)
    part(project, "a", 3)
    load_and_archive(project)
    declare(project, files="elsewhere/{date}_*.csv")
    project.write(f"elsewhere/{DAY}_a.csv", rows_csv(4, "new"))

    assert (project.build(), project.served("orders")) == ({"orders": {"built": 1}}, {DAY: 4})


def test_a_new_name_and_type_reach_all_history_whatever_range_is_run(project):
    declare(project, columns={"id": "text", "n": "text"})
    part(project, "a", "id,n\na,099\nb,120\n", FIRST)
    load_and_archive(project)
    part(project, "a", "id,n\nc,7\n", SECOND)
    declare(project, columns={"id": "text", "total": {"type": "integer", "aliases": ["n"]}})
    assert "not yet stored with total as it is declared" in project.call("query", "SELECT max(total) FROM orders").err

    project.build(first=SECOND)
    assert project.query("SELECT max(total), sum(total) FROM orders") == [(120, 226)]

    declare(project, columns={"n": "text"})
    project.build()
    assert project.query("SELECT n FROM orders ORDER BY 1") == [("099",), ("120",), ("7",)]


def test_what_is_served_follows_an_edit_while_its_redelivery_is_held(project):
    declare(project)
    part(project, "a", 4)
    project.build()
    part(project, "a", "id,n\nx,many\n")
    declare(project, columns={"id": "text", "total": {"type": "float", "aliases": ["n"]}})

    assert project.build() == {"orders": {"held": 1}}
    assert project.query("SELECT sum(total) FROM orders") == [(6.0,)]


@pytest.mark.parametrize(
    ("edit", "why", "can_be_kept"),
    [
        ({"columns": {"id": "integer", "n": "integer"}}, "id has the value 'a', which is not an integer", False),
        ({"every": "month"}, "their rows would belong to other partitions", False),
        ({"columns": {"id": "text", "n": "text"}}, "n is stored as integer, which has lost how it was written", True),
        ({"columns": {"id": "text", "total": "integer"}}, "If it is n, list that in `aliases`", True),
        ({"columns": {"id": "text", "note": "text"}}, "note was in the files, but was not declared then", True),
        ({"timezone": "Asia/Tokyo"}, "read with `timezone: UTC`, not `Asia/Tokyo`", True),
    ],
)
def test_an_edit_that_cannot_reach_archived_rows_is_refused_with_the_ways_out(project, edit, why, can_be_kept):
    columns = {"columns": {"id": "text", "n": "integer", "seen": "timestamp"}}
    declare(project, **columns)
    part(project, "a", f"id,n,seen,note\na,1,{DAY} 12:00:00,x\n")
    load_and_archive(project)
    before = project.attempts("orders")
    declare(project, **columns | edit)

    called = project.call("run")

    assert (called.status, project.attempts("orders")) == (2, before)
    assert why in called.err and f"orders {DAY}," in called.err and why in project.call("check").out
    assert ("`fullcount keep orders" in called.err) == can_be_kept
    assert project.call("keep", "orders", *REASON).status == (0 if can_be_kept else 2)
    if can_be_kept:
        assert project.build() == {"orders": {"built": 1}}


def test_restoring_rows_that_cannot_follow_a_later_edit_says_so_and_its_ways_out_work(project):
    declare(project, columns={"id": "text"})
    part(project, "a", "id,note\na,x\n")
    load_and_archive(project)
    project.call("retract", "orders", DAY, *REASON)
    declare(project, columns={"id": "text", "note": "text"})
    project.build()

    called = project.call("restore", "orders", DAY, *REASON)

    assert (called.status, "was not declared then" in called.err) == (1, True)
    assert (project.call("retract", "orders", DAY, *REASON).status, project.build()) == (0, {"orders": {}})
    project.call("restore", "orders", DAY, *REASON)
    assert (project.call("keep", "orders", *REASON).status, project.build()) == (0, {"orders": {"built": 1}})


def typed(v, **settings):
    return {"columns": {"id": "text", "v": v}, **settings}


def aliased(**labels):
    return {"columns": {name: {"type": "integer", "aliases": aliases} for name, aliases in labels.items()}}


@pytest.mark.parametrize(
    ("rows", "before", "after", "why"),
    [
        ("a,0\nb,000", typed("integer"), typed("integer", null_values=["000"]), "without `null_values: 000`"),
        ("a,1.234\nb,2.500", typed("float"), typed("float", decimal_mark=","), "without `decimal_mark: ,`"),
        ("a,1.234\nb,2.500", typed("text"), typed("float"), "'1.234' can be read in two ways"),
        ("a,'x'\nb,'y'", typed("text"), typed("text", quote="'"), "without `quote: '`"),
        ("a,1\nb,2\nTotal,3", typed("integer", keep_last_row=True), typed("integer", total_row="Total"), "total_row"),
        ("1,2", aliased(a=["id"], b=["v"]), aliased(a=["v"], b=["id"]), "divided otherwise among the columns"),
        ("a,1\nb,2\nc,4.5", typed("integer", bad_rows="50%"), typed("float", bad_rows="50%"), "set aside for their v"),
    ],
)
def test_no_edit_leaves_archived_rows_other_than_their_file_would_give(project, rows, before, after, why):
    declare(project, **before)
    part(project, "a", f"id,v\n{rows}\n")
    assert load_and_archive(project) == {"orders": {"built": 1}}
    declare(project, **after)

    called = project.call("run")

    assert (called.status, why in called.err) == (2, True)


def test_rows_can_be_declared_to_be_data_after_earlier_files_were_archived(project):
    declare(project)
    part(project, "a", "id,n\na,1\nb,2\n")
    load_and_archive(project)
    part(project, "b", "id,n\nc,3\nTotal,9\n")
    assert project.build() == {"orders": {"held": 1}}
    declare(project, keep_last_row=True, keep_odd_rows=True)

    assert project.build() == {"orders": {"built": 1}}
    assert project.query("SELECT sum(n) FROM orders") == [(15,)]


def test_a_column_is_followed_by_the_label_that_it_keeps_and_other_rules_leave_bad_rows_alone(project):
    declare(project, columns={"id": "text", "v": {"type": "integer", "aliases": ["n"]}}, bad_rows="50%")
    part(project, "a", "id,n\na,1\nb,-999\nc,x\n")
    load_and_archive(project)
    columns = {"id": {"type": "text", "nullable": False}, "total": {"type": "integer", "aliases": ["n"]}}
    declare(project, columns=columns, bad_rows="50%", separator=",")

    assert project.build() == {"orders": {"built": 1}}
    assert project.query("SELECT sum(total), (SELECT count(*) FROM _quarantine) FROM orders") == [(-998, 1)]


@pytest.mark.parametrize("way_out", [("rename", "daily", "totals"), ("retract", "daily", "--all", *REASON)])
def test_a_renamed_dataset_does_not_bring_back_what_was_retracted(project, way_out):
    dataset = {"sql": "SELECT sum(n) AS n FROM orders", "inputs": ["orders"]}
    declare(project, sections={"datasets": {"daily": dataset}})
    part(project, "a", 3)
    project.build()
    project.call("retract", "daily", DAY, *REASON)
    declare(project, sections={"datasets": {"totals": dataset}})

    assert "`fullcount rename daily totals`" in project.call("run").err
    assert project.call(*way_out).status == 0
    project.build()
    assert project.served("totals") == ({} if way_out[0] == "rename" else {DAY: 1})


@pytest.mark.parametrize(("options", "hour"), [((), 12), (("--shift-times",), 3)])
def test_a_person_says_whether_archived_times_keep_their_instant_or_their_clock(project, options, hour):
    declare(project, columns={"seen": "timestamp"})
    part(project, "a", f"seen\n{DAY} 12:00:00\n")
    load_and_archive(project)
    declare(project, columns={"seen": "timestamp"}, timezone="Asia/Tokyo")

    project.call("keep", "orders", *REASON, *options)
    project.build()

    assert project.query("SELECT hour(seen) FROM orders") == [(hour,)]


def test_a_renamed_feed_is_refused_until_it_takes_its_history_and_decisions_along(project):
    declare(project)
    for day in (FIRST, SECOND):
        part(project, "a", rows_csv(2, day), day)
    project.build()
    project.call("retract", "orders", SECOND, *REASON)
    part(project, "a", 0, FIRST).unlink()
    declare(project, "sales")

    called = project.call("run")
    assert (called.status, "`fullcount rename orders sales`" in called.err) == (2, True)

    assert project.call("rename", "orders", "sales").status == 0
    assert (project.call("run").status, project.served("sales")) == (0, {FIRST: 2})


def test_a_later_start_says_what_it_hides_and_only_a_retraction_lets_gc_remove_that(project):
    kept = {"retention": "0s"}
    declare(project, sections=kept)
    for day in (FIRST, SECOND):
        part(project, "a", rows_csv(2, day), day)
    load_and_archive(project)
    declare(project, start=SECOND, sections=kept)

    assert f"Withdrew orders {FIRST}, which the project file no longer has." in project.call("run").out
    assert project.json("gc")["artifacts"] == []
    assert project.call("retract", "orders", FIRST, *REASON).status == 0
    assert len(project.json("gc")["artifacts"]) == 1


def test_a_partition_that_comes_back_serves_its_last_good_version_while_a_newer_file_is_held(project):
    declare(project)
    for content, start in (
        (3, FIRST),
        ("id,n\nx,many\n", FIRST),
        ("id,n\nx,many\n", SECOND),
        ("id,n\nx,many\n", FIRST),
    ):
        part(project, "a", content, FIRST)
        declare(project, start=start)
        project.build()

    assert (project.states("orders"), project.served("orders")) == ({FIRST: "held"}, {FIRST: 3})


def test_a_lost_artifact_fails_only_the_queries_that_read_it(project):
    declare(project)
    for day in (FIRST, SECOND):
        part(project, "a", rows_csv(2, day), day)
    load_and_archive(project)
    (project.root / ".fullcount/store" / project.attempts("orders")[0].result.artifact.name).unlink()

    called = project.call("run")

    assert called.status == 1 and "A query that reads it fails." in called.out
    assert project.query(f"SELECT sum(n) FROM orders WHERE n > 0 AND _partition = '{SECOND}'") == [(1,)]
    for sql in ("SELECT count(*) FROM orders", "SELECT id FROM orders WHERE n = 1"):
        called = project.call("query", sql)
        assert (called.status, f"orders {FIRST} is missing or damaged" in called.err) == (1, True)
    with duckdb.connect(project.root / ".fullcount/warehouse.duckdb", read_only=True) as warehouse:
        assert warehouse.sql(f"SELECT count(*) FROM orders WHERE _partition > '{FIRST}'").fetchall() == [(2,)]


@pytest.mark.parametrize(
    ("times", "state"),
    [
        (("05 00:30", "05 23:30"), "published"),
        (("04 19:30", "05 18:30"), "published"),
        (("04 19:30", "05 23:30"), "held"),
    ],
)
def test_a_day_is_that_of_the_feeds_zone_or_that_of_the_projects(project, times, state):
    feed = {"columns": {"seen": "timestamp"}, "timezone": "America/New_York", "date_column": "seen"}
    declare(project, sections={"timezone": "Europe/London"}, **feed)
    part(project, "a", "seen\n" + "".join(f"2025-03-{time}:00\n" for time in times))

    project.build()

    assert project.states("orders") == {DAY: state}
