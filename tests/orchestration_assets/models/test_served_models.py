"""What is gated is what is served, and what is served stays as it was released."""

from pathlib import Path

import pandas as pd
import pytest
from support.churn import CODE, DAYS, MODEL, RANKS, SCORES
from support.libraries import FEATURES, LIBRARIES

from fullcount.releases.registry.packages import Package

WRAPPED = """
import wrapper
from churn import *
fit = train

def train(rows, strength):
    return wrapper.Chance(fit(rows, strength))
"""
WRAPPER = """
class Chance:
    def __init__(self, fitted):
        self.fitted = fitted

    def predict(self, rows):
        return self.predict_proba(rows)[:, 1]

    def predict_proba(self, rows):
        from parts.order import COLUMNS
        return self.fitted.predict_proba(rows)[:, COLUMNS][:, [0, 1]]
"""
NO_WORSE = {"no_worse": {"metric": "auc", "against": "champion", "at_least": -0.05}}


def folder_of(churn):
    return Path(churn.registry.get_model_version_by_alias("churn", "champion").source.removeprefix("file://"))


@pytest.mark.parametrize(
    ("file", "edit"),
    [("wrapper.py", WRAPPER.replace("[0, 1]", "[1, 0]")), ("parts/order.py", "COLUMNS = [1, 0]")],
    ids=["class", "late import"],
)
def test_after_a_bad_edit_the_champion_scores_and_is_compared_with_its_own_code(churn, project, file, edit):
    project.write("wrapped.py", WRAPPED)
    project.write("wrapper.py", WRAPPER)
    project.write("parts/order.py", "COLUMNS = [0, 1]")
    churn.declare({"datasets": SCORES}, train={"python": "wrapped.py:train"}, release={"gates": NO_WORSE})
    churn.build()
    project.write(file, edit)
    churn.deliver(DAYS[4])

    assert churn.build()["churn_gates"] == {"held": 1}

    assert " against 0.9" in project.reasons("churn_gates")
    by_day = project.query("SELECT corr(p, y) > 0.5 FROM scores JOIN events USING (id) GROUP BY scores._partition")
    assert by_day == [(True,)] * 5


def test_a_mended_class_is_released_although_the_fitted_values_are_the_same(churn, project):
    project.write("wrapped.py", WRAPPED)
    project.write("parts/order.py", "COLUMNS = [0, 1]")
    churn.declare(train={"python": "wrapped.py:train"})
    for code in (WRAPPER, WRAPPER.replace("[:, 1]", "[:, 1].round(2)")):
        project.write("wrapper.py", code)
        churn.build()

    assert "round(2)" in (folder_of(churn) / "code/wrapper.py").read_text()


@pytest.mark.parametrize(
    ("given", "features", "is_released"),
    [
        ("rows[FEATURES].to_numpy(float)", ["visits", "amount"], False),
        ("rows[FEATURES].to_numpy(float) * 2", ["amount", "visits"], False),
        ("rows[FEATURES].to_numpy('float32')", ["amount", "visits"], True),
    ],
    ids=["order", "preparation", "harmless"],
)
def test_a_candidate_is_held_if_its_consumers_would_get_other_predictions(churn, project, given, features, is_released):
    code = CODE.replace("rows[FEATURES]", given)
    project.write(
        "churn.py", code.replace("    return {", "    rows = rows[rows.visits > 1].sort_values('amount')\n    return {")
    )
    churn.declare(features=features)

    churn.build()

    assert bool(churn.aliases()) == is_released
    assert ("would predict differently" in project.reasons("churn_gates")) != is_released


def test_a_model_that_needs_a_file_of_the_project_to_predict_is_held(churn, project):
    project.write("wrapped.py", WRAPPED)
    project.write("cut.txt", "0.5")
    project.write(
        "wrapper.py",
        WRAPPER.replace("[:, 1]", "[:, 1] > float(open('cut.txt').read())")
        .replace("from parts.order import COLUMNS", "")
        .replace("[:, COLUMNS]", ""),
    )
    churn.declare(train={"python": "wrapped.py:train"}, reads=["cut.txt"])

    assert churn.build()["churn_gates"] == {"held": 1}
    assert "FileNotFoundError" in project.reasons("churn_gates")


def test_scores_keep_their_version_through_a_promotion_a_correction_and_an_edit(churn, project):
    project.write("mail.py", "def send(effect):\n    print(effect.partition, file=open('sent.log', 'a'))\n")
    mail = {"apply": "mail.py:send", "delivery": "at_least_once", "inputs": ["events", "churn@champion"]}
    churn.declare({"datasets": SCORES, "effects": {"mail": mail}})
    churn.build()
    churn.deliver(DAYS[4])
    assert (churn.build()["scores"], churn.versions()) == ({"built": 1, "reused": 4}, [1, 1, 1, 1, 2])
    assert sorted((project.root / "sent.log").read_text().split()) == DAYS[:5]

    churn.deliver(DAYS[0], mean=41)
    project.write("churn.py", CODE.replace(".assign(", ".assign(q=1, "))

    assert (churn.build()["scores"], churn.versions(), churn.aliases()) == (
        {"built": 5},
        [1, 1, 1, 1, 2],
        {"champion": 3},
    )
    assert project.call("rescore", "events", "--reason", "why not").status == 2


def test_the_champion_is_compared_only_on_rows_that_it_was_not_trained_on(churn, project):
    def declare(window, gates):
        churn.declare(evaluate=MODEL["evaluate"] | {"window": window}, release={"gates": gates})
        return churn.build()["churn_gates"]

    counted = {"rows": {"metric": "rows", "against": "champion", "at_least": 0}}
    declare(1, counted)
    declare(3, counted)
    (gate,) = project.attempts("churn_gates")[-1].result.details["gates"]
    assert [(found["value"], found["champion"]) for found in gate["evidence"]] == [(200, 200)]

    declare(1, counted)
    churn.declare(
        evaluate=MODEL["evaluate"] | {"window": 1, "to": DAYS[1]}, params={"strength": 2}, release={"gates": counted}
    )
    assert churn.build()["churn_gates"] == {"held": 1}
    assert f"it was trained on data up to {DAYS[2]}" in project.reasons("churn_gates")
    assert project.call("waive", "churn", "rows", "--for", "1d", "--reason", "an old window").status == 0


@pytest.mark.parametrize("library", ["LGBMClassifier", "xgboost.Booster", "statsmodels", "hand-written"])
def test_each_library_is_released_as_it_is_and_predicts_from_plain_columns(churn, project, library):
    code, flavour, requirement, method = LIBRARIES[library]
    project.write("churn.py", code)
    churn.declare(features=FEATURES, release={"gates": RANKS, "predict": method})

    assert churn.build()["churn_release"] == {"built": 1}, churn.troubles()

    folder = folder_of(churn)
    package, rows = Package(project.root, folder), pd.read_csv(project.root / f"inbox/events_{DAYS[0]}.csv")
    assert (
        flavour in package.pyfunc.metadata.flavors and f"\n{requirement}==" in (folder / "requirements.txt").read_text()
    )
    chances = pd.DataFrame(package.predict(rows)).iloc[:, -1]
    assert chances.corr(rows.y) > 0.5
    assert pd.DataFrame(package.predict(rows.tail(1))).iloc[0, -1] == pytest.approx(chances.iloc[-1])
    churn.build("churn", force=True)
    assert len({attempt.result.content for attempt in project.attempts("churn")}) == 1, "equal models are equal files"


def test_an_error_in_training_comes_with_its_traceback(churn, project):
    project.write("churn.py", CODE.replace("rows.y.astype(int))\n", "rows.y * 0)\n", 1))
    churn.declare()

    assert churn.build()["churn"] == {"failed": 1}

    reasons = project.reasons("churn")
    assert reasons.startswith("churn.py line 8: ValueError") and 'File "sklearn/linear_model/_logistic.py"' in reasons


def test_a_registry_without_aliases_is_refused_before_anything_is_built(churn, project, monkeypatch):
    churn.declare()
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", "uc:http://127.0.0.1:1")

    called = project.call("run")

    assert (called.status, "has no aliases" in called.err, project.attempts("events")) == (2, True, [])
