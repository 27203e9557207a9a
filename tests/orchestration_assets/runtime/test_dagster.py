import subprocess
import sys
from datetime import UTC, datetime
from itertools import islice

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest
from support.in_dagster import Team, between
from support.projects import daily_feed, days

from fullcount.project.loader import load_project
from orchestration_assets import build_definitions
from orchestration_assets.runtime.home import open_instance

GOOD, BAD, LAST = days(3)
ORDERS, TOTALS = dg.AssetKey("orders"), dg.AssetKey("totals")


def declare(project, sql="SELECT sum(n) AS total FROM orders", **settings):
    project.declare(
        owner="data@example.org",
        feeds={"orders": daily_feed(end=LAST, description="One row for each order.")},
        datasets={
            "totals": {"sql": sql, "inputs": ["orders"]},
            "windowed": {"sql": "FROM totals", "inputs": [{"asset": "totals", "window": 2, "allow_gaps": True}]},
        },
        **settings,
    )


@pytest.fixture
def shop(project):
    declare(project, arrivals={"settle": "0s"})
    for day, content in ((GOOD, 2), (BAD, "id,n\na,[x](http://example.org)\n"), (LAST, 3)):
        project.deliver(day, content)
    return project


def own_instance(project):
    return open_instance(load_project(project.root))


def statuses(project, instance, key):
    return Team(project, instance).colours(key.to_user_string(), [GOOD, BAD, LAST])


def check_history(instance, name):
    key = dg.AssetCheckKey(ORDERS, name)
    return [
        record.evaluation
        for record in instance.event_log_storage.get_asset_check_execution_history(key, 100)
        if record.status.value != "PLANNED"
    ]


def test_one_run_gives_each_partition_its_own_verdict(shop):
    assert shop.call("run").status == 1

    with own_instance(shop) as instance:
        assert len(instance.get_runs()) == 1
        assert statuses(shop, instance, ORDERS) == ["MATERIALIZED", "FAILED", "MATERIALIZED"]
        assert statuses(shop, instance, TOTALS) == ["MATERIALIZED", None, "MATERIALIZED"]
        newest, *others = check_history(instance, "schema")
        assert (newest.partition, newest.passed) == (BAD, False)
        assert newest.description.startswith("`` "), "a link in a file must stay text"
        assert newest.metadata["failing_rows"].records[0].data["place"] == f"orders_{BAD}.csv line 2"
        assert sorted((result.partition, result.passed) for result in others) == [(GOOD, True), (LAST, True)]
        made = instance.fetch_materializations(ORDERS, 1).records[0].asset_materialization
        assert made.metadata["dagster/partition_row_count"].value == 3
        assert made.tags["dagster/data_version"] == shop.attempts("orders")[-1].result.artifact.rows_digest


def test_a_range_on_a_teams_own_instance_builds_just_that_range_and_shows_reuse_as_reuse(shop):
    with dg.instance_for_test() as instance:
        assert not Team(shop, instance).materialize("orders", "totals", tags=between(GOOD, BAD)).success
        assert statuses(shop, instance, ORDERS) == ["MATERIALIZED", "FAILED", None]

        assert Team(shop, instance).materialize("totals", partition_key=GOOD).success
        made = instance.fetch_materializations(TOTALS, 1).records[0].asset_materialization
        assert made.metadata["work"].value == "reused"
        assert "seconds" not in made.metadata


def test_the_definitions_describe_the_assets_and_merge_into_a_teams_own(shop):
    @dg.asset(deps=[TOTALS])
    def theirs():
        return 1

    merged = dg.Definitions.merge(build_definitions(shop.root), dg.Definitions(assets=[theirs]))

    dg.Definitions.validate_loadable(merged)
    orders = merged.resolve_asset_graph().get(ORDERS)
    assert (orders.group_name, orders.owners, orders.description) == (
        "feeds",
        ["data@example.org"],
        "One row for each order.",
    )
    assert [column.name for column in orders.metadata["dagster/column_schema"].columns] == ["id", "n"]
    assert orders.metadata["rebuild"] == "fullcount run orders --from FIRST --to LAST --force"
    assert orders.metadata["started by"] == (
        "the sensor scratch_arrivals, when its source has changed; the schedule scratch_daily"
    )
    assert {automation.default_status.value for automation in (*merged.schedules, *merged.sensors)} == {"RUNNING"}


def test_no_two_assets_share_a_description(project, trips):
    trips(sections={"datasets": {name: {"sql": "FROM trips", "inputs": ["trips"]} for name in ("one", "other")}})
    text = (project.root / "fullcount.yaml").read_text()
    project.write("fullcount.yaml", text.replace("  trip_time:\n", "  trip_time:\n    description: In minutes.\n"))

    descriptions = [spec.description for spec in build_definitions(project.root).resolve_all_asset_specs()]

    assert len(set(descriptions)) == len(descriptions) == 8


def test_stale_markers_agree_with_the_dry_run(shop):
    def stale():
        graph = build_definitions(shop.root).resolve_asset_graph()
        with own_instance(shop) as instance:
            resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
            return [day for day in (GOOD, LAST) if resolver.get_status(TOTALS, day).value == "STALE"]

    def due():
        return [step["partition"] for step in shop.json("run", "totals", "--dry-run")]

    shop.call("run")
    assert stale() == due() == []
    shop.deliver(LAST, 4)
    shop.call("run", "orders")
    assert stale() == due() == [LAST]
    declare(shop, "SELECT max(n) AS total FROM orders")
    assert stale() == due() == [GOOD, LAST]
    shop.call("run", "totals")
    assert stale() == due() == []


def test_the_arrivals_sensor_waits_for_a_file_to_settle_then_builds_only_what_it_affects(shop, team):
    shop.build()
    assert team.follow("arrivals") == []
    shop.deliver(BAD, 2)
    declare(shop, arrivals={"settle": "1h"})
    assert team.follow("arrivals") == []

    declare(shop, arrivals={"settle": "0s"})
    (result,) = team.follow("arrivals")

    assert (result.success, team.follow("arrivals")) == (True, [])
    built = [
        (name, a.partition)
        for name in ("orders", "totals", "windowed")
        for a in shop.attempts(name)
        if a.run_id == result.run_id
    ]
    assert built == [("orders", BAD), ("totals", BAD), ("windowed", BAD), ("windowed", LAST)]


def test_a_retracted_partition_does_not_stay_green(shop):
    shop.call("run")
    shop.call("retract", "orders", LAST, "--reason", "a test export")
    shop.call("run")

    with own_instance(shop) as instance:
        assert statuses(shop, instance, TOTALS) == ["MATERIALIZED", None, "FAILED"]


def test_schedules_tick_once_a_period_in_the_projects_zone_across_clock_changes(project):
    from dagster._utils.schedules import schedule_execution_time_iterator

    hourly = daily_feed(files="h/{date:%Y%m%d%H}", every="hour")
    project.declare(timezone="Europe/London", feeds={"orders": daily_feed(), "clicks": hourly})

    def ticks(name, start, count):
        schedule = next(s for s in build_definitions(project.root).schedules if s.name == name)
        times = schedule_execution_time_iterator(start.timestamp(), schedule.cron_schedule, schedule.execution_timezone)
        return [moment.astimezone(UTC).strftime("%d %H") for moment in islice(times, count)]

    assert ticks("scratch_daily", datetime(2025, 3, 29, 12, tzinfo=UTC), 2) == ["30 00", "30 23"]
    assert ticks("scratch_daily", datetime(2025, 10, 25, 12, tzinfo=UTC), 2) == ["25 23", "27 00"]
    assert ticks("scratch_hourly", datetime(2025, 10, 26, tzinfo=UTC), 3) == ["26 00", "26 01", "26 02"]


def test_every_name_that_dagster_refuses_is_refused_in_the_project_file(project):
    from dagster._core.definitions.utils import DISALLOWED_NAMES

    for name in DISALLOWED_NAMES:
        project.declare(feeds={"orders": daily_feed(), name: daily_feed()})

        assert "Dagster keeps the name" in project.call("status").err


def test_commands_that_need_no_dagster_do_not_import_it(shop):
    shop.call("run")
    script = (
        "import sys\nfrom fullcount_cli.main import main\n"
        "for call in (['--help'], ['status'], ['query', 'FROM orders'], ['run'], ['run', '--dry-run']):\n"
        "    try: main(call)\n    except SystemExit: pass\n"
        "sys.exit('dagster' in sys.modules)"
    )

    assert subprocess.run([sys.executable, "-c", script], cwd=shop.root, capture_output=True).returncode == 0
