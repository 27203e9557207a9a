import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import duckdb
import pytest
from support.projects import DAY, daily_feed, days, rows_csv

from fullcount.ledger import tables
from fullcount.ledger.runs import begin_run
from fullcount.site import open_site
from fullcount.upkeep.gc import find_garbage, remove_garbage
from fullcount_cli.running import request_of
from orchestration_assets.engine.build import open_build

COPIES = {"copies": {"sql": "SELECT id, n + 1 AS n FROM orders", "inputs": ["orders"]}}
WEEKS = 7 * 86400


def declare(project, retention="0", **feed):
    project.declare(feeds={"orders": daily_feed(**feed)}, datasets=COPIES, retention=retention)


def deliver_and_build(project, tag, *assets, rows=10):
    """Return the artifact of the day's orders."""
    project.deliver(DAY, rows_csv(rows, tag))
    project.build(*assets)
    return project.attempts("orders")[-1].result.artifact.name


def stored(project, name=""):
    return project.root / ".fullcount/store" / name


def let_time_pass(project, seconds):
    with open_site(project.root) as site, site.ledger.writing() as connection:
        connection.execute(tables.attempts.update().values(recorded_at=tables.attempts.c.recorded_at - seconds))
    for file in stored(project).iterdir():
        os.utime(file, (file.stat().st_mtime - seconds,) * 2)


def test_gc_removes_a_replaced_version_and_its_dry_run_only_names_it(project):
    declare(project)
    old = deliver_and_build(project, "old")
    deliver_and_build(project, "new")

    announced = project.json("gc", "--dry-run")["artifacts"]
    assert stored(project, old).exists()

    assert project.json("gc")["artifacts"] == announced
    assert len(announced) == 2 and not stored(project, old).exists()
    assert project.build() == {"orders": {"reused": 1}, "copies": {"reused": 1}}


def test_gc_keeps_what_is_held_and_what_a_published_partition_was_built_from(project):
    declare(project)
    pinned = deliver_and_build(project, "old")
    served = deliver_and_build(project, "new", "orders")
    held = deliver_and_build(project, "short", "orders", rows=2)
    assert project.states("orders") == {DAY: "held"}

    assert project.json("gc")["artifacts"] == []
    assert all(stored(project, name).exists() for name in (pinned, served, held))


def test_retention_counts_from_when_a_version_stopped_being_served(project):
    declare(project, retention="7d")
    old = deliver_and_build(project, "old")
    deliver_and_build(project, "short", rows=2)  # held, so the old version is still served
    let_time_pass(project, 9 * WEEKS)
    then = datetime.now(UTC).isoformat()
    with duckdb.connect(project.root / ".fullcount/warehouse.duckdb", read_only=True) as reader:
        deliver_and_build(project, "new")
        assert project.json("gc")["artifacts"] == []
        assert reader.sql("SELECT min(id) FROM orders").fetchall() == [("old-0",)]
    assert project.json("query", "SELECT min(id) AS id FROM orders", "--as-of", then) == [{"id": "old-0"}]

    let_time_pass(project, 2 * WEEKS)

    assert old in project.json("gc")["artifacts"]


def test_gc_spares_a_version_that_is_published_again_after_it_has_looked(project):
    declare(project)
    old = deliver_and_build(project, "old")
    deliver_and_build(project, "new")
    with open_site(project.root) as site:
        garbage = find_garbage(site)
        assert old in garbage.sizes
        deliver_and_build(project, "old")
        assert remove_garbage(site, garbage) == {}

    assert project.call("verify").status == 0


def test_gc_keeps_what_a_running_run_may_have_pinned(project):
    declare(project)
    old = deliver_and_build(project, "old", "orders")
    let_time_pass(project, WEEKS)
    with open_site(project.root) as site:
        request = request_of(site.project, ["copies"], None, None, force=False)
        with open_build(site, request, str(uuid.uuid4()), project.warm_pool):
            deliver_and_build(project, "new", "orders")
            removed = project.json("gc")
            assert (removed["artifacts"], removed["leftovers"]) == ([], [])

    assert project.json("gc")["artifacts"] == [old]


def test_gc_beside_a_backfill_that_reuses_old_versions_loses_nothing(project):
    declare(project)
    backfill = days(20)

    def deliver(tag):
        for day in backfill:
            project.deliver(day, rows_csv(10, f"{tag}-{day}"))

    for tag in ("old", "new"):
        deliver(tag)
        project.build()
    let_time_pass(project, WEEKS)
    deliver("old")
    with open_site(project.root) as site, ThreadPoolExecutor(1) as thread:
        garbage = find_garbage(site)
        assert len(garbage.sizes) == 40
        running = thread.submit(project.build)
        while not running.done():
            remove_garbage(site, garbage)
            garbage = find_garbage(site)
            time.sleep(0.01)

    assert all(set(counts) <= {"built", "reused"} for counts in running.result().values())
    assert project.query("SELECT count(*) FROM copies WHERE id LIKE 'old-%'") == [(200,)]
    assert project.call("verify").status == 0


def test_gc_clears_up_after_a_dead_run_and_leaves_other_files_alone(project):
    declare(project)
    for day in days(3):
        project.deliver(day, 10)
    project.build(first=DAY)  # scans the two days before it
    with open_site(project.root) as site:
        begin_run(site.ledger, "dead", "command")
    gone = [project.write(f".fullcount/{name}", "") for name in ("staging/dead/rows", ".warehouse.0123abcd.tmp")]
    kept = [project.write(name, "") for name in (".fullcount/store/notes.txt", "published/.mine.tmp")]
    for file in (*gone, *kept):
        os.utime(file, (0, 0))
    kept.append(project.write(".fullcount/.warehouse.4567abcd.tmp", "being written"))

    assert project.json("gc")["scans"] > 0
    assert [file for file in (*gone, *kept) if file.exists()] == kept
    assert project.json("gc")["scans"] == 0


def test_gc_refuses_when_the_ledger_is_lost(project):
    declare(project)
    artifact = deliver_and_build(project, "only")
    for file in (project.root / ".fullcount").glob("ledger.db*"):
        file.unlink()

    called = project.call("gc")

    assert called.status == 1 and "ledger is empty" in called.err
    assert stored(project, artifact).exists()


def flip_a_bit(file):
    """As a disk would: the size and the times stay."""
    state, content = file.stat(), bytearray(file.read_bytes())
    content[10] ^= 1
    file.write_bytes(content)
    os.utime(file, ns=(state.st_atime_ns, state.st_mtime_ns))


@pytest.mark.parametrize(("harm", "problem"), [(flip_a_bit, "damaged"), (os.remove, "missing")])
def test_verify_names_the_partition_and_the_next_run_rebuilds_it(project, harm, problem):
    declare(project)
    artifact = deliver_and_build(project, "only")
    harm(stored(project, artifact))

    called = project.call("verify")

    assert called.status == 1
    assert f"orders {DAY} (published): {artifact} is {problem}" in called.out
    assert project.build() == {"orders": {"built": 1}, "copies": {"reused": 1}}
    assert project.json("verify") == {"checked": 2, "damage": []}


def test_verify_tells_an_earlier_version_from_a_quarantine_that_can_be_rebuilt(project):
    declare(project, bad_rows="50%")
    old = deliver_and_build(project, "old")
    project.deliver(DAY, rows_csv(10, "new") + "bad,row\n")
    project.build()
    flip_a_bit(stored(project, old))
    flip_a_bit(stored(project, project.attempts("orders")[-1].result.quarantine.name))

    found = {damage["role"]: damage["command"] for damage in project.json("verify")["damage"]}

    assert found == {"earlier version": None, "quarantine": f"fullcount run orders --from {DAY} --to {DAY} --force"}
    project.build("orders", first=DAY, last=DAY, force=True)
    project.call("gc")
    assert project.call("verify").status == 0
