"""Feeds that ask a database or a function, as Dagster builds and shows them."""

import sqlite3
from contextlib import closing
from datetime import date

from support.dagster_ui import form_in
from support.in_dagster import between
from support.projects import days

from orchestration_assets import FullcountResource

DAYS = FIRST, LAST = days(2)
DAILY = {"every": "day", "start": FIRST, "end": LAST}
GREEN, RED = "MATERIALIZED", "FAILED"
SOURCES = f"""\
def payments(partition):
    print("asking for page 1")
    yield [{{"id": partition, "cents": cents_of(partition)}}]

def cents_of(day):
    return {{"{FIRST}": 5}}[day]
"""


def test_a_function_that_raises_shows_its_output_and_traceback_for_that_day_alone(project, team):
    project.write("sources.py", SOURCES)
    columns = {"id": "text", "cents": "integer"}
    project.declare(feeds={"payments": {"python": "sources.py:payments", "columns": columns, **DAILY}})

    for _ in range(2):  # the second run has nothing new to record
        (failure,) = team.materialize(tags=between(FIRST, LAST)).get_step_failure_events()

        message = failure.step_failure_data.error.message
        assert f"[payments {LAST}] asking for page 1" in message
        assert "line 3, in payments" in message and "line 6, in cents_of" in message
        assert team.colours("payments", DAYS) == [GREEN, RED]
    assert f"[payments {LAST}] asking for page 1" in project.spawn("run").communicate()[0]


def test_a_day_that_shrinks_in_a_database_is_held_and_turned_down_through_its_link(project, team):
    def change(script):
        with closing(sqlite3.connect(project.root / "shop.db")) as database:
            database.executescript(script)

    rows = ", ".join(f"({number}, '{DAYS[number % 2]}')" for number in range(20))
    change(f"CREATE TABLE orders (id integer, placed text); INSERT INTO orders VALUES {rows}")
    source = {"database": "sqlite:///shop.db", "table": "orders", "date_column": "placed"}
    project.declare(feeds={"orders": {**source, "columns": {"id": "integer", "placed": "date"}, **DAILY}})
    (spec,) = team.definitions().resolve_all_asset_specs()
    assert team.definitions().resolve_sensor_def("scratch_compare_orders").name in spec.metadata["started by"]
    assert [result.success for result in team.follow("arrivals")] == [True]
    change(f"DELETE FROM orders WHERE placed = '{LAST}' AND id > 5")
    assert team.execute_checks("orders").success, "the source is not asked"

    assert not team.materialize("orders", partition_key=LAST).success
    assert team.colours("orders", DAYS) == [GREEN, RED]

    ways_out = team.headline("orders", "all-clear").description
    assert ("set once to true" in ways_out, "--once" in ways_out) == (True, False)
    form = form_in(ways_out, "remove")
    decide = team.definitions().resolve_job_def("scratch_decide")
    assert decide.execute_in_process(form | {"author": "lead", "reason": "it was purged"}).success
    assert team.materialize("orders", partition_key=LAST).success
    assert team.colours("orders", DAYS) == [GREEN, GREEN]
    assert project.attempts("orders")[-1].result.rows_out == 10
    assert len(FullcountResource(project=str(project.root)).read("orders", date.fromisoformat(LAST))) == 10
