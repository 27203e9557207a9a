"""Time each kind of work through the command line, on a small and a large input.

python benchmarks/features.py [NAME...]
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measuring import ScratchProject, orders, orders_feed, require_published, scratch, show, timed

DAYS = [f"2025-01-0{day}" for day in range(1, 5)]
WINDOW = [{"asset": "orders", "window": 2}]
STEP = "def totals(orders):\n    return orders.groupby('shop').agg(units=('units', 'sum'), price=('price', 'mean'))\n"
Writer = Callable[[pd.DataFrame, Path], Any]


def as_csv(frame: pd.DataFrame, path: Path) -> None:
    frame.to_csv(f"{path}.csv", index=False)


def with_long_notes(frame: pd.DataFrame, path: Path) -> None:
    notes = np.array([f'Case {n}: "urgent", said the caller.\n' * (n % 7 + 1) + "No more." for n in range(997)])
    as_csv(frame.assign(note=notes[np.arange(len(frame)) % 997]), path)


def with_500_columns(frame: pd.DataFrame, path: Path) -> None:
    as_csv(pd.concat([frame, pd.DataFrame({f"c{n}": frame["units"] * n for n in range(494)})], axis=1), path)


def with_bad_rows(frame: pd.DataFrame, path: Path) -> None:
    as_csv(frame.assign(units=frame["units"].astype(str).mask(frame.index % 5 == 0, "many")), path)


WIDE = orders_feed()["columns"] | {f"c{n}": "integer" for n in range(494)}
# The writer, the rows of each large file, and the feed's settings.
FILES: dict[str, tuple[Writer, int, dict[str, Any]]] = {
    "CSV": (as_csv, 500_000, {}),
    "CSV, no key": (as_csv, 500_000, {"key": []}),
    "text-heavy": (with_long_notes, 250_000, {}),
    "500 columns": (with_500_columns, 10_000, {"columns": WIDE}),
    "20% bad rows": (with_bad_rows, 250_000, {"bad_rows": "25%"}),
    "gzip": (
        lambda f, p: f.to_csv(f"{p}.csv.gz", index=False, compression={"method": "gzip", "compresslevel": 1}),
        500_000,
        {},
    ),
    "JSON Lines": (lambda f, p: f.to_json(f"{p}.jsonl", orient="records", lines=True, date_format="iso"), 250_000, {}),
    "Parquet": (lambda f, p: f.to_parquet(f"{p}.parquet"), 500_000, {}),
    "xlsx": (lambda f, p: f.to_excel(f"{p}.xlsx", index=False), 25_000, {}),
}


def load(project: ScratchProject, kind: str, rows: int) -> float:
    write, _, settings = FILES[kind]
    (project.root / "inbox").mkdir()
    for seed, day in enumerate(DAYS):
        write(orders(rows, seed), project.root / f"inbox/orders_{day}")
    project.declare(feeds={"orders": orders_feed(end=DAYS[-1], **settings)})
    seconds = timed(project, "run")
    require_published(project, "orders", len(DAYS))
    return seconds


def commands(project: ScratchProject) -> dict[str, float]:
    project.write("steps.py", STEP)
    datasets = {
        "by_sql": {"sql": "SELECT shop, sum(units), avg(price) FROM orders GROUP BY 1", "inputs": WINDOW},
        "by_python": {"python": "steps.py:totals", "inputs": WINDOW},
    }
    project.declare(feeds={"orders": orders_feed(end=DAYS[-1])}, datasets=datasets)
    calls = {
        "windowed SQL dataset": ["run", "by_sql"],
        "windowed Python dataset": ["run", "by_python"],
        "init": ["init", "again", "--from", "inbox", "--name", "orders"],
        "query": ["query", "SELECT shop, sum(units) FROM orders GROUP BY 1"],
        "explain": ["explain", "orders", DAYS[0]],
    } | {name: [name] for name in ("status", "check", "verify", "gc", "reconcile")}
    seconds = {name: timed(project, *arguments) for name, arguments in calls.items()}
    for name in datasets:
        require_published(project, name, len(DAYS) - 1)
    return seconds


def main(kinds: list[str]) -> None:
    show("work, on four daily files", "1,000 rows each (s)", "large (s)", "rows in each large file")
    for kind in kinds:
        large = FILES[kind][1]
        with scratch() as small_project, scratch() as large_project:
            show(f"load: {kind}", load(small_project, kind, 1000), load(large_project, kind, large), f"{large:,}")
            if kind == "CSV":
                on_small, on_large = commands(small_project), commands(large_project)
                for name in on_small:
                    show(name, on_small[name], on_large[name], f"{large:,}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(FILES))
