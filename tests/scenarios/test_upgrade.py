"""A project that the first release wrote, by running that release's own code from the repository's history."""

import io
import os
import shutil
import subprocess
import tarfile

import pytest
import yaml
from support.projects import COMMAND, REPOSITORY, daily_feed, days, rows_csv
from support.registries import EXAMPLE

RELEASED = "01a414e"
DAYS = days(5)
MAIL = "def send(effect):\n    print(effect.asset, effect.partition, file=open('sent.log', 'a'))\n"
TABLES = ("orders", "totals", "signed", "busy", "_quarantine", "trip_time_evaluation")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASED], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy of the repository lacks the commit {RELEASED}")
    source = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(source, filter="data")

    def call(project, *arguments):
        environment = os.environ | {"PYTHONPATH": str(source)}
        done = subprocess.run([*COMMAND, *arguments], cwd=project.root, env=environment, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        return done.stdout

    return call


def everything(project):
    return {name: project.query(f"FROM {name} ORDER BY ALL") for name in TABLES}, (
        project.root / "sent.log"
    ).read_text()


def test_the_upgrade_loses_no_row_and_sends_asks_and_releases_nothing_again(project, released):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    example = yaml.safe_load((EXAMPLE / "fullcount.yaml").read_text())
    model = example["models"]["trip_time"] | {
        "release": {"gates": {"quick": {"latency_ms": 9999}}, "approval": "anyone"}
    }
    orders = daily_feed(files="parts/{date}_*.csv", end=DAYS[-1], bad_rows="50%", timezone="Asia/Tokyo")
    count = {"sql": "SELECT count(*) AS n FROM orders", "inputs": ["orders"]}
    mail = {"apply": "mail.py:send", "delivery": "at_most_once"}
    sections = {
        "models": {"trip_time": model},
        "datasets": {
            "totals": count,
            "signed": count | {"wait_for": {"approval": "anyone", "timeout": "1d"}},
            "busy": count | {"when": {"if": "orders.rows > 7", "unknown": "fail"}},
        },
        "effects": {
            "mail": mail | {"inputs": ["totals"]},
            "post": mail | {"inputs": [{"asset": "orders", "columns": ["n"]}]},
        },
    }
    project.declare(feeds=example["feeds"] | {"orders": orders}, **sections)
    project.write("mail.py", MAIL)
    for number, day in enumerate(DAYS):
        project.write(f"parts/{day}_north.csv", rows_csv(4 + number, f"{day}n") + "bad,many\n")
        project.write(f"parts/{day}_south.csv", rows_csv(3, f"{day}s"))
    assert released(project, "--version").strip() == "0.1.0"
    released(project, "run")
    released(project, "approve", "signed", DAYS[0])
    released(project, "run", "signed")
    released(project, "approve", "signed", DAYS[1])  # not acted on before the upgrade
    released(project, "approve", "trip_time")
    for file in [*project.root.glob(f"parts/{DAYS[0]}*"), project.root / f"parts/{DAYS[1]}_north.csv"]:
        file.unlink()
    (tables, sent), trained = everything(project), project.attempts("trip_time_gates")

    called = project.call("run")

    assert called.status == 0, called.text
    tables["signed"] = [(7, DAYS[0]), (8, DAYS[1])]
    assert everything(project) == (tables, sent)
    assert set(project.states("mail").values()) == {"published"} and "outdated" not in called.text
    assert (project.attempts("trip_time_gates"), project.states("trip_time_release")) == (trained, {None: "published"})

    # Its archived parts can still be told apart, converted and joined.
    project.write(f"parts/{DAYS[0]}_south.csv", rows_csv(4, "new"))
    columns = {"id": "text", "n": "float"}
    project.declare(feeds=example["feeds"] | {"orders": orders | {"columns": columns}}, **sections)
    assert project.call("keep", "orders", "--reason", "the rows that were set aside stay so").status == 0
    assert project.call("run").status == 0
    assert project.query(f"SELECT count(*), sum(n) FROM orders WHERE _partition = '{DAYS[0]}'") == [(8, 12.0)]
    assert (len(project.query("FROM _quarantine")), everything(project)[1]) == (len(DAYS), sent)


def test_a_zone_that_is_changed_together_with_the_upgrade_is_not_mixed_with_the_old(project, released):
    feed = daily_feed(columns={"seen": "timestamp"}, separator=",")
    project.declare(feeds={"orders": feed})
    file = project.deliver(DAYS[0], f"seen\n{DAYS[0]} 12:00:00\n")
    released(project, "run")
    file.unlink()
    project.declare(feeds={"orders": feed | {"timezone": "Asia/Tokyo"}})

    called = project.call("run")

    assert (called.status, "read with `timezone: UTC`, not `Asia/Tokyo`" in called.err) == (2, True)


def test_a_day_that_was_held_because_one_part_was_archived_is_whole_again(project, released):
    project.declare(feeds={"orders": daily_feed(files="parts/{date}_*.csv")})
    files = [project.write(f"parts/{DAYS[0]}_{name}.csv", rows_csv(3, name)) for name in "ab"]
    released(project, "run")
    files[1].unlink()
    assert "lacks" in released(project, "run")

    assert (project.call("run").status, project.served("orders")) == (0, {DAYS[0]: 6})
