"""examples/team on a stock instance, with a real webserver, daemon and dbt."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pytest
from support.dagster_ui import DagsterUI, steps_of
from support.processes import answers, eventually, free_port
from support.projects import REPOSITORY, daily_feed, days

from orchestration_assets.runtime.processes import daemon_arguments, ui_arguments, workspace_for

pytestmark = pytest.mark.integrations
BIN, DAYS = Path(sys.executable).parent, days(21)
STOCK = "telemetry: {enabled: false}\nrun_queue: {dequeue_interval_seconds: 1}\n"
CODE_SERVER = ["-m", "dagster", "api", "grpc", "--python-file", "definitions.py", "--socket"]
DG_PROJECT = """\
[project]
name = "shop"
version = "1"

[tool.dg]
directory_type = "project"
project = {root_module = "shop"}
cli = {telemetry = {enabled = false}}
"""
DG_DEFINITIONS = """\
from pathlib import Path
import dagster as dg

defs = dg.definitions(lambda: dg.load_from_defs_folder(path_within_project=Path(__file__).parent))
"""


@pytest.fixture
def environment(project):
    project.write("home/dagster.yaml", STOCK)
    own = {"DAGSTER_HOME": str(project.root / "home"), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    return os.environ | own | {"DAGSTER_DG_UPDATE_CHECK_ENABLED": "false"}


@contextmanager
def running(project, environment, arguments):
    with (project.root / "servers.log").open("a") as log:
        options = {"cwd": project.root, "env": environment, "stdout": log, "stderr": log, "start_new_session": True}
        process = subprocess.Popen([sys.executable, *arguments], **options)
    try:
        yield
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def ui(project, environment):
    left_out = shutil.ignore_patterns(".fullcount", "inbox", "target", "*.duckdb")
    shutil.copytree(REPOSITORY / "examples/team", project.root, dirs_exist_ok=True, ignore=left_out)
    subprocess.run([BIN / "dbt", "parse", "--quiet"], cwd=project.root / "dbt", env=environment, check=True)
    url = f"http://127.0.0.1:{(port := free_port())}"
    with ExitStack() as stack:
        # Left to itself, the daemon would start a new code server each minute, and each would import dbt.
        address = Path(stack.enter_context(TemporaryDirectory()), "code")
        stack.enter_context(running(project, environment, [*CODE_SERVER, str(address)]))
        eventually(address.exists)
        workspace = workspace_for(address)
        stack.enter_context(running(project, environment, ui_arguments("127.0.0.1", port, workspace)))
        eventually(lambda: answers(f"{url}/server_info"))
        stack.enter_context(running(project, environment, daemon_arguments(workspace)))
        yield DagsterUI(url)


def rows_in(file, table):
    with duckdb.connect(file, read_only=True) as connection:
        return connection.execute(f"SELECT count(*), count(DISTINCT day) FROM {table}").fetchall()[0]


def test_own_assets_and_dbt_models_run_on_both_sides_of_ours_and_go_on_with_the_last_good_day(project, ui):
    names = [node["assetKey"]["path"][0] for node in ui.ask("{ assetNodes { assetKey { path } } }")]

    ending, runs = ui.backfill(*names, partitions=DAYS, config={"execution": {"config": {"in_process": {}}}})

    assert ending == "COMPLETED_SUCCESS", [ui.log(run, "ERROR") for run in runs]
    assert rows_in(project.root / "dbt/dbt.duckdb", "revenue") == (42, 21)
    assert rows_in(project.root / "own.duckdb", "public.large_orders")[1] == 21
    assert [ui.check(*check)[0] for check in (("orders", "has_both_stores"), ("large_orders", "history"))] == [
        "SUCCEEDED"
    ] * 2

    file = project.root / f"inbox/orders_{DAYS[-4]}.csv"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:200]))
    # This one has Dagster's default executor, with a process for each step.
    run = ui.materialize("orders", "order_values", "large_orders", "revenue", partition=DAYS[-4])

    assert (run["status"], ui.colours("orders")[DAYS[-4]]) == ("FAILURE", "FAILED")
    assert [steps_of(run).get(step) for step in ("large_orders", "dbt_below")] == ["SUCCESS"] * 2


def test_dg_knows_the_component_and_loads_its_assets_and_its_resource(project, environment):
    project.declare(feeds={"orders": daily_feed()})
    project.write("pyproject.toml", DG_PROJECT)
    project.write("src/shop/__init__.py", "")
    project.write("src/shop/definitions.py", DG_DEFINITIONS)
    project.write("src/shop/defs/__init__.py", "")
    project.write(
        "src/shop/defs/loads/defs.yaml",
        "type: orchestration_assets.FullcountComponent\nattributes: {project: ../../../..}\n",
    )

    def listed(what):
        options = {
            "cwd": project.root,
            "env": environment | {"PYTHONPATH": "src"},
            "capture_output": True,
            "text": True,
        }
        done = subprocess.run([BIN / "dg", "list", what, "--json"], **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.dumps(json.loads(done.stdout))

    assert "FullcountComponent" in listed("components")
    definitions = listed("defs")
    assert all(f'"{name}"' in definitions for name in ("orders", "scratch_arrivals", "fullcount"))


def test_the_other_integrations_import_beside_ours():
    script = "import dagster_gcp, dagster_pandera; from orchestration_assets import FullcountResource, history_check"

    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
