import os
import shutil
import signal
import subprocess

import pytest
from support.cluster import serving
from support.flights import flight_days, flights_feed
from support.processes import eventually
from support.projects import DAY, ScratchProject, daily_feed, days

from fullcount.ledger.attempts import all_heads
from fullcount.ledger.runs import open_runs, runs_where
from fullcount.project.loader import load_project
from fullcount.site import open_site
from orchestration_assets.runtime.home import open_instance

pytestmark = pytest.mark.cluster
WEEKLY = {"weekly": {"sql": "SELECT count(*) AS n FROM flights", "inputs": [{"asset": "flights", "window": 7}]}}
SLOW_STEP = """\
import contextlib, os, time
def copy(orders):
    with contextlib.suppress(FileNotFoundError):  # only one of the workers gets the marker
        os.rename("slow", "started")
        time.sleep(3)
    return orders
"""


@pytest.fixture
def project(tmp_path, cluster):
    (tmp_path / "main").mkdir()
    return ScratchProject(tmp_path / "main", None)  # new workers for each build, with the cluster's environment


def on_another_host(project, name):
    """Return a copy of the project's files, with none of its state."""
    shutil.copytree(project.root, project.root.with_name(name), ignore=shutil.ignore_patterns(".fullcount", "inbox"))
    return ScratchProject(project.root.with_name(name), None)


def heads(project):
    with open_site(project.root) as site:
        found = all_heads(site.ledger, site.project.assets)
    return {(h.asset, h.partition): (h.status, h.served_artifact) for each in found.values() for h in each.values()}


def runs(project, which=runs_where):
    with open_site(project.root) as site:
        return which(site.ledger)


def is_running_a_run(worker):
    """Say whether the worker's run has started the processes for its tasks, and is thus on record."""
    children = subprocess.run(["pgrep", "-P", str(worker.pid)], capture_output=True, text=True).stdout.split()
    tasks = (["pgrep", "-P", child, "-f", "fullcount.workers"] for child in children)
    return any(subprocess.run(command, capture_output=True).stdout for command in tasks)


def test_two_workers_of_which_one_is_killed_give_the_flight_year_as_one_machine_does(project, cluster):
    shared = cluster.settings(broker=cluster.broker, runs=2, lease="10s")
    bucket = shared["store"].split("/")[2]
    alone = on_another_host(project, "alone")
    for day, content in flight_days().items():
        alone.deliver(day, content, feed="flights")
        cluster.s3.put_object(Bucket=bucket, Key=f"inbox/flights_{day}.csv", Body=content.encode())
    alone.declare(feeds={"flights": flights_feed()}, datasets=WEEKLY)
    alone.build()
    expected = heads(alone)
    assert 1 <= sum(status == "held" for status, _ in expected.values()) <= 18  # holidays and blizzards
    arrivals = {"poll": "3s", "settle": "0s"}
    project.declare(
        feeds={"flights": flights_feed(f"s3://{bucket}/inbox")},
        datasets=WEEKLY,
        shared=shared,
        arrivals=arrivals,
        workers=1,
    )

    with serving(project, "daemon"), serving(project, "worker") as doomed, serving(project, "worker"):
        eventually(lambda: is_running_a_run(doomed))
        os.killpg(doomed.pid, signal.SIGKILL)
        eventually(lambda: heads(project) == expected, seconds=600)
        with open_instance(load_project(project.root)) as instance:
            eventually(lambda: all(run.is_finished for run in instance.get_runs()), seconds=400)
            shares = {run.tags.get("fullcount/from") for run in instance.get_runs()} - {None}
            assert any("fullcount/retakes" in run.tags for run in instance.get_runs())

    assert len(shares) == 4
    assert "crashed" in [run.ending for run in runs(project)]
    elsewhere = on_another_host(project, "elsewhere")
    assert elsewhere.served("flights") == alone.served("flights")
    for file in (*project.root.glob("*.log"), project.root / ".fullcount/dagster/dagster.yaml"):
        assert "secret-word" not in file.read_text()


def test_postgres_restarts_in_the_middle_of_a_run_and_nothing_is_lost(project, cluster):
    project.write("steps.py", SLOW_STEP)
    copy = {"copy": {"python": "steps.py:copy", "inputs": ["orders"]}}
    project.declare(feeds={"orders": daily_feed()}, datasets=copy, shared=cluster.settings())
    for day in days(20):
        project.deliver(day, 10)
    project.write("slow", "")
    process = project.spawn("run")
    eventually((project.root / "started").exists)

    cluster.postgres.control("restart", "immediate")

    assert "Traceback" not in process.communicate()[0]
    assert project.served("orders") == dict.fromkeys(days(20), 10)
    assert project.call("run").status == 0
    assert project.served("copy") == dict.fromkeys(days(20), 10)
    assert [(attempt.status, attempt.note) for attempt in project.attempts("copy")] == [("published", "")] * 20
    assert runs(project, open_runs) == []


def test_a_worker_that_wakes_up_late_cannot_overwrite_newer_data(project, cluster):
    project.write("steps.py", SLOW_STEP)
    copy = {"copy": {"python": "steps.py:copy", "inputs": ["orders"]}}
    project.declare(feeds={"orders": daily_feed()}, datasets=copy, shared=cluster.settings(lease="2s"))
    other = on_another_host(project, "other")
    project.deliver(DAY, 2)
    project.write("slow", "")
    sleeper = project.spawn("run")
    eventually((project.root / "started").exists)
    sleeper.send_signal(signal.SIGSTOP)

    try:
        other.deliver(DAY, 5)
        eventually(lambda: other.call("run").status == 0 and runs(other)[0].ending == "crashed")
    finally:
        sleeper.send_signal(signal.SIGCONT)
    sleeper.wait()

    assert project.served("copy") == {DAY: 5}
    assert [attempt.result.rows_out for attempt in project.attempts("copy")] == [5]


def test_one_command_moves_a_project_which_then_rebuilds_nothing_and_is_watched_from_another_host(project, cluster):
    feeds = {"orders": daily_feed(fresh_by={"delay": "1h"}, end="2025-03-07")}
    project.declare(feeds=feeds)
    for day, rows in zip(days(5), (900, 900, 900, 10, 10), strict=True):
        project.deliver(day, rows)
    project.build()
    project.call("accept", "orders", "2025-03-06", "--reason", "a strike", "--once")
    before = project.json("status")
    project.declare(feeds=feeds, shared=cluster.settings())
    assert "fullcount move" in project.call("status").err

    assert "Moved and verified" in project.call("move").out

    other = on_another_host(project, "other")
    assert other.json("status") == before
    late = other.call("watchdog", "--once")
    assert (late.status, "2025-03-06" in late.text) == (1, True)
    assert project.call("accept", "orders", "2025-03-07", "--reason", "a strike").status == 0
    assert project.json("run")["orders"] == {"built": 2, "reused": 3, "held": 0, "failed": 0}
    assert other.call("watchdog", "--once").status == 0
    assert other.query("SELECT count(*) FROM orders") == [(2720,)]
    assert [other.call(command).status for command in ("verify", "gc")] == [0, 0]


def test_a_move_into_another_projects_ledger_is_refused_and_changes_nothing(project, cluster):
    shared = cluster.settings()
    other = on_another_host(project, "other")
    for each, settings in ((other, shared), (project, None)):
        each.declare(feeds={"orders": daily_feed()}, shared=settings)
        each.deliver(DAY, 3 if settings else 4)
        each.build()
    project.declare(feeds={"orders": daily_feed()}, shared=shared)

    assert "already holds something else" in project.call("move").err
    assert other.served("orders") == {DAY: 3}
    assert (project.root / ".fullcount/ledger.db").exists()
