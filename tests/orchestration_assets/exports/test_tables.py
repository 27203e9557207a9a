import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from unittest import mock

import dagster as dg
import pytest
from support.database_fixtures import SERVERS
from support.databases import PASSWORD
from support.exports import AWKWARD, found, tick
from support.processes import eventually
from support.projects import daily_feed, days, rows_csv
from support.relays import losing_a_commit

KEYS = days(3)
on_servers = pytest.mark.parametrize("database", SERVERS, indirect=True)
on_postgresql = pytest.mark.parametrize("database", SERVERS[:1], indirect=True)


def counts(database):
    return dict(database.run("SELECT _partition, count(*) FROM copy GROUP BY 1"))


def test_corrections_and_retractions_reach_the_table_and_other_rows_stay(project, exported, database):
    exported(to=database.url, table="copy")
    assert project.build()["out"] == {"built": 3}
    database.run("INSERT INTO copy (id, n) VALUES ('theirs', 1)")

    project.deliver(KEYS[2], 6)
    project.call("retract", "orders", KEYS[1], "--reason", "test data")

    assert project.build()["out"] == {"built": 1, "reused": 1}
    assert (counts(database), found(project)) == ({KEYS[0]: 5, KEYS[2]: 6, None: 1}, {})
    project.call("restore", "orders", KEYS[1], "--reason", "it was real")
    project.build()
    assert counts(database)[KEYS[1]] == 5


def test_awkward_values_and_names_come_back_exactly(project, database):
    project.declare(
        datasets={"odd": {"sql": AWKWARD}}, exports={"out": {"input": "odd", "to": database.url, "table": "Odd one"}}
    )

    assert project.build()["out"] == {"built": 1}, project.reasons("out")
    assert found(project) == {}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (f"DELETE FROM copy WHERE id = '{KEYS[0]}-1'", "4 rows in place of 5"),
        (f"UPDATE copy SET n = 99 WHERE id = '{KEYS[0]}-1'", "other values in n"),
        (f"UPDATE copy SET n = 4 - n WHERE _partition = '{KEYS[0]}'", "moved to other rows"),
    ],
)
def test_drift_is_found_stays_until_it_is_forced_and_only_that_day_is_written(
    project, exported, database, change, words
):
    exported(to=database.url, table="copy")
    project.build()
    assert found(project) == {}

    database.run(change)

    assert words in found(project)["export_drift"]
    assert (project.call("status").status, project.build()["out"]) == (1, {"reused": 2, "failed": 1})
    assert project.build("out", force=True) == {"out": {"built": 1, "reused": 2}}
    assert (found(project), database.run("SELECT sum(n) FROM copy")) == ({}, [(30,)])


def test_a_dropped_table_is_written_again_by_the_next_run_if_the_project_says_so(project, exported, database):
    exported(to=database.url, table="copy", on_drift="repair")
    project.build()
    database.run("DROP TABLE copy")

    assert "the table is gone" in found(project)["export_drift"]
    assert (project.build()["out"], counts(database)) == ({"built": 3}, dict.fromkeys(KEYS, 5))


def test_a_new_column_reaches_the_table_and_any_other_difference_is_refused(project, exported, database):
    exported(to=database.url, table="copy", columns=["id"])
    project.build()
    exported(to=database.url, table="copy")
    assert (project.build()["out"], database.run("SELECT sum(n) FROM copy")) == ({"built": 3}, [(30,)])

    exported(daily_feed(columns={"id": "text", "n": "float"}), to=database.url, table="copy")
    assert project.build()["out"] == {"failed": 3}
    assert "n is integer there, and float here" in project.reasons("out", KEYS[0])
    exported(to=database.url, table="copy", columns=["id"])
    project.build()
    assert "n is there, but is not exported" in project.reasons("out", KEYS[0])


def test_rows_of_others_are_never_replaced(project, exported, database):
    database.run("CREATE TABLE copy (ID VARCHAR(20), n INTEGER)")
    database.run("INSERT INTO copy VALUES ('theirs', 1)")
    exported(to=database.url, table="copy")
    assert project.build()["out"] == {"failed": 3}
    assert "rows that fullcount did not write" in project.reasons("out", KEYS[0])

    database.run("ALTER TABLE copy ADD _partition VARCHAR(20)")
    database.run(f"INSERT INTO copy VALUES ('theirs too', 1, '{KEYS[0]}')")
    assert project.build()["out"] == {"built": 2, "failed": 1}
    project.call("skip", "out", KEYS[0], "--reason", "they load that day")

    assert project.build()["out"] == {"reused": 2}
    assert counts(database) == {None: 1, KEYS[0]: 1, KEYS[1]: 5, KEYS[2]: 5}


def test_a_value_that_the_database_would_alter_leaves_the_old_rows(project, exported, database):
    feed = daily_feed(columns={"id": "text", "n": "decimal"}, history=False)
    if database.family != "sqlite":
        database.run("CREATE TABLE copy (id TEXT, n DECIMAL(30, 2))")
    exported(feed, to=database.url, table="copy")
    project.build()

    project.deliver(KEYS[0], rows_csv(6) + "x,12345678901234567.891\n")

    assert project.build()["out"] == {"failed": 1, "reused": 2}
    assert "cannot keep these rows exactly" in project.reasons("out", KEYS[0])
    assert counts(database)[KEYS[0]] == 5


@on_servers
def test_a_target_that_is_down_fails_and_catches_up_and_its_password_is_nowhere(
    project, exported, database, monkeypatch
):
    monkeypatch.setenv("BI", database.url)
    exported(to="${BI}", table="copy")
    assert project.call("run").status == 0
    database.server.control("stop")
    try:
        project.deliver(KEYS[0], 7)
        project.call("retract", "orders", KEYS[1], "--reason", "test data")
        called = project.call("run")
        assert (called.status, list(project.states("out").values())) == (1, ["failed", "failed", "published"])
        assert "target_unreachable" in found(project)
    finally:
        database.server.control("start")

    assert (project.call("run").status, counts(database), found(project)) == (0, {KEYS[0]: 7, KEYS[2]: 5}, {})
    stored = b"".join(path.read_bytes() for path in (project.root / ".fullcount").rglob("*") if path.is_file())
    assert PASSWORD.encode() not in stored + called.text.encode()


@on_servers
def test_readers_see_whole_partitions_through_kills_and_runs_side_by_side(project, exported, database):
    exported(to=database.url, table="copy")
    project.build()
    seen, stop, sizes = set(), threading.Event(), [5, 60_000, 60_001]

    def read():
        while not stop.wait(0.02):
            seen.add(counts(database)[KEYS[0]])

    def is_writing():
        return any(effect["state"] == "unknown" for effect in project.json("effects", "list"))

    with ThreadPoolExecutor(1) as readers:
        reading = readers.submit(read)
        try:
            project.deliver(KEYS[0], sizes[1])
            doomed = project.spawn("run", start_new_session=True)
            eventually(lambda: is_writing() or doomed.poll() is not None)
            if doomed.poll() is None:
                os.killpg(doomed.pid, signal.SIGKILL)
            doomed.communicate()
            project.deliver(KEYS[0], sizes[2])
            outputs = [run.communicate()[0] for run in [project.spawn("run"), project.spawn("run")]]
        finally:
            stop.set()
        reading.result()

    assert seen <= set(sizes)
    assert (counts(database)[KEYS[0]], found(project), project.call("status").status) == (sizes[2], {}, 0), outputs


@on_servers
def test_a_commit_whose_reply_is_lost_leaves_each_row_once(project, exported, database):
    with losing_a_commit(database.url, after=f"{KEYS[1]}-4".encode()) as (url, lost):
        exported(to=url, table="copy")

        assert (project.build()["out"], len(lost)) == ({"built": 3}, 1)
        assert (counts(database), found(project)) == (dict.fromkeys(KEYS, 5), {})
    assert project.json("effects", "list", "--unsettled") == []


@on_postgresql
def test_a_table_with_narrower_types_of_its_own_takes_what_fits_and_nothing_else(project, database):
    database.run(
        "CREATE TYPE mood AS ENUM ('calm', 'wild'); CREATE TABLE copy (small smallint, mid integer, ratio real, "
        "mood mood, code char(4), day date, seen timestamptz, clock time, huge numeric, amount numeric(12, 4))"
    )
    row = (
        "SELECT {} AS small, 70000 AS mid, {}::DOUBLE AS ratio, 'calm' AS mood, 'ab' AS code, "
        "DATE '2025-03-01' AS day, TIMESTAMP '2025-03-01 10:00:00' AS seen, TIME '10:00:00.5' AS clock, "
        "18446744073709551615::UBIGINT AS huge, -0.05 AS amount"
    )

    def export(*values):
        exports = {"out": {"input": "odd", "to": database.url, "table": "copy"}}
        project.declare(datasets={"odd": {"sql": row.format(*values)}}, exports=exports)
        project.build()
        return project.reasons("out")

    assert export(7, 0.1) == ""
    assert "other values in small" in export(70_000, 0.1)
    assert "other values in ratio" in export(7, 0.123456789012)
    assert export(8, 0.5) == ""
    assert database.run("SELECT small, huge::text, amount::text FROM copy") == [(8, "18446744073709551615", "-0.0500")]

    database.run("UPDATE copy SET seen = 'infinity', amount = 'NaN'")
    assert "export_drift" in found(project)


@on_postgresql
@pytest.mark.parametrize(("digits", "scale"), [(4, 0), (9, 1), (18, 7), (37, 0), (38, 13), (38, 37)])
def test_decimals_of_every_size_arrive_as_they_are(project, database, digits, scale):
    chance = random.Random(digits + scale)
    whole = [chance.randrange(-(10**n) + 1, 10**n) * 10**zeros for n in range(digits + 1) for zeros in (0, digits - n)]
    numbers = [Decimal(f"{number}E-{scale}") for number in whole]
    values = ", ".join(f"('{number:f}'::DECIMAL({digits}, {scale}))" for number in numbers)
    project.declare(
        datasets={"odd": {"sql": f"FROM (VALUES {values}) AS t(amount)"}},
        exports={"out": {"input": "odd", "to": database.url, "table": "copy"}},
    )

    assert project.build()["out"] == {"built": 1}, project.reasons("out")
    assert database.run("SELECT amount FROM copy ORDER BY 1") == [(number,) for number in sorted(numbers)]


def test_a_write_whose_run_died_is_undone_when_the_correction_is_taken_back(project, exported, database):
    exported(to=database.url, table="copy")
    project.build()
    project.deliver(KEYS[0], 6)
    project.build("orders")
    with (
        mock.patch("orchestration_assets.engine.asset_build.record", side_effect=KeyboardInterrupt),
        suppress(KeyboardInterrupt),
    ):
        project.build("out")
    assert counts(database)[KEYS[0]] == 6

    project.deliver(KEYS[0], 5)

    assert (project.build()["out"], counts(database)[KEYS[0]]) == ({"built": 1, "reused": 2}, 5)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_the_sensor_reports_drift_and_repairs_it_if_the_project_says_so(project, exported, database):
    exported(to=database.url, table="copy")
    project.build()
    database.run("DELETE FROM copy WHERE n = 1")
    assert "4 rows in place of 5" in tick(project, "out").skip_message

    exported(to=database.url, table="copy", on_drift="repair")
    (request,) = tick(project, "out").run_requests

    assert (request.asset_selection, project.call("run").status) == ([dg.AssetKey("out")], 0)
    assert (counts(database), tick(project, "out").run_requests) == (dict.fromkeys(KEYS, 5), [])
