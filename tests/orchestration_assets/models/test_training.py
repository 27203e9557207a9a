"""Labels that come late, the gap, other inputs, the refit, and what MLflow shows of a training."""

import pytest
from support.churn import CODE, DAYS, MODEL, RANKS, events
from support.projects import daily_feed

LABELS = {"asset": "outcomes", "key": "id", "within": 2}
COUNTING = """
from sklearn.dummy import DummyClassifier

def train(rows, track, **others):
    track.params(labels=dict(zip(rows.id, map(int, rows.y))), **{name: len(other) for name, other in others.items()})
    return DummyClassifier().fit(rows, rows.y.astype(int))

def evaluate(model, rows):
    return {"ones": rows.y.sum()}
"""
SEARCHING = """
from churn import *
from sklearn.model_selection import GridSearchCV

def train(rows, track):
    track.trial({"kind": "by hand"}, {"recall@10": 0.5})
    search = GridSearchCV(LogisticRegression(), {"C": [1e-9, 1]}, cv=2, scoring="neg_log_loss")
    return search.fit(rows[FEATURES], rows.y)
"""


def details(project, asset="churn"):
    return project.attempts(asset)[-1].result.details


def with_late_labels(churn, project, outcomes, **labels):
    """Each day has the rows a and b. `outcomes` has each day's lines of labels."""
    project.write("churn.py", COUNTING)
    for day, lines in zip(DAYS, outcomes, strict=False):
        project.deliver(day, "id,y\nnobody,1\n" + lines.replace(" ", "\n"), "outcomes")
    for number, day in enumerate(DAYS[:9]):
        project.deliver(day, f"id,n\na{number},1\nb{number},2\n", "rows")
    feeds = {"rows": daily_feed("rows", history=False, end=DAYS[-1])}
    feeds["outcomes"] = daily_feed("outcomes", columns={"id": "text", "y": "integer"}, history=False, end=DAYS[-1])
    settings = {"features": ["n"], "evaluate": MODEL["evaluate"] | {"window": 1}, "release": None}
    churn.declare({"feeds": feeds}, input="rows", labels=LABELS | labels, **settings)
    return churn.build("+churn_evaluation")["churn"]


def test_a_row_gets_the_last_label_that_came_in_time_and_is_used_only_once_that_time_is_over(churn, project):
    outcomes = ["a0,1 b1,1", "", "a0,2", "b0,1 a1,3", "a4,1", "", "b4,1"]

    assert with_late_labels(churn, project, outcomes) == {"held": 1}
    assert "outcomes has no label for 2 of 4 rows after 2 periods" in project.reasons("churn")

    assert with_late_labels(churn, project, outcomes, default=0) == {"built": 1}
    found = details(project)
    assert found["notes"]["parameters"]["labels"] == str({"a0": 2, "b0": 0, "a1": 3, "b1": 0})
    assert (found["training_window"], found["evaluation_window"]) == (
        f"rows {DAYS[0]} to {DAYS[1]}",
        f"rows {DAYS[4]} to {DAYS[4]}",
    )
    assert (project.query("SELECT value FROM churn_evaluation"), project.call("check").status) == ([(2,)], 0)

    with_late_labels(churn, project, [*outcomes[:-1], "b4,0"], drop_missing=True)
    assert project.attempts("churn")[-1].result.skipped == {"no label": 2}
    assert project.query("SELECT value FROM churn_evaluation") == [(1,)]


@pytest.mark.parametrize(
    ("first", "labels", "reason"),
    [("a0,1 a0,0", {"default": 0}, "has two labels for"), ("", {"default": "no"}, "is not of the type of y")],
)
def test_labels_that_make_no_sense_hold_the_model(churn, project, first, labels, reason):
    assert with_late_labels(churn, project, [first, *[""] * 6], **labels) == {"held": 1}, churn.troubles()
    assert reason in project.reasons("churn")


def test_another_input_of_training_ends_with_its_rows_and_is_checked_for_leaks_too(churn, project):
    def declare(**window):
        totals = {"totals": {"sql": "SELECT sum(y) AS ones FROM events", "inputs": [{"asset": "events"} | window]}}
        churn.declare({"datasets": totals}, train=MODEL["train"] | {"inputs": ["totals"]}, gap=1, release=None)
        return churn.build()["churn"]

    project.write("churn.py", COUNTING)
    churn.deliver(DAYS[4])

    assert (declare(), details(project)["notes"]["parameters"]["totals"]) == ({"built": 1}, "2")
    assert declare(window="all") == {"failed": 1}
    assert "churn reads totals, which reads events up to its newest" in project.reasons("churn")


def test_what_is_released_after_a_refit_knows_all_rows_and_is_compared_only_on_newer_ones(churn, project):
    code = CODE.replace("    return LogisticRegression(C=strength)", "    model = LogisticRegression(C=strength)")
    code = code.replace("astype(int))\n\n", "astype(int))\n    model.seen_ = len(rows)\n    return model\n\n", 1)
    project.write("churn.py", code.replace('"rows":', '"seen": model.seen_, "rows":'))
    churn.declare(refit=True, release={"gates": {"seen": {"metric": "seen", "against": "champion", "at_most": 0}}})
    churn.build()
    assert project.query("SELECT value FROM churn_evaluation WHERE metric = 'seen'") == [(400,)]
    project.deliver(DAYS[4], events(DAYS[4]), "events")

    churn.build()

    (found,) = details(project, "churn_gates")["gates"][0]["evidence"]
    assert (found["rows"], found["value"], found["champion"], churn.aliases()) == (200, 600, 800, {"champion": 2})


def test_mlflow_shows_parameters_datasets_and_trials_and_the_model_is_still_reused(churn, project):
    project.write("search.py", SEARCHING)
    churn.declare(train={"python": "search.py:train"}, release=None)
    churn.build()
    churn.declare(train={"python": "search.py:train"}, release={"gates": RANKS}, min_rows=2)

    assert (churn.build()["churn"], project.call("check").status) == ({"reused": 1}, 0)

    run = churn.registry.get_run(churn.registry.get_model_version("churn", 1).run_id)
    assert run.data.params.items() >= {"strength": "1", "C": "1", "solver": "lbfgs"}.items() and run.data.metrics["auc"]
    assert {given.tags[0].value: given.dataset.name for given in run.inputs.dataset_inputs} == {
        "training": f"events {DAYS[0]} to {DAYS[1]}",
        "evaluation": f"events {DAYS[2]} to {DAYS[3]}",
    }
    children = f"tags.mlflow.parentRunId = '{run.info.run_id}'"
    trials = churn.registry.search_runs([run.info.experiment_id], children, order_by=["tags.mlflow.runName"])
    assert [trial.data.params for trial in trials] == [{"kind": "by hand"}, {"C": "1"}, {"C": "1e-09"}]
    assert trials[1].data.metrics["mean_test_score"] > trials[2].data.metrics["mean_test_score"]
