"""Dagster's UI and daemon as `fullcount dev` starts them. The tests share one server, and each has its own assets."""

import shutil
from types import SimpleNamespace

import pytest
import yaml
from mlflow import MlflowClient
from support.dagster_ui import DagsterUI, entries, form_in, steps_of, tags_of
from support.processes import browser_page, chromium_path, dev_server, eventually
from support.projects import DAY, ScratchProject, daily_feed, days
from support.registries import EXAMPLE

pytestmark = pytest.mark.cluster
DAYS = days(16)
HOUR = "2025-03-05-14:00"
STEPS = """\
def fragile(parts):
    print("looking at", len(parts), "rows")
    return parts.assign(share=share_of(len(parts)))

def share_of(rows):
    return 1 / (rows - 13)

def send(effect):
    print(effect.partition, file=open("sent.log", "a"))
"""
COPY = ["{python}", "-IS", "-c", "import shutil, sys; shutil.copy(*sys.argv[1:])", "{inputs.notes}", "{output}"]


def declare(project, last_visit=DAYS[-2]):
    example = yaml.safe_load((EXAMPLE / "fullcount.yaml").read_text())
    release = {"gates": {"close": {"metric": "error", "at_most": 100}}, "approval": "lead", "poll": "2s"}
    project.declare(
        feeds={
            "orders": daily_feed(end=DAYS[3], history=False),
            "visits": daily_feed("visits", end=last_visit),
            "parts": daily_feed("parts", end=DAYS[1], history=False),
            "notes": daily_feed("notes", end=DAY),
            "stock": daily_feed("stock", end=DAYS[1], history=False),
            "clicks": daily_feed(files="inbox/clicks_{date:%Y%m%d%H}.csv", every="hour", end=HOUR),
            **example["feeds"],
        },
        datasets={
            "totals": {"sql": "SELECT count(*) AS n FROM orders", "inputs": ["orders"]},
            "big_days": {"sql": "FROM orders", "inputs": ["orders"], "when": {"if": "orders.rows > 5", "else": "skip"}},
            "fragile": {"python": "steps.py:fragile", "inputs": ["parts"]},
            "copy": {"inputs": ["notes"], "rows": "equal", "job": {"command": COPY, "poll": "0.02s"}},
            "on_hand": {"sql": "FROM stock", "inputs": ["stock"]},
            "recount": {"sql": "FROM clicks", "inputs": ["clicks"], "cache": False},
        },
        models={"trip_time": example["models"]["trip_time"] | {"release": release}},
        reports={"summary": {"inputs": [{"asset": "big_days", "window": "all"}], "queries": {"all": "FROM big_days"}}},
        effects={"mail": {"inputs": ["notes"], "apply": "steps.py:send", "delivery": "at_least_once"}},
        arrivals={"poll": "2s", "settle": "0s"},
        schedules={"hour": "* * * * *", "day": "0 0 29 2 *"},
    )


@pytest.fixture(scope="module")
def served(tmp_path_factory, warm_pool):
    project = ScratchProject(tmp_path_factory.mktemp("served"), warm_pool)
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    project.write("steps.py", STEPS)
    project.write("sensors.py", "raise SystemExit('this shadows nothing')\n")
    declare(project)
    for day, rows in zip(DAYS, (2, 9, 3, 4), strict=False):
        project.deliver(day, rows)
    for day in DAYS[:-1]:
        project.deliver(day, 1000, "visits")
    project.deliver(DAYS[0], 2, "parts")
    project.deliver(DAY, 2, "notes")
    project.deliver("2025030514", 2, "clicks")
    project.deliver(DAYS[0], 2, "stock")
    project.deliver(DAYS[1], "id,n\na,many\n", "stock")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("FULLCOUNT_PROJECT", "DAGSTER_HOME", "MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
            patch.delenv(name, raising=False)
        assert project.json("run")["stock"]["held"] == 1
        with dev_server(project) as url:
            yield SimpleNamespace(project=project, ui=DagsterUI(url))


@pytest.fixture
def ui(served):
    return served.ui


@pytest.fixture
def shop(served):
    return served.project


def decide(ui, markdown, decision, author="lead"):
    run = ui.launch_job("scratch_decide", form_in(markdown, decision) | {"author": author, "reason": "looked at it"})
    assert run["status"] == "SUCCESS", ui.log(run, "ERROR")


def test_a_backfill_of_every_kind_of_asset_is_green_reuses_all_and_warns_of_nothing(ui, shop):
    names = ["notes", "copy", "mail", "trip_time", "trip_time_evaluation", "trip_time_gates"]

    ending, runs = ui.backfill(*names)

    assert ending == "COMPLETED_SUCCESS"
    assert {entries(ui.events(name)[0])["work"] for name in names} == {"reused"}
    assert [ui.log(run, "WARNING", "ERROR") for run in runs] == [""] * len(runs)
    assert not any(map(ui.is_unsynced, names))
    assert (shop.root / "sent.log").read_text() == f"{DAY}\n"


def test_skipped_days_fail_neither_a_backfill_nor_the_report_below_them(ui):
    ending, _ = ui.backfill("big_days", "summary", partitions=DAYS[:4])

    assert ending == "COMPLETED_SUCCESS"
    work = [entries(ui.events("big_days", partition=day)[0])["work"] for day in DAYS[:4]]
    assert work == ["skipped", "reused", "skipped", "skipped"]


def test_one_partition_can_be_materialized_without_its_input_and_its_checks_executed_alone(ui):
    assert ui.materialize("totals", partition=DAYS[1])["status"] == "SUCCESS"
    announced = len(ui.events("totals"))

    assert ui.execute_checks("totals")["status"] == "SUCCESS"

    assert ui.check("totals", "schema")[:2] == ("SUCCEEDED", "Passes on 4 partitions.")
    assert len(ui.events("totals")) == announced


def test_a_step_that_raises_shows_its_output_and_traceback_and_fails_again_when_re_executed(ui, shop):
    shop.deliver(DAYS[1], 13, "parts")
    eventually(lambda: ui.colours("fragile").get(DAYS[1]) == "FAILED")
    first = ui.events("fragile", "assetObservations")[0]["runId"]
    (run,) = [run for run in ui.runs({"dagster/sensor_name": "scratch_arrivals"}) if run["id"] == first]

    again = ui.reexecute(run, "FROM_ASSET_FAILURE")

    assert (again["status"], steps_of(again)["build_scratch.build"]) == ("FAILURE", "FAILURE")
    assert [attempt.run_id for attempt in shop.attempts("fragile")[-2:]] == [first, again["id"]]
    errors = ui.log(again, "ERROR")
    assert f"[fragile {DAYS[1]}] looking at 13 rows" in errors
    assert "line 3, in fragile" in errors and "line 6, in share_of" in errors


def test_the_command_lines_run_can_be_re_executed_and_a_report_by_hand_or_a_wipe_is_put_right(ui):
    right = {DAYS[0]: "MATERIALIZED", DAYS[1]: "FAILED"}
    by_command = ui.runs({"fullcount/trigger": "command"})[-1]
    assert "stock 2025-03-04 held" in ui.log(ui.reexecute(by_command, "FROM_ASSET_FAILURE"), "ERROR")

    def is_mended_after(change):
        known = len(ui.runs({"fullcount/report_only": "true"}))
        change()
        return eventually(lambda: ui.runs({"fullcount/report_only": "true"})[known:] and ui.colours("stock") == right)

    assert is_mended_after(lambda: ui.report_materialization("stock", DAYS[1]))
    assert is_mended_after(lambda: ui.wipe("stock"))
    assert not ui.is_unsynced("on_hand", DAYS[:1])


def test_a_waiting_approval_and_a_moved_alias_are_shown_and_decided_in_the_ui(ui, shop):
    status, asked, _ = ui.check("trip_time_release", "all-clear")
    assert (status, "waits for approval by lead" in asked) == ("WARNED", True)
    decide(ui, asked, "approve")
    eventually(lambda: ui.check("trip_time_release", "promotion")[0] == "SUCCEEDED")

    registry = MlflowClient(f"sqlite:///{shop.root}/.fullcount/mlflow.db")
    registry.delete_registered_model_alias("trip_time", "champion")
    eventually(lambda: ui.check("trip_time_release", "all-clear")[0] == "FAILED")

    status, said, _ = ui.check("trip_time_release", "promotion")
    assert (status, "deleted by someone else" in said) == ("FAILED", True)
    decide(ui, ui.check("trip_time_release", "all-clear")[1], "restore")
    eventually(lambda: ui.check("trip_time_release", "promotion")[0] == "SUCCEEDED")
    assert registry.get_model_version_by_alias("trip_time", "champion").version == 1
    assert not ui.is_unsynced("trip_time_release")


def test_a_new_day_appears_by_itself_is_held_with_its_reason_and_is_accepted_from_its_panel(ui, shop):
    chromium_path()
    day = DAYS[-1]
    shop.deliver(day, 300, "visits")
    declare(shop, last_visit=day)
    eventually(lambda: ui.colours("visits").get(day) == "FAILED")
    assert ui.node("visits", "last: partitionKeyConnection(limit: 2, ascending: false) { results }")["last"] == {
        "results": [day, DAYS[-2]]
    }, "these are the partitions that the plots show"

    with browser_page() as page:
        page.goto(f"{ui.url}/assets/visits?view=partitions&partition={day}")
        page.get_by_text("Failed (1)").wait_for()
        page.get_by_text("It has 300 rows, 70% short").wait_for()
        page.get_by_role("link", name="accept").click()
        page.locator(".CodeMirror").get_by_text("author").click()
        page.keyboard.press("End")
        page.keyboard.insert_text("lead")
        page.keyboard.press("Control+End")
        page.keyboard.insert_text("a holiday")
        page.get_by_role("button", name="Launch Run").click()
        eventually(lambda: ui.colours("visits")[day] == "MATERIALIZED")

    (made,) = ui.events("visits", partition=day)
    assert entries(made)["note"] == "Accepted by lead: a holiday"
    planned = ui.node("visits", f'run: latestRunForPartition(partition: "{day}") {{ id }}')["run"]
    assert planned["id"] == made["runId"], "or its panel would still say that a run has failed"


def test_a_schedule_builds_what_is_due(ui):
    def succeeded():
        return [run for run in ui.runs({"dagster/schedule_name": "scratch_hourly"}) if run["status"] == "SUCCESS"]

    run = eventually(succeeded)[0]

    assert (tags_of(run)["fullcount/trigger"], run["assetSelection"]) == ("schedule", [{"path": ["recount"]}])
    assert run["id"] in [event["runId"] for event in ui.events("recount")]
