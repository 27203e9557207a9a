"""With Dagster's real daemon, and its real instance."""

import os
import re
import signal
import time
from contextlib import suppress

import dagster as dg
import pytest
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from support.processes import dev_server, eventually
from support.projects import DAY, daily_feed
from support.watching import status_url, watch

from fullcount.ledger.heartbeats import DAEMON, heartbeat_of
from fullcount.site import open_site
from sensors.heartbeat import record_stillborn_runs, stuck_since

GRACE = 12
DEAD, ALIVE = "[scratch] the scheduler is dead", "[scratch] recovered: the scheduler is alive again"


def last_beat(project):
    with open_site(project.root) as site:
        return heartbeat_of(site.ledger, DAEMON).seen_at or 0


@pytest.mark.cluster
def test_a_frozen_and_a_killed_daemon_each_raise_one_alert_and_a_restart_sends_one_recovery(project, receiver):
    settings = {"alerts": [receiver.url], "watchdog": {"grace": f"{GRACE}s", "poll": "1s"}, "arrivals": False}
    project.declare(feeds={"orders": daily_feed(end=DAY)}, **settings)

    def is_calm():
        """A loaded machine can starve the daemon past so short a grace, which is rightly an alert too."""
        return time.time() - last_beat(project) < 2 and receiver.titles()[-1:] != [DEAD]

    def news_after(change):
        known = len(receiver.titles())
        change()
        return eventually(lambda: receiver.titles()[known:])

    with dev_server(project):
        log = project.root / "dev.log"
        url, daemon = status_url(log), int(re.search(r"daemon is starting as process (\d+)", log.read_text())[1])
        eventually(is_calm)
        assert news_after(lambda: os.kill(daemon, signal.SIGSTOP)) == [DEAD]
        assert news_after(lambda: os.kill(daemon, signal.SIGCONT)) == [ALIVE]
        eventually(is_calm)
        assert news_after(lambda: os.kill(daemon, signal.SIGKILL)) == [DEAD]
        assert url in receiver.messages()[-1]["message"]

        known = len(receiver.titles())
        with (project.root / "daemon.log").open("w") as file:
            restarted = project.spawn("serve", "daemon", stdout=file, start_new_session=True)
        try:
            assert eventually(lambda: receiver.titles()[known:]) == [ALIVE]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(restarted.pid, signal.SIGKILL)
            restarted.wait()
    titles = receiver.titles()
    assert titles == ([DEAD, ALIVE] * len(titles))[: len(titles)]


def add_run(instance, status, **fields):
    return instance.add_run(dg.DagsterRun(job_name="assets", status=status, **fields))


@pytest.mark.cluster
def test_a_run_is_stuck_if_it_does_not_start_and_no_other_is_at_work():
    with dg.instance_for_test() as instance:
        assert stuck_since(instance) is None
        repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("fullcount"), "repository")
        add_run(instance, dg.DagsterRunStatus.QUEUED, remote_job_origin=RemoteJobOrigin(repository, "assets"))
        assert stuck_since(instance)
        add_run(instance, dg.DagsterRunStatus.STARTED)
        assert stuck_since(instance) is None
        add_run(instance, dg.DagsterRunStatus.STARTING)
        assert stuck_since(instance)


@pytest.mark.cluster
def test_a_run_that_fails_before_it_reaches_the_ledger_is_an_alert_if_it_is_ours(project):
    project.declare(feeds={"orders": daily_feed(end=DAY)})
    with dg.instance_for_test() as instance, open_site(project.root) as site:
        for name, titles in (("theirs", []), ("orders", ["1 run failed"]), ("theirs", ["1 run failed"])):
            add_run(instance, dg.DagsterRunStatus.FAILURE, asset_selection={dg.AssetKey(name)})
            record_stillborn_runs(site, instance, "assets")
            assert [condition.title for condition in watch(project).conditions] == titles
