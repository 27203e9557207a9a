import os
import subprocess
import sys

from support.processes import browser_page, chromium_path, dev_server, eventually
from support.projects import DAY, REPOSITORY, daily_feed, days

from fullcount.project.loader import load_project
from orchestration_assets.runtime.home import open_instance

WORKSPACE = REPOSITORY / "workspace.yaml"


def runs_of(project):
    with open_instance(load_project(project.root)) as instance:
        return instance.get_runs()


def test_a_backfill_from_the_ui_shows_one_held_day_among_published_days_with_its_reason(project):
    chromium_path()
    keys = days(16)
    short = keys[-2]
    totals = {"sql": "SELECT count(*) AS n FROM orders", "inputs": ["orders"]}
    project.declare(
        feeds={"orders": daily_feed(end=keys[-1])},
        datasets={"totals": totals},
        arrivals=False,
        schedules={"day": "0 0 29 2 *"},
    )
    for day in keys:
        project.deliver(day, 300 if day == short else 1000)

    with dev_server(project) as url, browser_page() as page:
        page.goto(f"{url}/asset-groups")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("button", name="All", exact=True).click()
        page.get_by_role("button", name="Launch").click()
        eventually(lambda: len(project.served("totals")) == 15 and all(run.is_finished for run in runs_of(project)))

        page.goto(f"{url}/assets/orders?view=partitions&partition={short}")
        page.get_by_text("Materialized (15)").wait_for()
        page.get_by_text("Failed (1)").wait_for()
        page.get_by_text("Checks", exact=True).click()
        page.get_by_text("It has 300 rows, 70% short").first.wait_for()

    assert [day for day, state in project.states("orders").items() if state != "published"] == [short]
    assert len(runs_of(project)) <= 3


def test_a_real_daemon_materializes_a_partition_on_schedule(project):
    project.write("sensors.py", "raise SystemExit('this shadows nothing')\n")
    project.declare(
        feeds={"orders": daily_feed()}, arrivals={"enabled": False, "settle": "0s"}, schedules={"day": "* * * * *"}
    )
    project.deliver(DAY, 3)

    with dev_server(project):
        (run,) = eventually(lambda: [run for run in runs_of(project) if run.is_finished])

    assert (run.is_success, run.tags["dagster/schedule_name"]) == (True, "scratch_daily")
    assert project.served("orders") == {DAY: 3}


def test_the_workspace_loads_the_named_project_and_refuses_a_mistyped_path(project):
    project.declare(feeds={"orders": daily_feed()})

    def validate(path):
        command = [sys.executable, "-m", "dagster", "definitions", "validate", "-w", WORKSPACE]
        return subprocess.run(
            command, env=os.environ | {"FULLCOUNT_PROJECT": str(path)}, capture_output=True, text=True
        )

    assert validate(project.root).returncode == 0
    mistyped = validate(project.root / "typo")
    assert mistyped.returncode != 0
    assert "There is no fullcount.yaml in" in mistyped.stdout + mistyped.stderr
