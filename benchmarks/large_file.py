"""One large CSV file with a text key: seconds, and the peak memory of all the run's processes together.

python benchmarks/large_file.py [GIGABYTES...]
"""

import sys
import time

from measuring import COMMAND, orders, orders_feed, require_published, scratch, show, timed_with_memory


def measure(gigabytes: float) -> None:
    header, _, block = orders(200_000).to_csv(index=False).encode().partition(b"\n")
    blocks = round(gigabytes * 1e9 / len(block))
    with scratch() as project:
        project.declare(feeds={"orders": orders_feed(end="2025-01-01")})
        with project.deliver("2025-01-01", header + b"\n").open("ab") as file:
            for number in range(blocks):
                file.write((b"\n" + block).replace(b"\n0-", b"\n%d-" % number)[1:])
        time.sleep(2)  # until the file's time can be trusted
        seconds, peak = timed_with_memory([*COMMAND, "run"], project.root)
        require_published(project, "orders", 1)
        worker = project.attempts("orders")[0].peak_memory >> 20
        show(f"{gigabytes:g} GB, {blocks * 200_000:,} rows", seconds, peak, worker)


if __name__ == "__main__":
    show("file", "seconds", "peak MB, all processes", "peak MB, the worker")
    for size in sys.argv[1:] or ["0.5", "5"]:
        measure(float(size))
