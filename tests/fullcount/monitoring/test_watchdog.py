import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.processes import eventually
from support.projects import DAY, daily_feed, days
from support.watching import ago, running_watchdog, watch

from fullcount.ledger.heartbeats import DAEMON, note_heartbeat
from fullcount.monitoring.watchdog.loop import DEFAULT_PORT
from fullcount.monitoring.watchdog.page import status_page
from fullcount.monitoring.watchdog.passes import Watch
from fullcount.monitoring.watchdog.scheduler import expect_daemon
from fullcount.project.loader import load_project
from fullcount.site import open_site


def publish(project, keys=(DAY,), feed=None, **sections):
    project.declare(feeds={"orders": daily_feed(**{"end": DAY, "fresh_by": "7h", **(feed or {})})}, **sections)
    for day in keys:
        project.deliver(day, 5)
    project.build()


def beat(project, **changes):
    with open_site(project.root) as site:
        note_heartbeat(site.ledger, DAEMON, **changes)


def after(seconds):
    return datetime.fromtimestamp(time.time() + seconds, UTC).isoformat()


def get(url, **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=60) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def test_a_project_driven_by_cron_is_judged_on_its_data_alone(project):
    publish(project)
    called = project.call("watchdog", "--once")
    assert (called.status, called.out) == (0, "scheduler: unwatched, fresh: ok, readable: ok, checks: ok\n")


def test_a_project_that_never_ran_is_late_and_lacks_the_daemon_that_it_declares(project, receiver):
    project.declare(alerts=[receiver.url], watchdog={"daemon": True}, feeds={"orders": daily_feed(fresh_by="7h")})
    assert project.call("watchdog", "--once").status == 1
    found = project.json("watchdog", "--once")
    assert (found["scheduler"], found["fresh"], found["readable"]) == ("failing", "failing", "ok")
    assert receiver.titles() == ["[scratch] the scheduler is dead, and 1 more"]


def test_a_green_run_on_old_data_is_overdue(project):
    project.declare(feeds={"orders": daily_feed(fresh_by="1h")})
    project.deliver(ago(5), 5)
    assert project.call("run").status == 0
    assert project.call("watchdog", "--once").status == 1


def test_five_partitions_overdue_at_once_make_one_message_that_names_them_all(project, receiver):
    publish(project, ["2025-02-28"], alerts=[receiver.url])
    watch(project)
    (message,) = receiver.messages()
    assert message["title"] == "[scratch] 5 partitions of orders late"
    assert ", ".join(days(5, "2025-03-01")) in message["message"]


def test_it_needs_neither_dagster_nor_the_inbox_nor_the_projects_code(project):
    step = {"python": "steps.py:copy", "inputs": ["orders"], "fresh_by": "8h"}
    publish(project)
    project.declare(feeds={"orders": daily_feed(end=DAY, fresh_by="7h")}, datasets={"copy": step})
    project.write("steps.py", "open(__file__ + '.imported', 'w')\nraise SystemExit(9)\n")
    shutil.rmtree(project.root / "inbox")
    command = [sys.executable, "-X", "importtime", "-P", "-m", "fullcount_cli", "watchdog", "--once", "--json"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert [alert["title"] for alert in json.loads(done.stdout)["alerts"]] == [f"copy {DAY} late"]
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "sqlalchemy" in imported
    assert not imported & {"dagster", "orchestration_assets", "mlflow", "pandas", "duckdb", "steps"}
    assert not (project.root / "steps.py.imported").exists()


def test_a_daemon_once_seen_is_expected_within_a_default_grace_of_under_three_minutes(project):
    publish(project)
    beat(project, seen_at=time.time())
    assert [watch(project, after(seconds)).health("scheduler") for seconds in (0, 165)] == ["ok", "failing"]
    publish(project, watchdog={"daemon": False})
    assert watch(project, after(165)).health("scheduler") == "unwatched"


def test_a_daemon_that_ticks_and_starts_no_runs_is_an_alert(project):
    publish(project)
    beat(project, seen_at=time.time(), stuck_since=time.time() - 600)
    assert [condition.title for condition in watch(project).conditions] == ["the scheduler starts no runs"]
    assert "the scheduler starts no runs" in project.call("status").out


def test_a_daemon_gets_time_to_start_but_a_start_is_no_recovery(project):
    publish(project)
    beat(project, seen_at=time.time() - 3600)
    found = []
    for seconds in (0, 600, 0):
        with open_site(project.root) as site:
            expect_daemon(site, "http://127.0.0.1:3000")
        found.append(watch(project, after(seconds)).health("scheduler"))
        beat(project, started_at=time.time() - seconds - 1)
    assert found == ["starting", "failing", "failing"]


def test_damaged_data_stays_an_alert_whichever_sample_is_drawn_until_it_is_rebuilt(project, receiver):
    publish(project, days(3), alerts=[receiver.url], watchdog={"sample": 1})
    oldest = project.attempts("orders")[0].result.artifact.name
    (project.root / ".fullcount/store" / oldest).write_bytes(b"damaged")
    eventually(lambda: watch(project).health("readable") == "failing")
    assert {(verdict.health("fresh"), verdict.health("readable")) for verdict in map(watch, [project] * 8)} == {
        ("ok", "failing")
    }
    project.build()
    assert watch(project).health("readable") == "ok"
    assert [message["type"] for message in receiver.messages()] == ["failure", "success"]


@pytest.mark.parametrize("left", [b"damaged" * 1000, b"", None], ids=["damaged", "emptied", "deleted"])
def test_an_unreadable_ledger_is_one_alert_across_restarts_and_then_a_recovery(project, receiver, left):
    publish(project, alerts=[receiver.url])
    ledger = project.root / ".fullcount/ledger.db"
    whole = ledger.read_bytes()
    ledger.unlink() if left is None else ledger.write_bytes(left)
    assert "Do not trust" in status_page(watch(project))
    assert [project.call("watchdog", "--once").status for _ in range(2)] == [1, 1]
    ledger.write_bytes(whole)
    assert project.call("watchdog", "--once").status == 0
    assert receiver.titles() == [
        "[scratch] the ledger cannot be read",
        "[scratch] recovered: the ledger can be read again",
    ]


def test_a_record_that_makes_no_sense_is_an_alert_and_not_the_end_of_the_watch(project, receiver):
    publish(project, alerts=[receiver.url])
    with open_site(project.root) as site, site.ledger.writing() as connection:
        connection.exec_driver_sql("UPDATE runs SET counts = '{', finished_at = NULL")
    assert "Do not trust" in status_page(watch(project))
    assert receiver.titles() == ["[scratch] the ledger cannot be read"]


def test_a_password_in_a_tasks_error_is_not_on_the_status_page(project):
    failing = "SELECT error('postgresql://me:t0ps3cret@db/x or Password=t0ps3cret;') AS n FROM orders"
    inputs = {"daily": ["orders"], "whole": ["fixed"]}
    project.write("fixed.csv", "n\n1\n")
    project.deliver(DAY, 5)
    project.declare(
        feeds={"orders": daily_feed(end=DAY), "fixed": {"files": "fixed.csv", "columns": {"n": "integer"}}},
        datasets={name: {"sql": failing.replace("orders", of[0]), "inputs": of} for name, of in inputs.items()},
    )
    project.build()
    page = status_page(watch(project))
    assert ("t0ps3cret" in page, page.count("postgresql://db/x") >= 4) == (False, True)


def test_an_unreadable_ledger_is_reported_even_if_nothing_can_be_written(project, receiver):
    project.declare(alerts=[receiver.url])
    project.write(".fullcount", "a file where the folder should be")
    watchdog = Watch(load_project(project.root))
    assert [watchdog.look().can_alert for _ in range(2)] == [False, False]
    assert receiver.titles() == ["[scratch] the ledger cannot be read"]


def test_a_bad_edit_of_the_project_file_is_an_alert_and_the_watch_goes_on(project, receiver):
    publish(project, alerts=[receiver.url])
    watchdog = Watch(load_project(project.root))
    project.write("fullcount.yaml", "name: [")
    verdict = watchdog.look_again()
    assert ([condition.kind for condition in verdict.conditions], verdict.health("fresh")) == (["project_file"], "ok")
    publish(project, feed={"end": "2025-03-06"}, alerts=[receiver.url])
    assert [condition.kind for condition in watchdog.look_again().conditions] == ["late"]


def test_the_outside_switch_is_pinged_and_told_when_alerts_cannot_get_out(project, receiver):
    settings = {"watchdog": {"ping": f"http://{receiver.address}/check-1"}}
    publish(project, **settings)
    assert project.call("watchdog", "--once").status == 0
    receiver.reply = b"OK (not found)"
    called = project.call("watchdog", "--once")
    assert (called.status, "did not answer OK" in called.err, "check-1" in called.text) == (1, True, False)
    (project.root / ".fullcount/ledger.db").write_bytes(b"damaged" * 1000)
    project.call("watchdog", "--once")
    assert [path for path, _ in receiver.requests] == ["/check-1", "/check-1", "/check-1/fail"]


@pytest.mark.parametrize("url", ["ftp://{}/check", "${UNSET}"])
def test_a_switch_that_is_no_web_address_is_refused(project, receiver, url):
    project.declare(watchdog={"ping": url.replace("{}", receiver.address)})
    assert project.call("watchdog", "--once").status == 2


def test_a_switch_with_an_unset_variable_is_an_alert_and_the_watch_goes_on(project, receiver):
    publish(project, alerts=[receiver.url], watchdog={"ping": "${UNSET}"})
    assert project.call("watchdog", "--once").status == 2
    project.call("reconcile")  # it does not look at the switch, so it may not take it for mended
    publish(project, alerts=[receiver.url], watchdog={"ping": f"http://{receiver.address}/check-1"})
    assert project.call("watchdog", "--once").status == 0
    alert, recovery = receiver.messages()
    assert ("${UNSET}" in alert["message"], recovery["type"]) == (True, "success")


@pytest.mark.cluster
def test_a_running_watchdog_outlives_a_bad_switch_and_takes_up_a_mended_one(project, receiver):
    publish(project, days(2), alerts=[receiver.url], watchdog={"ping": "${UNSET}", "poll": "1s"})
    with running_watchdog(project):
        (message,) = receiver.messages()
        assert (f"orders {DAY} late" in message["message"], "${UNSET}" in message["message"]) == (True, True)
        publish(project, alerts=[receiver.url], watchdog={"ping": f"http://{receiver.address}/check-1", "poll": "1s"})
        eventually(lambda: any(path.startswith("/check-1") for path, _ in receiver.requests))


def test_a_watchdog_that_is_killed_and_restarted_loses_no_alert_and_repeats_none(project, receiver):
    publish(project, ["2025-03-04"], alerts=[receiver.url], watchdog={"poll": "1s"})
    receiver.is_down = True
    with running_watchdog(project) as url:
        assert json.loads(get(f"{url}/health")[1])["undelivered"]
    receiver.is_down = False
    with running_watchdog(project) as url:
        eventually(lambda: not json.loads(get(f"{url}/health")[1])["undelivered"])
    project.call("watchdog", "--once")
    assert receiver.titles() == [f"[scratch] orders {DAY} late"]
    assert "http://127.0.0.1:" in receiver.messages()[0]["message"]


def test_it_serves_health_and_metrics_though_the_default_port_is_taken(project):
    publish(project, ["2025-03-03"], watchdog={"poll": "1s"})
    with socket.socket() as other:
        with suppress(OSError):  # taken already, which is as good
            other.bind(("127.0.0.1", DEFAULT_PORT))
            other.listen()
        with running_watchdog(project, on_free_port=False) as url:
            status, text = get(f"{url}/health")
            assert (status, json.loads(text)["fresh"]) == (503, "failing")
            families = text_string_to_metric_families(get(f"{url}/metrics")[1])
            samples = {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}
            assert samples["fullcount_partitions", "late", "orders"] == 2
            assert (samples["fullcount_healthy", "fresh"], samples["fullcount_healthy", "readable"]) == (0, 1)
            assert [get(f"{url}/{path}")[0] for path in ("assets/other", "reports/orders")] == [404, 404]
            assert get(url, Host="elsewhere.example")[0] == 400

            publish(project, days(3), watchdog={"poll": "1s"})
            eventually(lambda: get(f"{url}/health")[0] == 200)
            assert "numbers can be trusted" in get(url)[1]

            (project.root / ".fullcount/ledger.db").write_bytes(b"damaged" * 1000)
            eventually(lambda: "the ledger cannot be read" in get(url)[1])


@pytest.mark.cluster
def test_on_postgresql_and_s3_it_reports_late_held_and_lost_data_and_a_database_that_is_down(
    project, receiver, cluster
):
    shared = cluster.settings()
    project.deliver("2025-03-02", "id,n\na,many\n")
    publish(project, days(2), alerts=[receiver.url], shared=shared)
    with open_site(project.root) as site:
        site.store.delete(project.attempts("orders")[1].result.artifact.name)
    verdict = watch(project)
    assert [condition.kind for condition in verdict.conditions] == ["store", "late", "held"]
    assert 'class="late"' in status_page(verdict)
    cluster.postgres.control("stop")
    try:
        assert "secret-word" not in project.call("watchdog", "--once").text
    finally:
        cluster.postgres.control("start")
    watch(project)
    assert [title.removeprefix("[scratch] ") for title in receiver.titles()] == [
        "orders 2025-03-03 cannot be read, and 2 more",
        "the ledger cannot be read",
        "recovered: the ledger can be read again",
    ]
