"""Time `fullcount watchdog --once` over 100 assets of 1,000 partitions each, beside `import dagster`.

python benchmarks/watchdog_pass.py [FOLDER]

The ledger is filled directly, since the watchdog reads nothing else. A FOLDER that is given is kept, and reused.
"""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

ASSETS, PARTITIONS, ROUNDS = 100, 1000, 5
MOST_RATIO, MOST_MEGABYTES = 2, 150
WATCHDOG = ["-P", "-m", "fullcount_cli", "watchdog", "--once"]


def day(age: int) -> str:
    return str(datetime.now(UTC).date() - timedelta(age))


def declare(root: Path, delay: str, channel: str = "") -> None:
    """Ten feeds, each with a chain of nine datasets. Every asset has a deadline of its own."""
    feed = 'files: "inbox/{date:%Y-%m-%d}.csv", every: day, columns: {n: integer}'
    feeds = [f"  a{n}: {{{feed}, fresh_by: {delay}}}" for n in range(0, ASSETS, 10)]
    datasets = [
        f"  a{n}: {{sql: SELECT n FROM a{n - 1}, inputs: [a{n - 1}], fresh_by: {delay}}}"
        for n in range(ASSETS)
        if n % 10
    ]
    lines = ["name: large", f"alerts: [{channel}]", "feeds:", *feeds, "datasets:", *datasets]
    (root / "fullcount.yaml").write_text("\n".join(lines))


def fill(root: Path) -> None:
    from fullcount.digests import digest_of_text
    from fullcount.ledger.attempts import record
    from fullcount.records import Attempt, Result, Status
    from fullcount.site import open_site

    with open_site(root) as site:
        results = {}
        for key in map(day, range(PARTITIONS + 3, 3, -1)):
            staged = root / "staged.parquet"
            staged.write_text(key)
            results[key] = Result(site.store.put(staged), digest_of_text(key), 500, 500)
        now, digest = datetime.now(UTC), digest_of_text("")
        for name in site.project.assets:
            attempts = [
                (Attempt(name, key, "run", Status.PUBLISHED, now, key=digest, audit_key=digest, result=result), None)
                for key, result in results.items()
            ]
            record(site.ledger, attempts, site.store.holds)


def measure(root: Path, arguments: list[str], status: int) -> tuple[float, float, float]:
    """Return the seconds, the CPU seconds and the peak megabytes of one process."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=root, stdout=subprocess.DEVNULL)
    _, ending, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(ending) == status, arguments
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(root: Path, name: str, status: int) -> bool:
    measure(root, WATCHDOG, status)  # the first pass after a change also records it
    rounds = [(measure(root, WATCHDOG, status), measure(root, ["-c", "import dagster"], 0)) for _ in range(ROUNDS)]
    ours, theirs = (
        [statistics.median(figure) for figure in zip(*side, strict=True)] for side in zip(*rounds, strict=True)
    )
    print(
        f"{name}: {ours[0]:.2f} s against {theirs[0]:.2f} s, or {ours[0] / theirs[0]:.2f} times "
        f"({ours[1] / theirs[1]:.2f} times the CPU), in {ours[2]:.0f} MB"
    )
    return ours[0] <= MOST_RATIO * theirs[0] and ours[2] < MOST_MEGABYTES


def main(root: Path) -> None:
    declare(root, "30d")
    if not (root / ".fullcount").exists():
        # In a process of its own: a child's peak memory starts from that of its parent.
        subprocess.run([sys.executable, __file__, "--fill", root], check=True)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        declare(root, "30d", f"'json://127.0.0.1:{reserved.getsockname()[1]}'")
        is_met = compare(root, "all fresh, with a channel", 0)
    declare(root, "1h")
    is_met &= compare(root, "every asset late", 1)
    print("the target is met" if is_met else "the target is missed")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fill"]:
        fill(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(sys.argv[1] if sys.argv[1:] else folder).resolve())
