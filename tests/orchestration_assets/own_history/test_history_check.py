"""The checks against history on an asset of a team's own, with no project file."""

from datetime import UTC, date, datetime, timedelta

import dagster as dg
import duckdb
import pandas as pd
import pytest
from dagster_duckdb import DuckDBResource
from support.in_dagster import QUIET, between
from support.projects import days

from fullcount.errors import UsageError
from orchestration_assets import history_check

DAYS = days(24)
DAILY = dg.DailyPartitionsDefinition(DAYS[0], end_date=days(25)[-1])


def sales(day, rows=1000):
    return pd.DataFrame({"id": [f"{day}-{n}" for n in range(rows)], "shop": [f"shop {n % 4}" for n in range(rows)]})


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


def verdicts(result):
    return {one.partition: one for one in result.get_asset_check_evaluations()}


def test_a_new_check_learns_from_the_past_fails_a_short_day_stops_what_is_below_and_takes_an_acceptance(
    instance, tmp_path
):
    database, sizes, read_days, below = str(tmp_path / "own.duckdb"), {DAYS[-2]: 300, DAYS[-1]: 300}, [], []

    @dg.asset(partitions_def=DAILY, backfill_policy=dg.BackfillPolicy.single_run())
    def orders(context) -> None:
        with duckdb.connect(database) as connection:
            for day in context.partition_keys:
                connection.register("new", sales(day, sizes.get(day, 1000)))
                connection.execute(f'CREATE OR REPLACE TABLE "{day}" AS FROM new')

    def read(partition, own: DuckDBResource):
        read_days.append(partition)
        with own.get_connection() as connection:
            yield connection.sql(f'FROM "{partition}" ORDER BY hash(id || {len(read_days)})')

    report = dg.asset(name="report", deps=[orders])(lambda: below.append(True))
    options = {
        "instance": instance,
        "run_config": QUIET,
        "raise_on_error": False,
        "resources": {"own": DuckDBResource(database=database)},
    }
    dg.materialize([orders], tags=between(DAYS[0], DAYS[-4]), **options)
    definitions = [orders, history_check(orders, read, segments=["shop"]), report]

    result = dg.materialize(definitions, tags=between(DAYS[-3], DAYS[-2]), **options)

    good, short = verdicts(result)[DAYS[-3]], verdicts(result)[DAYS[-2]]
    assert (good.passed, good.description) == (
        True,
        "It has 1,000 rows. It was compared with 21 earlier partitions, and is like them.",
    )
    assert (short.passed, result.success, below) == (False, False, [])
    assert "It has 300 rows, 70% short" in short.description and "fullcount/accept" in short.description
    assert read_days == DAYS[:-1]

    accepted = dg.materialize(
        definitions, partition_key=DAYS[-2], tags={"fullcount/accept": "two shops shut"}, **options
    )
    again = dg.materialize(definitions, tags=between(DAYS[-2], DAYS[-1]), **options)

    assert verdicts(accepted)[DAYS[-2]].description.endswith("two shops shut")
    assert (again.success, below, read_days[23:]) == (True, [True, True], [DAYS[-2], *DAYS[-2:]])


def test_without_a_function_the_io_manager_loads_each_partition_and_one_sent_again_fails(instance, tmp_path):
    @dg.asset(partitions_def=DAILY)
    def orders(context):
        return sales(min(context.partition_key, DAYS[1]))

    resources = {"io_manager": dg.FilesystemIOManager(base_dir=str(tmp_path))}
    job = dg.Definitions(
        [orders], asset_checks=[history_check(orders)], resources=resources
    ).resolve_implicit_global_asset_job_def()
    results = [job.execute_in_process(QUIET, instance, day, raise_on_error=False) for day in DAYS[:3]]
    alone = job.get_subset(asset_selection=set(), asset_check_selection={dg.AssetCheckKey(orders.key, "history")})

    assert [result.success for result in results] == [True, True, False]
    assert "too few to judge its size by" in verdicts(results[1])[DAYS[1]].description
    said = verdicts(alone.execute_in_process(QUIET, instance, raise_on_error=False))[None].description
    assert f"Fails on {DAYS[2]}. It is the delivery of {DAYS[1]}, sent again." in said


def test_a_table_without_partitions_is_judged_by_its_last_whole_day(instance):
    yesterday = datetime.now(UTC).date() - timedelta(1)

    def read(start):
        return sales(
            start.date(), 0 if start.date() < yesterday - timedelta(20) else 200 if start.date() == yesterday else 500
        )

    table = dg.asset(name="table")(lambda: None)
    result = dg.materialize([table, history_check("table", read, learn_from=25)], QUIET, instance, raise_on_error=False)

    assert "It has 200 rows, 60% short" in verdicts(result)[None].description


def test_an_empty_table_and_a_repeated_key_fail(instance):
    def said(rows):
        definitions = [dg.asset(name="table")(lambda: None), history_check("table", lambda: rows, key=["day"])]
        return verdicts(dg.materialize(definitions, QUIET, instance, raise_on_error=False))[None]

    assert said([{"day": date(2025, 3, 3), "took": timedelta(1)}]).passed
    assert not said([]).passed
    assert "day" in said([{"day": date(2025, 3, 3)}] * 2).description


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"segmnts": ["shop"]}, "Did you mean `segments`"),
        ({"partitions_def": dg.StaticPartitionsDefinition(["a"])}, "hourly, daily, weekly or monthly partitions"),
        ({"every": "year"}, "`every` must be one of"),
    ],
)
def test_a_wrong_setting_is_refused_when_the_check_is_defined(options, message):
    with pytest.raises(UsageError, match=message):
        history_check("orders", **options)
