"""Time the commands of review on a long history, and on one of half the length.

    python benchmarks/review_commands.py [ASSETS [DAYS]]

The ledger is written directly, with a stand-in for each artifact, because building it would take hours.
Each tenth asset is a feed, followed by a chain of datasets that ends in a window of seven days.
"""

import os
import subprocess
import sys
import time
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from fullcount.digests import digest_of_text
from fullcount.ledger.attempts import heads_of, record
from fullcount.ledger.runs import Ending, begin_run, end_run
from fullcount.records import Artifact, Attempt, Pinned, Result, Status, Work
from fullcount.site import Site, open_site

CHAIN, WINDOW = 10, 7


def declare(root: Path, assets: int, days: list[str]) -> None:
    feeds, datasets = {}, {}
    for number in range(assets):
        name, parent = f"a{number}", f"a{number - 1}"
        if number % CHAIN == 0:
            files = f"inbox/{name}_{{date:%Y-%m-%d}}.csv"
            feeds[name] = {
                "files": files,
                "every": "day",
                "start": days[0],
                "end": days[-1],
                "columns": {"n": "integer"},
            }
        else:
            size = WINDOW if number % CHAIN == CHAIN - 1 else 1
            datasets[name] = {"sql": f"SELECT n FROM {parent}", "inputs": [{"asset": parent, "window": size}]}
    settings = {"name": "long", "retention": "0", "feeds": feeds, "datasets": datasets}
    (root / "fullcount.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))


def stand_in(site: Site, text: str) -> Artifact:
    staged = site.project.state_folder / "staged.parquet"
    pq.write_table(pa.table({"n": [1], "_partition": [text]}), staged)
    return site.store.put(staged)


def fill(site: Site, days: list[str]) -> None:
    """Publish every partition, and then hold a correction of one day in a run of its own."""
    artifacts, now = {day: stand_in(site, day) for day in days}, datetime.now(UTC)
    for day in days:
        stand_in(site, f"garbage {day}")
    begin_run(site.ledger, "backfill", "command")
    for name, asset in site.project.assets.items():
        served = (
            [head.served for _, head in sorted(heads_of(site.ledger, asset.parents[0]).items())]
            if asset.parents
            else []
        )
        size = asset.inputs[0].size or 1 if asset.inputs else 1
        attempts = []
        for stop, day in list(enumerate(days, start=1))[size - 1 :]:
            inputs = tuple(
                Pinned(item.name, item.asset, tuple(filter(None, served[stop - size : stop]))) for item in asset.inputs
            )
            parts = {f"input {pinned.name}": pinned.digest for pinned in inputs}
            result = Result(artifacts[day], rows_in=size, rows_out=1)
            attempt = Attempt(
                name, day, "backfill", Status.PUBLISHED, now, Work.BUILT, digest_of_text(name + day), parts
            )
            attempts.append((replace(attempt, inputs=inputs, result=result), None))
        record(site.ledger, attempts, lambda _: True)
    end_run(site.ledger, "backfill", Ending.FINISHED, {})
    begin_run(site.ledger, "correction", "command")
    day = days[len(days) // 2]
    held = Attempt("a0", day, "correction", Status.HELD, now, note="It is short.")
    record(site.ledger, [(held, heads_of(site.ledger, "a0")[day])], lambda _: True)
    end_run(site.ledger, "correction", Ending.FINISHED, {})


def measure(root: Path, command: str) -> str:
    started = time.perf_counter()
    arguments = [sys.executable, "-P", "-m", "fullcount_cli", *command.split()]
    process = subprocess.Popen(arguments, cwd=root, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return f"{seconds:6.1f} s {cpu:6.1f} s CPU"


def main(assets: int = 200, length: int = 3650) -> None:
    for count in (length // 2, length):
        days = [str(date(2015, 1, 1) + timedelta(offset)) for offset in range(count)]
        day = days[count // 2]
        with TemporaryDirectory() as folder:
            declare(Path(folder), assets, days)
            with open_site(folder) as site:
                fill(site, days)
            print(f"{assets} assets, {count:,} days")
            for command in (
                *("check", "graph --format html", "explain last", f"explain a0 {day}", "explain backfill"),
                *("verify", "gc --dry-run", "gc", f"retract a0 {day} --reason wrong"),
            ):
                print(f"  {command:40}{measure(Path(folder), command)}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
