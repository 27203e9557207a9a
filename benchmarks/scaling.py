"""How cost grows with partitions and assets: a first run, one more period, and an idle look.

python benchmarks/scaling.py [days] [hours] [assets]
"""

import sys
import time
from statistics import median
from typing import Any

import dagster as dg
import pandas as pd
from measuring import ScratchProject, orders, orders_feed, require_published, scratch, show, timed

from fullcount.project.loader import load_project
from orchestration_assets import build_definitions
from orchestration_assets.runtime.home import open_instance

TOTALS = "SELECT shop, sum(units) AS units FROM orders GROUP BY 1"
FILE = orders(200).to_csv(index=False)
# The cadence, the partitions, and the datasets beside the feed.
SIZES = {
    "new project": [("day", 1, 1)],
    "days": [("day", 365, 1), ("day", 3650, 1)],
    "hours": [("hour", 876, 1), ("hour", 8760, 1)],
    "assets": [("day", 1, 199), ("day", 10, 19), ("day", 10, 199)],
}


def idle_tick(project: ScratchProject) -> float:
    definitions = build_definitions(project.root)
    with open_instance(load_project(project.root)) as instance:
        context = dg.build_sensor_context(instance=instance, definitions=definitions)
        start = time.perf_counter()
        requests = definitions.resolve_sensor_def("scratch_arrivals").evaluate_tick(context).run_requests
        seconds = time.perf_counter() - start
    assert not requests
    return seconds


def measure(cadence: str, partitions: int, datasets: int) -> None:
    spelling = "%Y-%m-%d" if cadence == "day" else "%Y-%m-%d_%H"
    times = pd.date_range(end=pd.Timestamp.now("UTC"), periods=partitions + 3, freq="D" if cadence == "day" else "h")
    feed = orders_feed(files=f"inbox/orders_{{date:{spelling}}}.csv", every=cadence)
    sections: dict[str, Any] = {f"totals_{n}": {"sql": TOTALS, "inputs": ["orders"]} for n in range(datasets)}
    with scratch() as project:
        project.declare(feeds={"orders": feed}, datasets=sections, arrivals={"settle": "0s"})

        def deliver(number: int) -> None:
            project.deliver(times[number].strftime(spelling), FILE.replace("\n0-", f"\n{number}-"))

        for number in range(partitions):
            deliver(number)
        time.sleep(2)  # until the files' times can be trusted
        first = timed(project, "run")
        additions = []
        for number in range(partitions, len(times)):
            deliver(number)
            additions.append(timed(project, "run"))
        one_more = median(additions)
        require_published(project, "totals_0", len(times))
        idle = timed(project, "run"), idle_tick(project), timed(project, "status")
        show(f"{partitions:,} {cadence}s, {datasets + 1} assets", first, one_more, *idle)


if __name__ == "__main__":
    show("project", "first run (s)", "one more period", "unchanged run", "idle sensor tick", "status")
    for name in sys.argv[1:] or SIZES:
        for size in SIZES[name]:
            measure(*size)
