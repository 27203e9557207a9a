"""One large CSV file with a text key: seconds, and the peak memory of all the run's processes together.

python benchmarks/large_file.py [GIGABYTES...]
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from measuring import orders, orders_feed, require_published, scratch, show


def megabytes_in_use(root: Path) -> float:
    """Add up the proportional memory of the processes that work in the project's folder. Linux only."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if (process / "cwd").readlink() == root:
                total += int((process / "smaps_rollup").read_text().partition("Pss:")[2].split()[0])
    return total / 1024


def measure(gigabytes: float) -> None:
    header, _, block = orders(200_000).to_csv(index=False).encode().partition(b"\n")
    blocks = round(gigabytes * 1e9 / len(block))
    with scratch() as project:
        project.declare(feeds={"orders": orders_feed(end="2025-01-01")})
        with project.deliver("2025-01-01", header + b"\n").open("ab") as file:
            for number in range(blocks):
                file.write((b"\n" + block).replace(b"\n0-", b"\n%d-" % number)[1:])
        time.sleep(2)  # until the file's time can be trusted
        start, peak, process = time.perf_counter(), 0.0, project.spawn("run", stdout=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, megabytes_in_use(project.root))
            time.sleep(0.1)
        seconds = time.perf_counter() - start
        require_published(project, "orders", 1)
        worker = project.attempts("orders")[0].peak_memory >> 20
        show(f"{gigabytes:g} GB, {blocks * 200_000:,} rows", seconds, round(peak), worker)


if __name__ == "__main__":
    show("file", "seconds", "peak MB, all processes", "peak MB, the worker")
    for size in sys.argv[1:] or ["0.5", "5"]:
        measure(float(size))
