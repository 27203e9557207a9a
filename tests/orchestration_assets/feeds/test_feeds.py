import pytest
from support.projects import DAY, daily_feed, days

GOOD = "id,n\na,1\nb,2\nc,3\n"


def test_columns_match_by_name_and_alias_and_never_by_position(project):
    project.declare(
        feeds={"orders": daily_feed(columns={"id": {"type": "text", "aliases": ["Order No"]}, "n": "integer"})}
    )
    project.deliver(DAY, "N,comment,order no\n1,x,007\n2,y,NA\n")

    called = project.call("run")

    assert called.status == 0
    assert "ignored the undeclared columns comment" in called.out
    assert project.query("SELECT id, n FROM orders ORDER BY n") == [("007", 1), ("NA", 2)]


@pytest.mark.parametrize("value", ["1.9", "two", "0x10", "1_000"])
def test_a_value_that_is_no_integer_holds_the_day_and_the_good_version_stays(project, value):
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(DAY, GOOD)
    project.build()
    project.deliver(DAY, GOOD.replace("2", value))

    assert project.build() == {"orders": {"held": 1}}
    assert f"orders_{DAY}.csv line 3, column n: '{value}'" in project.reasons("orders", DAY)
    assert project.query("SELECT sum(n) FROM orders") == [(6,)]


def test_a_correction_replaces_the_partition_and_never_doubles_it(project):
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(DAY, GOOD)
    project.build()
    project.deliver(DAY, GOOD.replace("3", "4"))

    assert project.build() == {"orders": {"built": 1}}
    assert project.build(force=True) == {"orders": {"built": 1}}
    assert project.query("SELECT count(*), sum(n) FROM orders") == [(3, 7)]


def test_old_partitions_stay_readable_when_a_column_is_added(project):
    first, second = days(2)
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(first, "id,n\na,1\n")
    project.build()
    project.deliver(first, "").unlink()
    project.declare(feeds={"orders": daily_feed(columns={"id": "text", "n": "integer", "price": "float"})})
    assert project.query("SELECT id, price FROM orders") == [("a", None)]
    project.deliver(second, "id,n,price\nb,2,1.5\n")

    assert project.build() == {"orders": {"built": 2}}
    assert project.query("SELECT id, price FROM orders ORDER BY id") == [("a", None), ("b", 1.5)]


@pytest.mark.parametrize(
    ("every", "pattern", "name", "key"),
    [
        ("hour", "{date:%Y%m%d_%H}.csv", "20250305_14.csv", "2025-03-05-14:00"),
        ("day", "{date:%Y/%m/%d}/part-*.csv", "2025/03/05/part-1.csv", "2025-03-05"),
        ("day", "*_{date:%d.%m.%y}.csv", "lab 7_5.3.25.csv", "2025-03-05"),
        ("week", "{date:%Y-%m-%d}.csv", "2025-03-06.csv", "2025-03-06"),
        ("week", "{date:%G-W%V}.csv", "2025-W10.csv", "2025-03-03"),
        ("month", "sales [{date:%b %Y}].csv", "sales [Mar 2025].csv", "2025-03-01"),
        (None, "table.csv", "table.csv", ""),
    ],
)
def test_a_file_lands_in_the_partition_that_its_name_states(project, every, pattern, name, key):
    project.declare(feeds={"orders": daily_feed(files=f"in/{pattern}", every=every)})
    project.write(f"in/{name}", GOOD)

    project.build()

    assert project.served("orders") == {key: 3}


def test_several_files_make_one_partition_but_sidecars_and_temporary_names_do_not(project):
    project.declare(feeds={"orders": daily_feed(files="inbox/*{date:%Y-%m-%d}*")})
    project.write(f"inbox/{DAY}_north.csv", "id,n\na,1\n")
    project.write(f"inbox/{DAY}_south.csv", "n,id\n2,b\n")
    for name in (f"{DAY}_east.csv.part", f"{DAY}_north.csv.bak", f"~${DAY}.xlsx", f".{DAY}.csv.swp", f"{DAY}.sha256"):
        project.write(f"inbox/{name}", "id,n\nz,9\n")

    project.build()

    assert project.query("SELECT id, n FROM orders ORDER BY id") == [("a", 1), ("b", 2)]


def test_two_files_that_differ_only_by_extension_are_held_and_named(project):
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(DAY, GOOD)
    project.deliver(DAY, GOOD, suffix="txt")

    assert project.build() == {"orders": {"held": 1}}
    assert f"orders_{DAY}.csv and orders_{DAY}.txt" in project.reasons("orders", DAY)


def test_a_deleted_file_unpublishes_nothing(project):
    project.declare(feeds={"orders": daily_feed()})
    file = project.deliver(DAY, GOOD)
    project.build()
    file.unlink()

    assert project.build() == {"orders": {"reused": 1}}
    assert project.served("orders") == {DAY: 3}


def test_a_name_with_no_real_date_is_reported(project):
    project.declare(feeds={"orders": daily_feed()})
    project.deliver("2025-02-30", GOOD)

    assert "orders_2025-02-30.csv is not loaded" in project.call("run").out


def test_each_attempt_records_what_it_read_and_what_it_took(project):
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(DAY, "id,n\na,1\n\nb,2\n")
    project.build()

    (attempt,) = project.attempts("orders")

    assert [source.path for source in attempt.sources] == [f"inbox/orders_{DAY}.csv"]
    assert (attempt.result.rows_in, attempt.result.rows_out, attempt.result.skipped) == (3, 2, {"blank": 1})
    assert attempt.seconds > 0
    assert attempt.peak_memory > 0
    assert (project.root / ".fullcount/store" / attempt.result.artifact.name).exists()


def test_a_terminal_that_lacks_a_files_letters_gets_them_escaped(project, monkeypatch):
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(DAY, "id,n\nZoë,1\n")
    project.build()
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")

    assert "Zo\\xeb" in project.spawn("query", "SELECT id FROM orders").communicate()[0]
