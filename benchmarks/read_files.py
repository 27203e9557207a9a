"""Time the reading of each kind of file, in CPU seconds, beside a read of the clean one by pyarrow.csv.

python benchmarks/read_files.py [ROWS] [KIND...]
"""

import gzip
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

from fullcount.project.feed import Feed
from fullcount.sources.readers.files import read_file
from fullcount.sources.readers.rows import Tally

COLUMNS = {"id": "integer", "day": "date", "at": "timestamp", "name": "text", "qty": "integer", "price": "float"}
Case = tuple[str, Callable[[Path], object], dict[str, object]]


def sample(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    at = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 86_400 * 80, rows), "s")
    qty = pd.array(random.integers(0, 5000, rows), "Int64")
    qty[::20] = pd.NA
    names = random.choice(["Alder", "Birch", "Cedar", "Zürich"], rows)
    values = (np.arange(rows), at.date, at, names, qty, random.integers(0, 10**7, rows) / 100)
    return pd.DataFrame(dict(zip(COLUMNS, values, strict=True)))


def cases(table: pd.DataFrame) -> Iterator[Case]:
    def csv(frame: pd.DataFrame, **options: object) -> Callable[[Path], object]:
        return partial(frame.to_csv, index=False, **options)

    text, few = table.to_csv(index=False), table[: len(table) // 100]
    yield "clean", csv(table), {}
    yield "local-times", csv(table), {"timezone": "Europe/London"}
    yield "quoted-crlf", csv(table, quoting=1, lineterminator="\r\n", na_rep="NA"), {}
    yield "decimal-commas", csv(table, sep=";", decimal=","), {}
    yield "day-first", csv(table, date_format="%d/%m/%Y %H:%M:%S"), {}
    yield "notes", csv(table.assign(name='She said "later", and\nleft. ' + "More words. " * 15)), {}
    yield "bad-values", csv(table.assign(qty=table["qty"].astype(str).where(table["id"] % 2 > 0, "many"))), {}
    yield "ragged", lambda path: path.write_text(text.replace("Alder,", "")), {}
    yield "gzip", lambda path: path.write_bytes(gzip.compress(text.encode(), 1)), {}
    yield "json", partial(table.astype({"day": str, "at": str}).to_json, orient="records", lines=True), {}
    records = table.astype({"day": str, "at": str}).to_json(orient="records")
    yield "json-document", lambda path: path.write_text(f'{{"rows": {records}}}'), {}
    yield "escaped", csv(table.assign(name='A "B", C'), doublequote=False, escapechar="\\"), {"escape": "backslash"}
    lined_up = table[: len(table) // 10].astype({"qty": float})
    yield "widths-tenth", partial(lined_up.to_string, index=False), {"widths": "auto"}
    yield "parquet", table.to_parquet, {}
    yield "xlsx-tenth", partial(table[: len(table) // 10].to_excel, index=False, engine="openpyxl"), {}
    wide = pd.DataFrame({f"c{at}": few["price"] for at in range(500)})
    yield "500-columns", csv(wide), {"columns": dict.fromkeys(wide, "float")}


def seconds(work: Callable[[], object]) -> float:
    spent = []
    for _ in range(3):
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return min(spent)


def read(path: Path, feed: Feed) -> int:
    return sum(len(rows.lines) for rows in read_file(path, feed, Tally()))


def main(rows: str = "300000", *kinds: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file.xlsx")  # pandas goes by the name, and fullcount by the content
        for kind, write, settings in cases(sample(int(rows))):
            if kinds and kind not in kinds:
                continue
            write(path)
            feed = Feed.model_validate({"files": "file", "timezone": "UTC", "columns": COLUMNS, **settings})
            print(f"{kind:16}{path.stat().st_size / 1e6:7.1f} MB{seconds(partial(read, path, feed)):8.3f} s")
            if kind == "clean":
                bare = partial(pyarrow.csv.read_csv, path, pyarrow.csv.ReadOptions(use_threads=False))
                print(f"{'  pyarrow.csv':26}{seconds(bare):8.3f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
