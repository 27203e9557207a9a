import sqlite3
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.projects import DAY, daily_feed

IMPORTS = """\
import datetime, glob, os, pathlib, sqlite3, subprocess, time
import duckdb, pandas as pd, pyarrow.csv, pyarrow.dataset, pyarrow.fs, pyarrow.parquet
from pyarrow.parquet import read_table
HERE = pathlib.Path(__file__).parent
def stamp():
    return datetime.datetime.now()
clock, WHEN = datetime.datetime.now, "today"
def optional(read):
    try:
        return len(read("late.parquet"))
    except FileNotFoundError:
        return 1
def attached(file):
    return sqlite3.connect(":memory:").execute("ATTACH ? AS other", [file])
class Timer:
    def __enter__(self):
        self.start = time.time()
    def __exit__(self, *error):
        self.taken = time.time() - self.start
    def today(self):
        return 1
"""
COMPILED_READS = {
    "with_pandas": "pd.read_parquet('rates.parquet').rate[0]",
    "with_pyarrow": "read_table(HERE / 'rates.parquet')['rate'][0].as_py()",
    "with_its_csv": "pyarrow.csv.read_csv('rates.csv')['rate'][0].as_py()",
    "with_a_folder": "pyarrow.dataset.dataset('lake').to_table()['rate'][0].as_py()",
    "with_duckdb": "duckdb.sql(\"FROM 'rates.csv'\").fetchall()[0][0]",
    "with_a_connection": "duckdb.connect().execute(\"FROM 'rates.parquet'\").fetchall()[0][0]",
    "with_polars": "__import__('polars').read_parquet('rates.parquet')['rate'][0]",
    "with_polars_sql": "__import__('polars').sql(\"SELECT rate FROM read_csv('rates.csv')\").collect()['rate'][0]",
    "with_a_file_system": "pyarrow.fs.LocalFileSystem().open_input_stream('rates.csv').read().split()[1]",
    "with_an_attachment": "attached('rates.db').execute('SELECT rate FROM other.rates').fetchone()[0]",
}
LOOKS = {
    "variable": "os.environ.get('RATE', '1')",
    "listing": "len(os.listdir('lake'))",
    "pattern": "len(glob.glob('lake/*'))",
    "probe": "1 + pathlib.Path('lake/2.parquet').exists()",
    "access": "1 + os.access('lake/2.parquet', os.R_OK)",
    "link": "os.readlink('current')",
    "sizes": "1 + sum(entry.stat().st_size for entry in os.scandir('notes'))",
    "program": "subprocess.check_output(['tail', '-1', 'rates.csv'], text=True)",
}


def declare(project, expressions, **settings):
    functions = (
        f"def {name}(orders):\n    return pd.DataFrame({{'n': [int({text})]}})\n" for name, text in expressions.items()
    )
    project.write("steps.py", IMPORTS + "".join(functions))
    datasets = {name: {"python": f"steps.py:{name}", "inputs": ["orders"], **settings} for name in expressions}
    project.declare(feeds={"orders": daily_feed()}, datasets=datasets)
    project.deliver(DAY, 1)


def set_rate(project, rate):
    project.write("rates.csv", f"rate\n{rate}\n")
    with closing(sqlite3.connect(project.root / "rates.db")) as database:
        database.executescript(f"DROP TABLE IF EXISTS rates; CREATE TABLE rates AS SELECT {rate} AS rate")
    project.write("notes/a", "x" * (rate - 1))
    (project.root / "current").unlink(missing_ok=True)
    (project.root / "current").symlink_to(str(rate))
    for name in ("rates.parquet", "lake/1.parquet"):
        pq.write_table(pa.table({"rate": [rate]}), project.write(name, ""))


def results(project, names):
    return {name: project.query(f"SELECT n FROM {name}")[0][0] for name in names}


def test_a_file_that_compiled_code_reads_is_refused_until_it_is_declared_and_then_followed(project, build):
    set_rate(project, 1)
    declare(project, COMPILED_READS)
    build()
    assert [name for name in COMPILED_READS if "declare `reads: [" not in project.reasons(name, DAY)] == []

    declare(project, COMPILED_READS, reads=["rates.*", "lake"])
    build()
    set_rate(project, 2)
    build()
    assert results(project, COMPILED_READS) == dict.fromkeys(COMPILED_READS, 2)


def test_a_result_is_reused_only_while_all_that_it_looked_at_is_the_same(project, monkeypatch):
    set_rate(project, 1)
    declare(project, LOOKS)
    project.build()
    assert [name for name, counts in project.build().items() if counts != {"reused": 1}] == ["program"]

    set_rate(project, 2)
    project.write("lake/2.parquet", "")
    monkeypatch.setenv("RATE", "2")
    project.build()

    assert results(project, LOOKS) == dict.fromkeys(LOOKS, 2)


def test_a_file_that_code_did_without_is_noticed_when_it_comes(project):
    readers = {"plain": "optional(lambda name: open(name, 'rb').read())", "compiled": "optional(read_table)"}
    declare(project, readers)
    assert project.build() == {name: {"built": 1} for name in ("orders", *readers)}
    pq.write_table(pa.table({"rate": [1, 2]}), project.write("late.parquet", ""))

    project.build()

    assert all("declare `reads: [late.parquet]`" in project.reasons(name, DAY) for name in readers)


def test_what_hides_nothing_is_built_and_reused(project, build):
    harmless = {
        "own_frame": "duckdb.sql('SELECT count(*) FROM orders').fetchall()[0][0]",
        "own_file": "orders.to_parquet('copy.parquet') or len(pd.read_parquet('copy.parquet'))",
        "says_the_time": "print(datetime.datetime.now()) or 1",
        "times_itself": "timed()",
        "own_method": "Timer().today()",
    }
    declare(project, harmless)
    timed = "def timed():\n    start = time.time()\n    taken = time.time() - start\n    return 1\n"
    project.write("steps.py", (project.root / "steps.py").read_text() + timed)

    for force in (False, True):
        assert build(force=force) == {name: {"built": 1} for name in ("orders", *harmless)}
    assert build() == {name: {"reused": 1} for name in ("orders", *harmless)}


@pytest.mark.parametrize(
    "expression",
    [
        *("datetime.date.today().day", "stamp().day", "clock().day", "time.time()", "time.strftime('%d')"),
        *("pd.to_datetime('today').day", "pd.Timestamp(WHEN).day"),
    ],
)
def test_python_that_reads_the_clock_is_refused_by_check_and_by_a_run(project, expression):
    declare(project, {"out": expression})

    assert "reads the clock" in project.call("check").out
    assert project.build(pool=project.warm_pool)["out"] == {"failed": 1}
    assert "`uses: [clock]`" in project.reasons("out", DAY)


def test_the_clock_in_a_query_that_python_runs_is_refused_unless_it_is_declared(project, build):
    expressions = {"out": "duckdb.sql('SELECT day(current_date)').fetchall()[0][0]"}
    declare(project, expressions)
    assert build()["out"] == {"failed": 1}

    declare(project, expressions, uses=["clock"])
    assert build()["out"] == build()["out"] == {"built": 1}
