"""A team's own assets and checks, above, between and below ours."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import dagster as dg
import duckdb
import pytest
from support.in_dagster import between, keys
from support.projects import daily_feed, days

from fullcount.errors import FullcountError
from fullcount.ledger.runs import runs_where
from fullcount.site import open_site
from orchestration_assets import FullcountResource, partitions_def

DAYS = FIRST, SECOND, LAST = days(3)
DAMAGED = "id,n\na,many\n"
GREEN, RED = "MATERIALIZED", "FAILED"


def declare(project, orders=(), **datasets):
    feeds = {
        "orders": daily_feed(start=FIRST, end=LAST, **dict(orders)),
        "stock": daily_feed("stock", start=FIRST, end=LAST),
    }
    project.declare(feeds=feeds, datasets=datasets, arrivals={"settle": "0s"})


def deliver(project, damaged=()):
    for feed in ("orders", "stock"):
        for day in DAYS:
            project.deliver(day, DAMAGED if (feed, day) in damaged else 3, feed)


def daily(project, name, deps, work=lambda context: None):
    settings = {
        "partitions_def": partitions_def(project.root, "orders"),
        "backfill_policy": dg.BackfillPolicy.single_run(),
    }

    @dg.asset(name=name, deps=deps, **settings)
    def own(context) -> None:
        work(context)

    return own


def test_own_assets_run_above_between_and_below_ours_and_each_partition_is_announced_once(project, team):
    late = {"sql": "FROM orders", "inputs": ["orders"], "deps": ["own/middle"]}
    declare(project, {"deps": "download"}, late=late)
    for day in DAYS:  # nothing makes this feed wait for the download
        project.deliver(day, 3, "stock")
    seen = {}

    def count(context):
        with FullcountResource(project=str(project.root)).get_connection() as connection:
            seen[context.asset_key.path[-1]] = connection.execute("SELECT count(*) FROM late").fetchall()[0][0]

    middle = daily(project, "middle", ["orders"], count).with_attributes(
        asset_key_replacements={dg.AssetKey("middle"): dg.AssetKey(["own", "middle"])}
    )
    team.own = [
        daily(project, "download", [], lambda _: deliver(project)),
        middle,
        daily(project, "last", ["late"], count),
    ]

    result = team.materialize(tags=between(FIRST, LAST))

    assert (result.success, seen) == (True, {"middle": 0, "last": 9})
    assert team.announced("orders") == team.announced("late") == team.announced("last") == DAYS
    versions = {
        event.materialization.tags["dagster/data_version"]
        for event in result.get_asset_materialization_events()
        if event.asset_key == dg.AssetKey("orders")
    }
    assert len(versions) == 3
    with open_site(project.root) as site:
        (run,) = runs_where(site.ledger)
    assert {name: counts["built"] for name, counts in run.counts.items()} == {"orders": 3, "stock": 3, "late": 3}


def test_a_held_day_stops_only_what_reads_it_and_the_run_still_fails(project, team):
    declare(project, totals={"sql": "SELECT count(*) AS n FROM orders", "inputs": ["orders"]})
    deliver(project, damaged=[("orders", SECOND)])
    team.own = [daily(project, "below_held", ["orders"]), daily(project, "below_clean", ["stock"])]

    result = team.materialize(tags=between(FIRST, LAST))

    (failure,) = result.get_step_failure_events()
    assert f"orders {SECOND} held" in failure.step_failure_data.error.message
    assert (team.announced("below_clean"), team.announced("below_held")) == (DAYS, [])
    assert team.colours("orders", DAYS) == team.colours("totals", DAYS) == [GREEN, RED, GREEN]
    assert team.materialize("orders", "below_held", partition_key=LAST).success
    assert team.announced("below_held") == [LAST]


def test_nothing_runs_below_a_day_whose_file_has_not_come(project, team):
    declare(project)
    team.own = [daily(project, "below", ["orders"])]

    result = team.materialize("orders", "below", partition_key=FIRST)

    assert team.announced("below") == []
    assert any(
        "not built. No file has arrived" in entry.user_message for entry in team.instance.all_logs(result.run_id)
    )


def test_the_sensors_run_brings_a_teams_checks_also_below_a_partitioned_asset_of_theirs(project, team):
    declare(project, {"deps": ["download"]})
    looked_at = []

    @dg.asset_check(asset="orders")
    def whole(fullcount: FullcountResource):
        return dg.AssetCheckResult(passed=len(fullcount.read("orders")) == 9)

    @dg.asset_check(asset="orders", partitions_def=partitions_def(project.root, "orders"))
    def each_day(context):
        looked_at.append(context.partition_key)
        return dg.AssetCheckResult(passed=True)

    team.own = [daily(project, "download", [], lambda _: deliver(project)), whole, each_day]
    team.materialize("download", partition_key=FIRST)

    (result,) = team.follow("arrivals")

    assert result.success
    assert [one.passed for one in result.get_asset_check_evaluations() if one.check_name == "whole"] == [True]
    tick = team.tick("checks")
    assert all(team.launch(request).success for request in tick.run_requests)
    assert (looked_at, team.tick("checks", tick.cursor).run_requests) == (DAYS, [])


def test_an_eager_asset_is_requested_when_yesterday_is_published_and_not_while_it_is_held(project, team):
    yesterday = str(datetime.now(UTC).date() - timedelta(1))
    project.declare(feeds={"orders": daily_feed(start=yesterday)}, arrivals={"settle": "0s"})
    eager = {"deps": ["orders"], "automation_condition": dg.AutomationCondition.eager()}
    each_day = dg.asset(name="each_day", partitions_def=partitions_def(project.root, "orders"), **eager)(lambda: None)
    team.own, cursor = [each_day, dg.asset(name="whole", **eager)(lambda: None)], None

    def requested_after(content):
        nonlocal cursor
        if content:
            project.deliver(yesterday, content)
            team.follow("arrivals")
        result = dg.evaluate_automation_conditions(team.definitions(), team.instance, cursor=cursor)
        cursor = result.cursor
        return result.total_requested

    assert [requested_after(content) for content in (None, DAMAGED, 3)] == [0, 0, 2]


def test_today_is_a_partition_only_of_a_feed_that_delivers_within_the_day(project):
    today = datetime.now(UTC).date()
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(today - timedelta(1), 2)
    assert partitions_def(project.root, "orders") == dg.DailyPartitionsDefinition(str(today - timedelta(1)))
    project.deliver(today, 3)
    assert partitions_def(project.root, "orders").get_last_partition_key() == str(today)


def test_what_is_announced_can_already_be_read_from_the_warehouse(project, team, monkeypatch):
    declare(project)
    deliver(project)
    store, seen = team.instance.event_log_storage.store_event, []

    def store_and_look(entry):
        store(entry)
        if made := entry.asset_materialization:
            with duckdb.connect(project.root / ".fullcount/warehouse.duckdb", read_only=True) as warehouse:
                sql = f"SELECT count(*) FROM {made.asset_key.path[0]} WHERE _partition = ?"
                seen.append(warehouse.execute(sql, [made.partition]).fetchall()[0][0])

    monkeypatch.setattr(team.instance.event_log_storage, "store_event", store_and_look)

    assert team.materialize(tags=between(FIRST, LAST)).success
    assert seen == [3] * 6


def test_the_resource_goes_by_the_ledger_and_reads_one_partition_as_a_frame(project, tmp_path_factory):
    declare(project)
    project.deliver(FIRST, 2)
    project.deliver(SECOND, DAMAGED)
    project.build()
    project.call("skip", "orders", LAST, "--reason", "the shop was shut")
    (project.root / ".fullcount/warehouse.duckdb").unlink()
    own_file = tmp_path_factory.mktemp("own") / "own.duckdb"
    resource = FullcountResource(project=str(project.root), database=str(own_file))

    assert resource.read("orders", FIRST)["n"].tolist() == resource.read("orders")["n"].tolist() == [0, 1]
    assert (len(skipped := resource.read("orders", LAST)), list(skipped)) == (0, ["id", "n", "_partition"])
    for arguments, message in ((("orders", SECOND), "it is held"), (("order",), "Did you mean `orders`")):
        with pytest.raises(FullcountError, match=message):
            resource.read(*arguments)
    with resource.get_connection() as connection:
        connection.execute("CREATE TABLE mine AS FROM orders")
    with duckdb.connect(own_file) as connection:
        assert connection.execute("SHOW TABLES").fetchall() == [("mine",)]


def test_readers_with_different_windows_each_have_their_own_mapping(project, team):
    windows = {"short": 2, "long": 3, "same": None}
    inputs = {name: {"asset": "orders", "window": size, "allow_gaps": True} for name, size in windows.items()}
    declare(project, **{name: {"sql": "FROM orders", "inputs": [item]} for name, item in inputs.items()})
    graph = team.definitions().resolve_asset_graph()

    assert [graph.get_partition_mapping(*keys(name, "orders")).start_offset for name in windows] == [-1, -2, 0]


@pytest.mark.parametrize(("deps", "message"), [("stock", "Use `inputs`"), ("a//b", "not a Dagster asset key")])
def test_deps_refuses_our_own_assets_and_what_is_no_key(project, deps, message):
    declare(project, {"deps": deps})

    assert message in project.call("check").text


def test_a_teams_module_that_hides_one_of_our_packages_is_named(project):
    declare(project)
    project.write("sensors.py", "")
    script = "from orchestration_assets import build_definitions; build_definitions('.')"

    done = subprocess.run([sys.executable, "-c", script], cwd=project.root, capture_output=True, text=True)

    assert "sensors.py hides fullcount's own package `sensors`" in done.stderr
