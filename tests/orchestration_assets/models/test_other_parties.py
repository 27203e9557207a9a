"""Versions and aliases that someone else has made or moved, and services that should serve the champion."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
from support.churn import CODE, COLUMNS, DAYS, MODEL, RANKS, SCORES
from support.projects import daily_feed

from fullcount.project.loader import load_project
from fullcount.releases.registry.quiet import mlflow

ADOPTING = {"gates": RANKS, "on_drift": "adopt"}


def kinds(project):
    return [finding["kind"] for finding in project.json("reconcile") if finding["needs_person"]]


def test_a_strangers_version_is_adopted_only_once_it_has_passed_the_gates(churn, project):
    churn.declare({"datasets": SCORES}, release=ADOPTING)
    churn.build()
    churn.hand_made(sign=-1)
    churn.deliver(DAYS[4])

    assert (churn.build()["churn_gates"], kinds(project)) == ({"held": 1}, ["alias_drift"])
    assert (churn.versions(), churn.aliases()) == ([1] * 4, {"champion": 2})

    churn.hand_made()
    churn.build()

    assert (kinds(project), churn.versions(), churn.aliases()) == ([], [1, 1, 1, 1, 3], {"champion": 3})


def test_a_teammates_rollback_shows_at_once_and_once_adopted_stands_until_a_person_approves_another(churn, project):
    churn.declare()
    for day in DAYS[4:6]:
        churn.deliver(day)
        churn.build()
    churn.move(1)
    watched = project.call("watchdog", "--once")
    assert (watched.status, "moved to version 1" in watched.out) == (1, True)
    churn.move(2)
    assert kinds(project) == []
    churn.move(1)
    ran = project.call("run")
    assert (ran.status, "alias_drift" in ran.out) == (1, True)

    churn.declare(release=ADOPTING)
    churn.deliver(DAYS[6])
    churn.build()

    assert (kinds(project), churn.aliases()) == ([], {"champion": 1})
    assert "adoption, from version 2 to version 1" in project.call("releases", "churn").out
    assert "because someone else has put the champion in place" in project.reasons("churn_release")
    assert project.call("approve", "churn").status == 0
    churn.build()
    churn.deliver(DAYS[7])
    churn.build()
    assert churn.aliases() == {"champion": 4}


def test_another_teams_model_is_scored_with_as_far_as_its_versions_pass_our_gates(churn, project):
    theirs = {"name": "their model", "alias": "production"}
    project.write(
        "churn.py",
        CODE.replace("model.predict_proba(", "chances(model, ").replace("churn.predict_proba(", "chances(churn, ")
        + "chances = lambda model, rows: getattr(model, 'predict_proba', model.predict)(rows)\n",
    )
    scores = {"scores": SCORES["scores"] | {"inputs": ["events", "churn@production"]}}
    churn.declare(
        {"datasets": scores},
        train=None,
        follows="their model@production",
        release={"gates": RANKS, "monitor": {"checks": RANKS}},
    )
    assert (churn.build()["scores"], kinds(project), project.call("check").status) == ({}, ["not_accepted"], 0)

    churn.hand_made(**theirs)
    churn.build()
    churn.hand_made(sign=-1, **theirs)
    churn.deliver(DAYS[4])
    assert (churn.build()["churn_gates"], kinds(project), churn.versions()) == ({"held": 1}, ["not_accepted"], [1] * 5)

    churn.hand_made(as_function=True, **theirs)
    churn.deliver(DAYS[5])
    churn.build()
    assert (kinds(project), churn.versions()) == ([], [1, 1, 1, 1, 1, 3]), churn.troubles()
    assert (churn.versions("churn_monitor"), project.query("FROM churn_monitor WHERE value > allowed")) == (
        churn.versions(),
        [],
    )
    churn.move(1, **theirs)
    churn.deliver(DAYS[6])
    churn.build()
    assert (churn.versions()[-1], project.call("rollback", "churn").status, project.call("gc").status) == (1, 2, 0)
    assert [model.name for model in churn.registry.search_registered_models()] == ["their model"]
    assert len(churn.registry.search_model_versions()) == 3


@contextmanager
def service(churn, serving):
    """It says its version, and it scores as MLflow's server does."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer({"model": {"version": str(serving[0])}} if self.headers["Token"] == "t0ps3cret" else {})

        def do_POST(self):
            rows = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["dataframe_split"]
            model = mlflow.pyfunc.load_model(churn.registry.get_model_version("churn", serving[0]).source)
            self.answer({"predictions": model.predict(pd.DataFrame(**rows)).tolist()})

        def answer(self, value):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_service_that_lags_behind_the_alias_is_reported_after_its_grace(churn, project, monkeypatch):
    monkeypatch.setenv("TOKEN", "t0ps3cret")
    with service(churn, serving := [1]) as url:

        def declare(grace):
            says = {"url": f"{url}/about", "field": "model.version", "headers": {"Token": "${TOKEN}"}, "grace": grace}
            services = {"says": says, "scores": {"url": f"{url}/invocations", "grace": grace}}
            churn.declare(release={"predict": "predict_proba", "serving": services})

        declare("1h")
        for day in DAYS[4:6]:
            churn.deliver(day)
            churn.build()
        assert kinds(project) == []
        declare("0")
        assert [finding["message"].partition(",")[0] for finding in project.json("reconcile")] == [
            f"The service {name} serves version 1" for name in ("says", "scores")
        ]
        serving[0] = 2
        assert kinds(project) == []
    assert kinds(project) == ["endpoint_unreachable"] * 2


def test_another_teams_model_can_be_judged_by_late_labels_of_a_dataset(project):
    labels = {"asset": "events", "key": "id", "within": 1}
    model = {name: MODEL[name] for name in ("features", "target", "evaluate")}
    project.declare(
        feeds={"events": daily_feed("events", columns=COLUMNS)},
        datasets={"rows": {"sql": "SELECT * EXCLUDE y FROM events", "inputs": ["events"]}},
        models={"churn": model | {"follows": "theirs@production", "input": "rows", "labels": labels}},
    )

    assert load_project(project.root).assets["churn_evaluation"].parents == ["rows", "events", "churn"]
