"""The record sensor: what it corrects, and which runs it takes for dead."""

import time

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest
from support.in_dagster import Team, keys
from support.projects import daily_feed, days

from fullcount.project.loader import load_project
from orchestration_assets.runtime.home import open_instance

DAYS = GOOD, HELD, MISSING = days(3)
RIGHT = ["MATERIALIZED", "FAILED", None]


def declare(project, **orders):
    ids = {"sql": "FROM orders", "inputs": [{"asset": "orders", "columns": ["id"]}]}
    project.declare(feeds={"orders": daily_feed(end=MISSING, **orders)}, datasets={"ids": ids})


@pytest.fixture
def team(project):
    declare(project)
    project.deliver(GOOD, "id,n\na,1\n")
    project.deliver(HELD, "id,n\na,many\n")
    project.build()
    with open_instance(load_project(project.root)) as instance:
        yield Team(project, instance)


def is_unsynced(team, name):
    resolver = CachingStaleStatusResolver(
        team.instance, team.definitions().resolve_asset_graph(), LoadingContextForTest(team.instance)
    )
    return resolver.get_status(*keys(name), GOOD).value == "STALE"


def test_a_new_instance_is_told_all_and_a_report_by_hand_or_a_wipe_is_put_right_in_one_run(team):
    attempts, cursor = team.project.attempts("orders"), None

    def report(day):
        return lambda: team.instance.report_runless_asset_event(dg.AssetMaterialization("orders", partition=day))

    for change, colours in (
        (lambda: None, RIGHT),
        (report(HELD), RIGHT),
        (report(GOOD), RIGHT),
        (lambda: team.instance.wipe_assets(keys("orders")), RIGHT),
        (report(MISSING), ["MATERIALIZED", "FAILED", "FAILED"]),
    ):
        change()
        (request,) = team.tick("record", cursor).run_requests
        team.launch(request)
        calm = team.tick("record", cursor)
        assert (calm.run_requests, team.colours("orders", DAYS), is_unsynced(team, "ids")) == ([], colours, False)
        cursor = calm.cursor
    assert team.project.attempts("orders") == attempts


def test_a_partition_stays_unsynced_only_if_a_run_would_build_it(project, team):
    team.follow("record")

    def is_unsynced_after(content):
        project.deliver(GOOD, content)
        project.build("orders")
        team.follow("record")
        team.follow("record")
        return is_unsynced(team, "ids")

    assert not is_unsynced_after("id,n\na,2\n"), "it reads only the other column"
    assert is_unsynced_after("id,n\nb,2\n")
    declare(project, deps=["download"])
    assert is_unsynced(team, "orders")
    team.follow("record")
    assert not is_unsynced(team, "orders")


@pytest.mark.parametrize(
    ("selection", "last_step", "is_dead"),
    [
        (["orders"], None, True),
        (["orders", "theirs"], "theirs", False),
        (["orders", "theirs"], "build_scratch.build", True),
    ],
)
def test_a_quiet_run_is_dead_only_if_no_step_of_a_teams_can_be_at_work(team, selection, last_step, is_dead):
    team.own = [dg.asset(name="theirs", deps=["orders"])(lambda: None)]
    job, long_ago = team.job(), time.time() - 600
    run = team.instance.create_run_for_job(
        job, asset_selection=set(keys(*selection)), status=dg.DagsterRunStatus.STARTED
    )
    kind = dg.DagsterEventType.STEP_START.value
    event = dg.DagsterEvent(kind, job.name, step_key=last_step) if last_step else None
    team.instance.store_event(dg.EventLogEntry(None, "DEBUG", "", run.run_id, long_ago, last_step, job.name, event))

    team.tick("record")

    assert team.instance.get_run_by_id(run.run_id).is_failure == is_dead
