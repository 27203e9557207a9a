import errno
from unittest import mock

import pytest
from support.projects import DAY, daily_feed, days

from fullcount.ledger import attempts as ledger_attempts
from fullcount.user_code import identity

WEEK = days(3)
TOTALS = {"sql": "totals.sql", "inputs": ["orders"], "params": {"rate": 1}}
DOUBLED = {"sql": "SELECT 2 * total AS twice FROM totals", "inputs": ["totals"]}


def declare(project, feed=None, **changes):
    feeds = {"orders": daily_feed(**feed or {})}
    project.declare(feeds=feeds, datasets={"totals": TOTALS | changes, "doubled": DOUBLED})


def work_of(project, **options):
    """Run, and return what was computed or checked anew, by asset."""
    newest = max(
        (attempt.id for name in ("orders", "totals", "doubled") for attempt in project.attempts(name)), default=0
    )
    project.build(**options)
    done = {
        name: [(a.partition, a.work) for a in project.attempts(name) if a.id > newest]
        for name in ("orders", "totals", "doubled")
    }
    return {name: work for name, work in done.items() if work}


def each(work, keys=WEEK):
    return [(key, work) for key in keys]


@pytest.fixture
def built(project):
    project.write("totals.sql", "SELECT sum(n) * $rate AS total FROM orders")
    declare(project)
    for day in WEEK:
        project.deliver(day, 3)
    project.build()
    return project


def test_an_unchanged_project_reuses_everything_even_if_its_files_were_touched(built):
    built.deliver(WEEK[0], 3)

    assert work_of(built) == {}
    assert built.json("run")["totals"] == {"built": 0, "reused": 3, "held": 0, "failed": 0}


def test_a_corrected_file_rebuilds_its_partition_and_its_downstream(built):
    built.deliver(WEEK[1], 4)

    assert work_of(built) == {name: each("built", [WEEK[1]]) for name in ("orders", "totals", "doubled")}


def test_changed_code_recomputes_and_an_equal_result_stops_there(built):
    built.write("totals.sql", "SELECT $rate * sum(n) AS total FROM orders")

    assert work_of(built) == {"totals": each("built")}


def test_a_changed_parameter_rebuilds_and_changing_it_back_reuses(built):
    declare(built, params={"rate": 2})
    assert work_of(built) == {"totals": each("built"), "doubled": each("built")}

    declare(built)
    assert work_of(built) == {"totals": each("reused"), "doubled": each("reused")}
    assert built.query("SELECT DISTINCT twice FROM doubled") == [(6,)]


def test_a_changed_seed_rebuilds(built):
    declare(built, seed=7)

    assert work_of(built) == {"totals": each("built")}


def test_a_changed_schema_rebuilds(built):
    declare(built, columns={"total": "float"})

    assert work_of(built) == {"totals": each("built"), "doubled": each("built")}


def test_a_new_version_of_a_library_rebuilds_what_it_decides(built):
    real = identity._version_of
    with mock.patch.object(identity, "_version_of", lambda name: "99" if name == "duckdb" else real(name)):
        assert "library duckdb changed from" in built.call("run", "--dry-run").out
        assert work_of(built) == {"totals": each("built"), "doubled": each("built")}


def test_a_changed_module_that_a_function_imports_rebuilds_it_and_another_module_does_not(project):
    project.write(
        "steps.py", "from lib import rates\ndef totals(orders):\n    return orders.assign(total=rates.RATE)\n"
    )
    project.write("lib/rates.py", "from .base import RATE\n")
    project.write("lib/base.py", "RATE = 1\n")
    declare(project, sql=None, python="steps.py:totals")
    project.deliver(DAY, 1)
    project.build()

    project.write("lib/other.py", "RATE = 5\n")
    assert work_of(project) == {}
    project.write("lib/base.py", "RATE = 2\n")
    assert work_of(project) == {"totals": each("built", [DAY]), "doubled": each("built", [DAY])}
    assert project.query("SELECT twice FROM doubled") == [(4,)]


def test_a_tighter_check_audits_the_stored_artifact_without_recomputing(built):
    declare(built, feed={"columns": {"id": "text", "n": {"type": "integer", "max": 5}}}, key=["total"])

    assert work_of(built) == {"orders": each("re-audited"), "totals": each("re-audited")}


def test_content_that_fails_a_tighter_check_is_held_and_no_longer_built_on(built):
    declare(built, feed={"columns": {"id": "text", "n": {"type": "integer", "max": 1}}}, seed=7)

    assert built.build() == {"orders": {"held": 3}, "totals": {}, "doubled": {"reused": 3}}
    assert "line 4, column n: '2' is above the maximum of 1" in built.reasons("orders", WEEK[0])


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[::-1])])
def test_a_missing_or_damaged_artifact_is_rebuilt(built, harm):
    harm(built.root / ".fullcount/store" / built.attempts("totals")[1].result.artifact.name)

    assert work_of(built) == {"totals": each("built", [WEEK[1]])}
    assert built.served("totals") == dict.fromkeys(WEEK, 1)


def test_a_failure_during_publication_changes_nothing_and_the_next_run_publishes(built):
    built.deliver(WEEK[0], 5)
    full = OSError(errno.ENOSPC, "No space left on device")

    with mock.patch.object(ledger_attempts, "upsert", side_effect=full):
        called = built.call("run")

    assert (called.status, "No space left" in called.err) == (1, True)
    assert (len(built.attempts("orders")), built.served("orders")[WEEK[0]]) == (3, 3)
    built.build()
    assert built.served("orders")[WEEK[0]] == 5


def test_force_and_cache_false_compute_again(built):
    assert work_of(built, first=WEEK[2], force=True) == {
        name: each("built", WEEK[2:]) for name in ("orders", "totals", "doubled")
    }

    declare(built, cache=False)
    assert work_of(built) == {"totals": each("built")}


def test_a_dry_run_says_what_and_why_and_builds_nothing(built):
    built.deliver(WEEK[1], 4)

    plan = [(step["asset"], step["partition"], step["why"]) for step in built.json("run", "--dry-run")]

    assert plan == [
        ("orders", WEEK[1], f"file inbox/orders_{WEEK[1]}.csv changed"),
        ("totals", WEEK[1], f"if orders {WEEK[1]} comes out different"),
        ("doubled", WEEK[1], f"if totals {WEEK[1]} comes out different"),
    ]
    assert built.served("orders")[WEEK[1]] == 3


def test_correcting_one_day_in_a_year_rebuilds_that_day_and_the_windows_that_hold_it(project):
    year = days(365, "2024-01-01")
    project.write("totals.sql", "SELECT count(*) AS total FROM orders")
    project.declare(
        feeds={"orders": daily_feed(key=["id"])},
        datasets={"totals": {"sql": "totals.sql", "inputs": [{"asset": "orders", "window": 7}]}},
    )
    for day in year:
        project.deliver(day, 2)
    project.build()
    project.deliver(year[200], 3)

    assert work_of(project) == {"orders": each("built", [year[200]]), "totals": each("built", year[200:207])}


def test_a_query_as_of_an_earlier_time_reads_what_was_published_then(built):
    from datetime import UTC, datetime

    then = datetime.now(UTC).isoformat()
    built.deliver(WEEK[0], 9)
    built.build()

    assert built.json("query", "SELECT count(*) AS n FROM orders", "--as-of", then) == [{"n": 9}]
    assert built.json("query", "SELECT count(*) AS n FROM orders", "--as-of", "2020-01-01") == [{"n": 0}]
    assert built.query("SELECT count(*) FROM orders") == [(15,)]
