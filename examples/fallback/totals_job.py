"""Add up orders by product. It stands in for a cluster job, which cannot start in a subnet that is full."""

import sys

import pyarrow.parquet as pq
from dagster_pipes import open_dagster_pipes

with open_dagster_pipes() as pipes:
    if int(sys.argv[1]) == 0:
        raise RuntimeError(f"IP_SPACE_EXHAUSTED: {pipes.extras['target']['name']} has no free addresses")

    orders = pq.read_table(pipes.extras["inputs"]["orders"])
    totals = orders.group_by("product").aggregate([("quantity", "sum")]).sort_by("product")
    pq.write_table(totals.rename_columns({"quantity_sum": "quantity"}), f"{pipes.extras['output']}/totals.parquet")
    pipes.report_asset_materialization({"rows": totals.num_rows})
