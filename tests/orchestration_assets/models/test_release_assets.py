"""Releases as a user meets them, on the embedded registry."""

import re
import shlex
import subprocess
import sys
import time
from unittest import mock

import dagster as dg

from fullcount.edges.waits import open_approvals
from fullcount.ledger.decisions import current_user
from fullcount.releases.cleanup import needed_artifacts
from fullcount.releases.registry.quiet import mlflow
from fullcount.site import open_site
from orchestration_assets import build_definitions
from orchestration_assets.runtime.home import open_instance

GATES = {
    "close": {"metric": "error", "at_most": 5, "each": "city"},
    "no_worse": {"metric": "error", "against": "champion", "at_most": 0},
    "quick": {"latency_ms": 60_000},
}
SCORING = """
def score(trips, trip_time):
    return trips.assign(guess=trip_time.predict(trips[["km"]]))

def route(effect):
    with open("routes.txt", "a") as file:
        print(effect.change["versions"]["trip_time"], file=file)
"""
OWN_CLASS = """
from sklearn.linear_model import Ridge

class Patient(Ridge):
    def fit(self, trips, minutes):
        return super().fit(trips.fillna(0), minutes)

    def predict(self, trips):
        return super().predict(trips.fillna(0))

def train(trips, alpha):
    return Patient(alpha).fit(trips[["km"]], trips["minutes"])

def evaluate(model, trips):
    return {"error@all": 1.0, "undefined": float("nan")}
"""


def uri(project):
    return f"sqlite:///{project.root}/.fullcount/mlflow.db"


def registry(project):
    return mlflow.MlflowClient(uri(project), uri(project))


def champion(project):
    return registry(project).get_registered_model("trip_time").aliases.get("champion")


def scored_with(project):
    return [row[0] for row in project.query("SELECT DISTINCT _model_version, _partition FROM scores ORDER BY 2")]


def test_candidates_pass_gates_or_stay_on_record_and_scores_are_made_again_on_request(project, trips, build):
    project.write("scoring.py", SCORING)
    sections = {
        "datasets": {"scores": {"python": "scoring.py:score", "inputs": ["trips", "trip_time@champion"]}},
        "effects": {
            "route": {"apply": "scoring.py:route", "delivery": "at_least_once", "inputs": "trip_time@champion"}
        },
    }

    def retrain(alpha):
        trips(alpha, sections, gates=GATES)
        return build()

    trips(9, sections, gates=GATES)
    assert build("trips", "scores")["scores"] == {}
    assert "Waits for trip_time@champion" in project.reasons("scores", "2025-03-03")
    assert (retrain(9)["scores"], champion(project)) == ({"built": 2}, 1)
    assert project.json("run", "--dry-run") == []
    tags = registry(project).get_model_version("trip_time", 1).tags
    assert tags["fullcount.model_digest"] == project.attempts("trip_time")[-1].result.content
    assert tags["fullcount.snapshot"] == project.query("SELECT snapshot FROM trip_time_evaluation")[0][0]
    assert float(tags["metric.error"]) > 0 and "Gate quick" in tags["fullcount.decision"]

    assert (retrain(20)["trip_time_gates"], champion(project)) == ({"held": 1}, 1)
    assert re.search(
        r"no_worse .* failed: error is [\d.]+ against [\d.]+ of version 1", project.reasons("trip_time_gates")
    )
    assert project.call("accept", "trip_time_gates", "--reason", "please").status == 1
    assert project.call("waive", "trip_time", "close", "--for", "1d", "--reason", "it passed").status == 2
    assert project.call("waive", "trip_time", "no_worse", "--for", "1d", "--reason", "simpler").status == 0
    with mock.patch("time.time", return_value=time.time() + 86_401):
        assert project.json("run", "--dry-run") == [], "an expired exception is none"
    assert (retrain(21)["trip_time_gates"], champion(project)) == ({"held": 1}, 1), "it was for one model only"
    assert (retrain(20)["scores"], champion(project), scored_with(project)) == ({"reused": 2}, 2, [1, 1])
    assert project.call("rescore", "scores", "--from", "2025-03-04", "--reason", "better").status == 0
    assert (build()["scores"], scored_with(project)) == ({"built": 1, "reused": 1}, [1, 2])
    assert "Waived by" in registry(project).get_model_version("trip_time", 2).tags["fullcount.decision"]

    rolled_back = project.call("rollback", "trip_time", "--reason", "complaints")
    assert (rolled_back.status, build()["scores"], scored_with(project)) == (0, {"reused": 2}, [1, 2])
    assert project.call(*shlex.split(rolled_back.out.partition("To replace it: fullcount")[2])).status == 0
    assert (build()["scores"], champion(project), scored_with(project)) == ({"reused": 2}, 1, [1, 1])
    assert (project.root / "routes.txt").read_text().split() == ["1", "2", "1"]

    registry(project).set_registered_model_alias("trip_time", "champion", 2)
    assert (retrain(1)["trip_time_release"], champion(project), scored_with(project)) == ({"held": 1}, 2, [1, 1])
    assert [finding["kind"] for finding in project.json("reconcile")] == ["alias_drift"]
    assert project.call("drift", "restore", "trip_time", "--reason", "a slip").status == 0
    assert (build()["trip_time_release"], champion(project)) == ({"built": 1}, 3)
    record = [entry["text"] for entry in project.json("releases", "trip_time") if entry["kind"] == "candidate"]
    assert sum("was held" in text for text in record) == 2
    with open_site(project.root) as site:
        assert len(needed_artifacts(site)) == 3 * 2 + 1  # each version's model and package, and their one sample


def test_only_a_named_person_approves_and_only_one_model_with_its_evidence(project, trips, build):
    def ask(alpha, **approval):
        trips(alpha, gates=GATES, approval={"by": "lead", **approval})
        build()
        return project.reasons("trip_time_release")

    def open_now():
        with open_site(project.root) as site:
            return open_approvals(site, time.time())

    def decide_in_dagster(**given):
        job = build_definitions(project.root).resolve_job_def("scratch_decide")
        return job.execute_in_process({"asset": "trip_time", "reason": "looked", **given}, raise_on_error=False).success

    assert ("approv" in ask(1000), open_now()) == (False, [])
    asked = ask(9)
    assert "Gate close" in asked
    assert "Only lead may decide" in project.call("approve", "trip_time").err
    assert not decide_in_dagster(decision="approve", author="visitor")
    assert decide_in_dagster(decision="reject", author="lead")
    assert ("Rejected by lead" in ask(9), open_now()) == (True, [])

    late = {"timeout": "0", "escalate_to": current_user()}
    assert "was escalated" in ask(8, **late)
    assert [(wait.asset, wait.is_escalated) for wait in open_now()] == [("trip_time_release", True)]
    assert project.json("effects", "list") == []
    assert project.call("approve", "trip_time", "--request", re.search(r"--request (\w+)", asked)[1]).status == 2
    assert "Gate close" in project.call("approve", "trip_time").out
    assert (ask(8, **late), champion(project)) == ("", 1)
    assert (
        f"given by {current_user()}" in registry(project).get_model_version("trip_time", 1).tags["fullcount.decision"]
    )

    project.write(
        "inbox/trips_2025-03-04.csv", (project.root / "inbox/trips_2025-03-04.csv").read_text() + "south,3,11\n"
    )
    assert (ask(8, **late), open_now()) == ("", []), "new evidence for the champion needs no new approval"


def test_dagster_shows_gates_as_checks_and_the_real_alias_and_the_version_loads_anywhere(
    project, trips, tmp_path_factory
):
    project.write("model.py", OWN_CLASS)
    trips(gates={"low": {"metric": "error@all", "at_most": 1}})
    project.write("fullcount.yaml", (project.root / "fullcount.yaml").read_text().replace("km: float", "km: integer"))
    project.write(
        "inbox/trips_2025-03-04.csv", "city,km,minutes\nnorth,,8\nnorth,4,14\nsouth,7,2\nsouth,8,2\nsouth,9,2\n"
    )
    before = set(project.root.iterdir())
    process = project.spawn("run")
    output = process.communicate()[0]
    assert (process.returncode, "mlflow" in output.lower(), "alembic" in output.lower()) == (0, False, False), output
    assert {path.name for path in set(project.root.iterdir()) - before} == {".fullcount"}

    script = (
        "import mlflow, pandas; model = mlflow.pyfunc.load_model('models:/trip_time@champion'); "
        "print(model.metadata.signature.inputs.input_names(), "
        "len(model.predict(pandas.DataFrame({'km': [None, 4]}))))"
    )
    elsewhere = {
        "cwd": tmp_path_factory.mktemp("elsewhere"),
        "env": {"MLFLOW_TRACKING_URI": uri(project), "MLFLOW_DISABLE_TELEMETRY": "true"},
    }
    loading = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, **elsewhere)
    assert loading.stdout == "['km'] 2\n", loading.stderr

    definitions = build_definitions(project.root)
    dg.Definitions.validate_loadable(definitions)
    sensor, cursor = definitions.resolve_sensor_def("scratch_registry_trip_time"), None

    def tick():
        nonlocal cursor
        result = sensor.evaluate_tick(dg.build_sensor_context(cursor=cursor, instance=dg.DagsterInstance.ephemeral()))
        cursor = result.cursor
        return [getattr(event, "passed", event.description) for event in result.asset_events]

    assert (tick(), tick()) == (["trip_time@champion: version 1.", True, True, True], [])
    registry(project).delete_registered_model_alias("trip_time", "champion")
    assert tick()[:3] == ["trip_time@champion: no version.", False, True]
    assert project.call("reconcile").status == 1
    with open_site(project.root) as site, open_instance(site.project) as instance:
        gate, drift = (
            instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(dg.AssetKey(key), check)).evaluation
            for key, check in (("trip_time_gates", "low"), (["mlflow", "trip_time"], "agrees_with_ledger"))
        )
    assert (gate.passed, gate.metadata["evidence"].value) == (True, [{"rows": 5, "value": 1.0, "passed": True}])
    assert (drift.passed, "deleted by someone else" in drift.description) == (False, True)


def test_an_answer_or_old_evidence_never_releases_what_was_not_asked_or_judged(project, trips, build):
    trips(9, gates=GATES, approval="anyone")
    build()
    trips(8, gates=GATES, approval="anyone")
    assert project.call("reject", "trip_time").status == 0
    build("+trip_time_gates")
    assert "A newer candidate" in project.call("approve", "trip_time").err
    trips(8, gates=GATES | {"close": {"metric": "error", "at_most": 0}})
    assert build("trip_time_release") == {"trip_time_release": {"failed": 1}}
    assert "The gates have changed" in project.reasons("trip_time_release")
    assert project.json("effects", "list") == []
