"""A team's Dagster project, with its own assets and dbt models above and below those of fullcount.yaml."""

import random
from datetime import date
from pathlib import Path

import dagster as dg
import pandas as pd
from dagster_dbt import DbtCliResource, DbtProject, dbt_assets
from dagster_duckdb_pandas import DuckDBPandasIOManager

from orchestration_assets import FullcountResource, build_definitions, history_check, partitions_def

HERE = Path(__file__).parent
# With the partitions and the backfill policy of `orders`, Dagster puts an asset into the same run.
LIKE_ORDERS = {"partitions_def": partitions_def(HERE, "orders"), "backfill_policy": dg.BackfillPolicy.single_run()}

dbt_project = DbtProject(HERE / "dbt")
dbt_project.prepare_if_dev()


@dg.asset(**LIKE_ORDERS)
def download(context: dg.AssetExecutionContext) -> None:
    """Stands in for the shop system, with made-up orders."""
    (HERE / "inbox").mkdir(exist_ok=True)
    for day in context.partition_keys:
        draw = random.Random(day)
        orders = [
            (f"{day}-{n}", draw.choice(["north", "south"]), draw.choice(["bolt", "nut", "washer"]), draw.randint(1, 9))
            for n in range(draw.randint(490, 510))
        ]
        frame = pd.DataFrame(orders, columns=["order_id", "store", "product", "quantity"])
        frame.to_csv(HERE / f"inbox/orders_{day}.csv", index=False)


@dbt_assets(manifest=dbt_project.manifest_path, select="+catalogue")
def dbt_above(context: dg.AssetExecutionContext, dbt: DbtCliResource):
    (HERE / "inbox").mkdir(exist_ok=True)
    yield from dbt.cli(["build"], context=context).stream()


@dbt_assets(manifest=dbt_project.manifest_path, select="revenue")
def dbt_below(context: dg.AssetExecutionContext, dbt: DbtCliResource):
    yield from dbt.cli(["build", "--target", "with_fullcount"], context=context).stream()


@dg.asset(deps=["order_values"], metadata={"partition_expr": "day"}, **LIKE_ORDERS)
def large_orders(context: dg.AssetExecutionContext, fullcount: FullcountResource) -> pd.DataFrame:
    """The orders of a euro or more. They are stored by the team's own I/O manager."""
    days = [fullcount.read("order_values", day).assign(day=date.fromisoformat(day)) for day in context.partition_keys]
    return pd.concat(days).query("cents >= 100").drop(columns="_partition")


@dg.asset_check(asset="orders")
def has_both_stores(fullcount: FullcountResource) -> dg.AssetCheckResult:
    with fullcount.get_connection() as connection:
        ((stores,),) = connection.execute("SELECT count(DISTINCT store) FROM orders").fetchall()
    return dg.AssetCheckResult(passed=stores == 2)


defs = dg.Definitions.merge(
    build_definitions(HERE),
    dg.Definitions(
        assets=[download, dbt_above, dbt_below, large_orders],
        asset_checks=[has_both_stores, history_check(large_orders, segments=["store"])],
        resources={
            "fullcount": FullcountResource(project=str(HERE)),
            "dbt": DbtCliResource(project_dir=dbt_project),
            "io_manager": DuckDBPandasIOManager(database=str(HERE / "own.duckdb")),
        },
    ),
)
