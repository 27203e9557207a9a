import json
import shutil

import dagster as dg
import pytest
from support.jobs import NO_ADDRESSES
from support.projects import DAY, REPOSITORY

from fullcount.project.job import Job
from fullcount.project.loader import load_project
from orchestration_assets.jobs.identity import job_parts
from orchestration_assets.runtime.home import open_instance

EXAMPLE = REPOSITORY / "examples/fallback"
PIPED = """
import shutil, sys
from dagster_pipes import open_dagster_pipes
with open_dagster_pipes() as pipes:
    shutil.copy(pipes.extras["inputs"]["orders"], pipes.extras["output"])
    window = pipes.partition_time_window["start"]
    pipes.report_asset_materialization({"dagster/row_count": 3, "window": window})
    pipes.report_asset_check("balanced", passed=False)
    sys.exit(0)
"""
MISLEADING = """
import sys
print("warning: quota exceeded, carrying on", file=sys.stderr)
int("x" if "IP_SPACE_EXHAUSTED" else "")
"""


def shown_attempts(project, fetch, asset):
    with open_instance(load_project(project.root)) as instance:
        (record,) = getattr(instance, fetch)(dg.AssetKey(asset), limit=5).records
    attempts = record.asset_event.metadata["job_attempts"].value
    return [(attempt["target"], attempt["class"], attempt["branch"], attempt["error"]) for attempt in attempts]


def test_the_example_falls_back_and_dagster_shows_each_attempt(project):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".fullcount"))

    called = project.call("run")

    assert called.status == 0, called.text
    assert project.query("SELECT target, products FROM job_log") == [("subnet-b", 3)]
    assert project.query("SELECT product, quantity FROM totals") == [("bolt", 70), ("nut", 45), ("washer", 200)]
    first, second = shown_attempts(project, "fetch_materializations", "totals")
    assert first[:3] == ("subnet-a", "capacity", "next target") and "IP_SPACE_EXHAUSTED" in first[3]
    assert second == ("subnet-b", None, "audit its output", None)


def test_dagster_shows_the_attempts_also_when_all_fail(command):
    command.script(NO_ADDRESSES, NO_ADDRESSES)

    assert command.project.call("run").status == 1

    error = f"exit status 1: {NO_ADDRESSES['error']}"
    assert shown_attempts(command.project, "fetch_observations", "copy") == [
        ("a", "capacity", "next target", error),
        ("b", "capacity", "fail", error),
    ]


def test_what_a_job_says_through_pipes_is_recorded_and_its_failed_check_holds_it(command):
    command.declare({"command": ["{python}", "-c", PIPED]})

    assert command.build() == {"held": 1}

    assert command.reasons.startswith("The job's own checks failed: balanced.")
    details = command.project.attempts("copy")[0].result.details
    assert (details["job_rows"], details["job_window"]) == (3, f"{DAY}T00:00:00+00:00")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["{python}", "-IS", "-c", MISLEADING], "exit status 1: ValueError: invalid literal"),
        (["./no-such-program"], "./no-such-program cannot be started: No such file"),
        (["sh", "-c", "kill -9 $$"], "signal 9"),
    ],
)
def test_a_command_is_classed_by_how_it_really_ended(command, arguments, message):
    command.declare({"command": arguments})

    assert command.build() == {"failed": 1}

    assert command.branches == [("a", "permanent", "fail")]
    assert message in command.reasons


def test_text_that_is_passed_to_a_command_stays_one_argument(command):
    text = "a b; touch x $(touch y) {output} *"
    keep = "import json, sys; json.dump(sys.argv[1:], open('arguments.json', 'w'))"
    arguments = ["{note}", "--on={target}", "{{target}}", "${HOME}", '{"a": {"b": 1}}', "{partition_date}"]
    command.declare({"command": ["{python}", "-IS", "-c", keep, *arguments]}, params={"note": text})

    command.build()

    received = json.loads((command.project.root / "arguments.json").read_text())
    assert received == [text, "--on=a", "{target}", "${HOME}", '{"a": {"b": 1}}', DAY]


def test_the_files_that_a_command_names_and_the_modules_that_they_import_are_part_of_the_key(project):
    for name, text in {"etl/main.py": "import helper", "helper.py": "", "rates.ini": "", "other.py": ""}.items():
        project.write(name, text)
    job = Job(command=("python", "-m", "etl.main", "--rates=rates.ini", "x" * 5000))

    parts = job_parts(project.root, job)

    assert {"code etl/main.py", "code helper.py", "read rates.ini"} == {
        part for part in parts if part.startswith(("code", "read"))
    }
