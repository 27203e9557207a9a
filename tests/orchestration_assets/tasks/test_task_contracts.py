import os
import socket

import duckdb
import pytest
from support.projects import DAY, daily_feed

from fullcount.errors import FullcountError
from fullcount.user_code.sql_guard import refuse_hidden_reads

FAST = {"retry": {"attempts": 3, "backoff": "0.01s"}}


def with_dataset(project, **dataset):
    other = {"files": "other.csv", "columns": {"n": "integer"}}
    project.write("other.csv", "n\n1\n")
    project.declare(feeds={"orders": daily_feed(), "other": other}, datasets={"out": {"inputs": ["orders"], **dataset}})
    project.deliver(DAY, 2)


def with_function(project, body, **dataset):
    project.write("steps.py", "import os, pathlib, socket, subprocess, time, fullcount\ndef out(orders):\n" + body)
    with_dataset(project, python="steps.py:out", **dataset)


@pytest.mark.parametrize(
    ("sql", "fix"),
    [
        ("FROM other", "reads other, which is not among its inputs (orders). Add it to `inputs`."),
        ("FROM 'other.csv'", "declare the file as a feed"),
        ("SELECT 1\nFROM read_csv('other.csv')", "line 2: read_csv() reads outside the task"),
        ("SELECT NOW () AS t", "Use $partition_date"),
        ("FROM orders WHERE current_date > DATE '2020-01-01'", "`uses: [clock]`"),
        ('SELECT "Current_Date" AS today', "`uses: [clock]`"),
        ("SELECT (TIMESTAMP '2020-01-01').age()::VARCHAR AS t", "`uses: [clock]`"),
        ("SELECT random() AS r", "Declare `uses: [random]`"),
        ("FROM orders USING SAMPLE 1", "Declare `uses: [random]`"),
        ("FROM orders USING SAMPLE 2.5%", "Give it a seed"),
        ("FROM orders TABLESAMPLE bernoulli(50 PERCENT)", "Give it a seed"),
        ("SELECT $partiton AS p", "Did you mean `partition`?"),
        ("CREATE TABLE t AS SELECT 1; FROM t", "only one query"),
        ("COPY orders TO 'x.csv'", "must be a query"),
    ],
)
def test_sql_with_a_hidden_read_is_refused_with_the_fix(project, sql, fix):
    with_dataset(project, sql=sql)

    assert project.build()["out"] == {"failed": 1}
    assert fix in project.reasons("out", DAY)


def test_every_function_of_duckdb_that_is_built_on_the_clock_or_varies_is_refused():
    harmless = "('error', 'stats', 'vector_type', 'sleep_ms', 'write_log', 'current_query', 'setseed')"
    found = duckdb.sql(
        "SELECT DISTINCT function_name FROM duckdb_functions() "
        r"WHERE regexp_matches(macro_definition, 'current_(date|time)|\b(now|random|today)\(') "
        "OR (stability != 'CONSISTENT' AND parameters = [] AND regexp_matches(return_type, 'DATE|TIME')) "
        f"OR (stability = 'VOLATILE' AND function_name NOT IN {harmless} AND function_name NOT LIKE '%val')"
    ).fetchall()

    assert ("pg_postmaster_start_time",) in found
    for (name,) in found:
        with pytest.raises(FullcountError, match=name):
            refuse_hidden_reads(f"SELECT {name}()", (), "The SQL")


def test_words_in_strings_comments_and_names_are_no_hidden_reads(project):
    with_dataset(project, sql="SELECT 'né now(); $x' AS today, /* random() */ n AS now -- read_csv('x')\nFROM orders;")

    assert project.build()["out"] == {"built": 1}


@pytest.mark.parametrize(
    "sql",
    [
        "FROM orders USING SAMPLE 100% (bernoulli, 1)",
        "FROM orders TABLESAMPLE reservoir(1 ROWS) REPEATABLE (1)",
        "WITH last_scan(n) AS (SELECT 1) FROM last_scan",
    ],
)
def test_sql_that_hides_nothing_is_not_refused(project, sql):
    with_dataset(project, sql=sql)

    assert project.build()["out"] == {"built": 1}


def test_declared_random_numbers_follow_the_seed_and_a_declared_clock_is_never_reused(project):
    draws = []
    for seed in (1, 1, 2):
        with_dataset(project, sql="SELECT random(), range FROM range(999) USING SAMPLE 1", uses=["random"], seed=seed)
        assert project.build(force=True)["out"] == {"built": 1}
        draws += project.query("FROM out")
    assert draws[0] == draws[1] != draws[2]

    with_dataset(project, sql="SELECT now() AS t", uses=["clock"])
    project.build()
    assert project.build()["out"] == {"built": 1}


def test_python_that_reads_an_undeclared_file_fails_even_if_it_catches_the_error(project):
    body = """\
    try:
        rate = int(open('rate.txt').read())
    except Exception:
        rate = 0
    return orders.assign(rate=rate)
"""
    project.write("rate.txt", "2")
    with_function(project, body)
    assert project.build()["out"] == {"failed": 1}
    assert "steps.py line 4 reads rate.txt" in project.reasons("out", DAY)

    with_function(project, body, reads=["rate.txt"])
    project.build()
    project.write("rate.txt", "3")
    project.build()
    assert project.query("SELECT DISTINCT rate FROM out") == [(3,)]


def test_a_file_that_a_module_read_for_one_task_is_not_passed_on_to_another(project):
    project.write("rate.txt", "2")
    project.write("steps.py", "RATE = open('rate.txt').read()\ndef out(orders):\n    return orders.assign(rate=RATE)\n")
    step = {"python": "steps.py:out", "inputs": ["orders"]}
    datasets = {"declared": step | {"reads": ["rate.txt"]}, "hidden": step}
    project.declare(workers=1, feeds={"orders": daily_feed()}, datasets=datasets)
    project.deliver(DAY, 1)

    counts = project.build()

    assert (counts["declared"], counts["hidden"]) == ({"built": 1}, {"failed": 1})


def test_python_that_uses_the_network_undeclared_fails(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with_function(project, f"    socket.create_connection({server.getsockname()})\n    return orders\n")

        assert project.build()["out"] == {"failed": 1}
    assert "steps.py line 3 uses the network" in project.reasons("out", DAY)


def test_a_transient_error_is_tried_again(project):
    body = """\
    if not os.path.exists('seen'):
        os.mkdir('seen')
        raise ConnectionResetError('lost')
    return orders
"""
    with_function(project, body, **FAST)

    assert project.build()["out"] == {"built": 1}
    assert project.attempts("out")[0].retried == ("steps.py line 5: ConnectionResetError: lost",)


@pytest.mark.parametrize(
    ("body", "tries"),
    [("    raise fullcount.TransientError('busy')\n", 2), ("    os._exit(9)\n", 2), ("    1 / 0\n", 1)],
)
def test_tries_are_bounded_and_a_bug_gets_only_one(project, body, tries):
    with_function(project, body, retry={"attempts": 2, "backoff": "0.01s"})

    assert project.build()["out"] == {"failed": 1}
    assert len(project.attempts("out")[0].retried) == tries - 1


def test_a_timeout_really_stops_the_task(project):
    body = "    pathlib.Path('pid').write_text(str(os.getpid()))\n    while True:\n        pass\n"
    with_function(project, body, timeout="4s", retry={"attempts": 1})

    assert project.build()["out"] == {"failed": 1}
    assert "stopped after 4 s" in project.reasons("out", DAY)
    pid = (project.root / "pid").read_text()
    assert os.popen(f"ps -o stat= -p {int(pid)}").read().strip()[:1] in ("", "Z")


def test_a_password_in_an_error_does_not_reach_the_ledger(project):
    with_function(project, "    raise ValueError('no route to postgresql://etl:hunter2@db/sales')\n")

    project.build()

    assert project.attempts("out")[0].note == "steps.py line 3: ValueError: no route to postgresql://db/sales"
