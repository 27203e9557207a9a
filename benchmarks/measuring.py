"""What the benchmarks share: scratch projects, generated files, and the timing of whole processes."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.projects import COMMAND, ScratchProject

ORDER_COLUMNS = {
    "id": {"type": "text", "nullable": False},
    "shop": {"type": "text", "values": ["north", "south", "isles"]},
    "placed": "timestamp",
    "units": {"type": "integer", "min": 1},
    "price": {"type": "float", "min": 0},
    "note": "text",
}


@contextmanager
def scratch() -> Iterator[ScratchProject]:
    with tempfile.TemporaryDirectory(prefix="fullcount-") as folder:
        yield ScratchProject(Path(folder), None)


def orders(rows: int, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": np.char.add(f"{seed}-", random.permutation(rows).astype(str)),
            "shop": random.choice(["north", "south", "isles"], rows),
            "placed": pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 86_400, rows), "s"),
            "units": random.integers(1, 50, rows),
            "price": random.uniform(0, 500, rows).round(2),
            "note": random.choice(["", "gift", "leave with a neighbour"], rows),
        }
    )


def orders_feed(**settings: Any) -> dict[str, Any]:
    return {"files": "inbox/orders_{date}.*", "every": "day", "columns": ORDER_COLUMNS, "key": ["id"]} | settings


def timed(project: ScratchProject, *arguments: str, repeats: int = 1) -> float:
    """Time a fullcount command as a process of its own. It may hold partitions, but must not be a wrong call."""
    return timed_process([*COMMAND, *arguments], project.root, repeats)


def timed_process(command: list[str], folder: Path, repeats: int = 1) -> float:
    seconds = []
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            status = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors).returncode
            seconds.append(time.perf_counter() - start)
            errors.seek(0)
            if "Traceback" in (text := errors.read()) or status > 1:
                sys.exit(f"{command} failed: {text}")
    return statistics.median(seconds)


def timed_with_memory(command: list[str], folder: Path) -> tuple[float, int]:
    """Return its seconds, and the peak megabytes of all its processes together."""
    start, peak, process = time.perf_counter(), 0.0, subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, megabytes_in_use(folder))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"{command} failed.")
    return time.perf_counter() - start, round(peak)


def megabytes_in_use(root: Path) -> float:
    """Add up the proportional memory of the processes that work in the project's folder. Linux only."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if (process / "cwd").readlink() == root:
                total += int((process / "smaps_rollup").read_text().partition("Pss:")[2].split()[0])
    return total / 1024


def require_published(project: ScratchProject, asset: str, partitions: int) -> None:
    """A time means nothing if the work was refused."""
    states = list(project.states(asset).values())
    if states.count("published") < partitions:
        sys.exit(f"{asset}: {states.count('published')} of {partitions} published. {project.call('status').out}")


def show(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )
