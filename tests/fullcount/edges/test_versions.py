import duckdb
import pytest
from support.projects import daily_feed, days

FIRST, SECOND = days(2)


@pytest.fixture
def corrected(project):
    """The second day has been corrected, and its new total is held."""
    total = {
        "sql": "SELECT sum(n) AS n FROM orders",
        "inputs": ["orders"],
        "columns": {"n": {"type": "integer", "max": 9}},
    }
    both = "SELECT (SELECT sum(n) FROM orders) AS rows, (SELECT sum(n) FROM doubled) / 2 AS totals"
    everything = [{"asset": name, "window": "all"} for name in ("orders", "doubled")]
    datasets = {
        "total": total,
        "doubled": {"sql": "SELECT 2 * n AS n FROM total", "inputs": ["total"]},
        "both": {"sql": both, "inputs": everything},
        "only_totals": {"sql": "SELECT sum(n) AS n FROM doubled", "inputs": everything[1:]},
    }
    project.declare(feeds={"orders": daily_feed(end=SECOND)}, datasets=datasets)
    project.deliver(FIRST, "id,n\na,1\n")
    project.deliver(SECOND, "id,n\nb,2\n")
    project.build()
    project.deliver(FIRST, "id,n\na,3\n")
    project.deliver(SECOND, "id,n\nb,20\n")
    return project


def test_nothing_is_built_from_a_day_together_with_a_result_of_its_older_version(corrected):
    called = corrected.call("run")

    assert f"both waits: Its input doubled {SECOND} was built from an older version of orders {SECOND}" in called.out
    assert corrected.query('SELECT rows, totals FROM "both"') == [(3, 3)]
    assert corrected.query("SELECT n FROM only_totals") == [(10,)]

    corrected.deliver(SECOND, "id,n\nb,4\n")
    corrected.build()
    assert (corrected.query('SELECT rows, totals FROM "both"'), corrected.query("FROM _behind")) == ([(7, 7)], [])


def test_readers_can_see_that_a_result_is_behind_its_inputs(corrected):
    corrected.build()

    note = f"doubled {SECOND} was built before the last change to orders {SECOND}."
    assert note in corrected.call("query", "FROM doubled").err
    assert corrected.standing("doubled", SECOND)["is_behind"] and not corrected.standing("doubled", FIRST)["is_behind"]
    with duckdb.connect(corrected.root / ".fullcount/warehouse.duckdb", read_only=True) as warehouse:
        rows = warehouse.sql("SELECT asset, _partition, changed_partitions FROM _behind WHERE changed = 'orders'")
        assert ("only_totals", "", [SECOND]) in rows.fetchall()
