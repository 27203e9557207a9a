"""The flight year on one and on two Celery workers, and what publishing costs in PostgreSQL's write lock.

python benchmarks/cluster.py
"""

import os
import time
from contextlib import ExitStack
from dataclasses import replace

from measuring import scratch, show
from support.cluster import Cluster, serving, start_cluster
from support.flights import flight_days, flights_feed
from support.processes import eventually

from fullcount.ledger.attempts import heads_of, record
from fullcount.ledger.runs import runs_where
from fullcount.records import Attempt, Status
from fullcount.site import Site, open_site


def backfill(cluster: Cluster, files: dict[str, str], workers: int) -> None:
    with scratch() as project, ExitStack() as services:
        shared = cluster.settings(broker=cluster.broker, runs=workers)
        project.declare(feeds={"flights": flights_feed()}, shared=shared, arrivals={"settle": "0s"}, workers=1)
        for day, content in files.items():
            project.deliver(day, content, feed="flights")
        site = services.enter_context(open_site(project.root))
        for part in [*["worker"] * workers, "daemon"]:
            services.enter_context(serving(project, part))
        eventually(lambda: len(heads_of(site.ledger, "flights")) == len(files), seconds=900)
        eventually(lambda: all(run.finished_at for run in runs_where(site.ledger)))
        runs = runs_where(site.ledger)
        seconds = max(run.finished_at or 0 for run in runs) - runs[0].started_at
        show(f"{workers} worker(s)", seconds, f"{len(files) / seconds:.1f} partitions/s")
        if workers == 2:
            ledger_cost(site, [a for a in project.attempts("flights") if a.status is Status.PUBLISHED])


def ledger_cost(site: Site, attempts: list[Attempt]) -> None:
    for size in (1, 50):
        for name, is_stored in (("without", lambda _: True), ("with", site.store.holds_now)):
            batches = [attempts[start : start + size] for start in range(0, 100, size)]
            start = time.perf_counter()
            for batch in batches:
                assert all(record(site.ledger, [(replace(a, asset=f"{name}{size}"), None) for a in batch], is_stored))
            show(
                f"batches of {size}, {name} the look at S3", f"{(time.perf_counter() - start) * 10:.2f} ms a partition"
            )


if __name__ == "__main__":
    with start_cluster() as started:
        os.environ.update(started.environment)
        year = flight_days()
        for count in (1, 2):
            backfill(started, year, count)
