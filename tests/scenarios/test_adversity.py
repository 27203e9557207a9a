import ctypes
import os
import resource
import signal
import subprocess
import uuid

import duckdb
import pytest
from support.processes import eventually
from support.projects import DAY, daily_feed, days

from fullcount.project.loader import load_project
from fullcount.site import open_site
from orchestration_assets.engine.build import open_build
from orchestration_assets.engine.steps import Request
from orchestration_assets.runtime.home import open_instance

COPY = {"copy": {"sql": "FROM orders", "inputs": ["orders"]}}


def run_statuses(project):
    with open_instance(load_project(project.root)) as instance:
        return [run.status.value for run in reversed(instance.get_runs())]


def test_eight_runs_at_once_on_a_new_project_all_succeed_and_publish_each_partition_once(project):
    project.declare(feeds={"orders": daily_feed()}, datasets=COPY, workers=1)
    for day in days(10):
        project.deliver(day, 50)

    processes = [project.spawn("run") for _ in range(8)]

    assert [(process.communicate()[0], process.returncode) for process in processes if process.wait()] == []
    assert project.served("copy") == dict.fromkeys(days(10), 50)
    assert len(project.attempts("copy")) == 10


def test_an_open_warehouse_blocks_no_run_and_keeps_its_snapshot(project):
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(DAY, 2)
    project.build()
    warehouse = project.root / ".fullcount/warehouse.duckdb"

    with duckdb.connect(warehouse, read_only=True) as reader:
        project.deliver(DAY, 5)
        assert project.spawn("run").wait() == 0
        assert reader.execute("SELECT count(*) FROM orders").fetchall() == [(2,)]
    with duckdb.connect(warehouse, read_only=True) as reader:
        assert reader.execute("SELECT _partition, count(*) FROM orders GROUP BY 1").fetchall() == [(DAY, 5)]


def test_a_slow_older_attempt_cannot_replace_a_newer_one(project):
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(DAY, 2)

    with (
        open_site(project.root) as site,
        open_build(site, Request(("orders",)), str(uuid.uuid4()), project.warm_pool) as slow,
    ):
        slow.read_ahead(["orders"])
        eventually(lambda: list(site.store.contents()))
        project.deliver(DAY, 5)
        project.build()
        assert [progress.overtaken for progress in slow.advance("orders")] == [[DAY], []]

    assert project.served("orders") == {DAY: 5}


def test_a_file_that_changes_between_hashing_and_reading_is_not_published(project):
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(DAY, 2)

    class ChangingPool:
        def submit(self, *arguments):
            project.deliver(DAY, 5)
            return project.warm_pool.submit(*arguments)

        def close(self):
            pass

    with open_site(project.root) as site, open_build(site, Request(("orders",)), "run", ChangingPool()) as build:
        build.run(["orders"])

    assert "changed while it was being read" in project.reasons("orders", DAY)
    assert project.build() == {"orders": {"built": 1}}
    assert project.served("orders") == {DAY: 5}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_leaves_no_worker_and_no_open_run_and_the_next_one_finishes(project, ending):
    project.write(
        "steps.py",
        "import os, pathlib, time\ndef copy(orders):\n"
        "    if not os.path.exists('pid'):\n        pathlib.Path('pid').write_text(str(os.getpid()))\n"
        "        time.sleep(600)\n"
        "    return orders\n",
    )
    project.declare(
        feeds={"orders": daily_feed()}, datasets={"copy": {"python": "steps.py:copy", "inputs": ["orders"]}}
    )
    project.deliver(DAY, 2)
    process = project.spawn("run")
    worker = eventually(lambda: (project.root / "pid").exists() and (project.root / "pid").read_text())

    process.send_signal(ending)

    assert "Traceback" not in process.communicate()[0]
    eventually(lambda: os.popen(f"ps -o stat= -p {int(worker)}").read().strip()[:1] in ("", "Z"))
    assert project.served("orders") == {DAY: 2}
    assert project.call("run").status == 0
    assert project.served("copy") == {DAY: 2}
    assert run_statuses(project) in (["FAILURE", "SUCCESS"], ["CANCELED", "SUCCESS"])
    assert list((project.root / ".fullcount/staging").iterdir()) == []


def test_a_disk_that_fills_up_gives_a_message_and_loses_nothing(project):
    project.declare(feeds={"orders": daily_feed(key=["id"])})
    project.deliver(DAY, 2)
    project.call("run")
    project.deliver(DAY, 400_000)

    def allow_no_file_over_a_megabyte():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    process = project.spawn("run", preexec_fn=allow_no_file_over_a_megabyte)
    output = process.communicate()[0]

    assert (process.returncode, "File too large" in output, "Traceback" in output) == (1, True, False), output
    assert project.served("orders") == {DAY: 2}
    assert project.build() == {"orders": {"built": 1}}


@pytest.mark.parametrize("locked", [".fullcount/store", ".fullcount"])
def test_a_read_only_store_gives_a_message_and_is_still_served(project, locked):
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(DAY, 2)
    project.call("run")
    project.deliver(DAY, 3)

    def obey_permissions_even_as_root():
        if os.geteuid() == 0:
            drop_from_bounding_set, override_permissions = 24, 1
            assert ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0) == 0

    subprocess.run(["chmod", "-R", "a-w", project.root / locked], check=True)
    process = project.spawn("run", preexec_fn=obey_permissions_even_as_root)
    output = process.communicate()[0]
    subprocess.run(["chmod", "-R", "u+w", project.root / locked], check=True)

    assert (process.returncode, "Traceback" in output) == (1, False), output
    assert "Permission denied" in output or "readonly" in output
    assert project.served("orders") == {DAY: 2}
    assert project.build() == {"orders": {"built": 1}}
