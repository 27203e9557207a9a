"""Versions outlive edits of the model's features and library, and the retraction of their data."""

import pytest
from support.churn import CODE, DAYS, RANKS, SCORES
from support.libraries import FEATURES, LIBRARIES

pytestmark = pytest.mark.cluster
BETTER = {"better": {"metric": "auc", "against": "champion", "at_least": 0.05}}
WATCHED = {"gates": BETTER, "monitor": {"checks": RANKS}}
SCORE = "\ndef score(events, churn):\n    return events[['id']].assign(p=churn.predict_proba(table(events))[:, 1])\n"
ARRAYS, BOOSTED = CODE.replace("[FEATURES]", "[FEATURES].to_numpy(float)"), LIBRARIES["LGBMClassifier"][0] + SCORE


@pytest.mark.parametrize(
    ("code", "features", "edited", "new_features"),
    [
        (ARRAYS, FEATURES[:2], ARRAYS.replace('"amount", "visits"', '"visits", "amount"'), ["visits", "amount"]),
        (BOOSTED, FEATURES, BOOSTED.replace(', "region"]', "]").replace('"region": "category", ', ""), FEATURES[:2]),
    ],
    ids=["an array in another order", "a category is dropped"],
)
def test_a_champion_is_compared_scored_and_monitored_on_its_own_features(
    churn, project, code, features, edited, new_features
):
    def after(text, names):
        project.write("churn.py", text)
        churn.declare({"datasets": SCORES}, features=names, release=WATCHED)
        churn.build()
        return [project.query(f"SELECT * FROM {table} ORDER BY ALL") for table in ("scores", "churn_monitor")]

    assert after(code, features) == after(edited, new_features)

    assert (churn.aliases(), " against 0.9" in project.reasons("churn_gates")) == ({"champion": 1}, True)
    assert set(project.states("scores").values()) == set(project.states("churn_monitor").values()) == {"published"}


def test_a_monitor_says_so_when_a_feature_of_its_version_has_left_the_table(churn, project):
    def declare(columns, features):
        project.write("churn.py", CODE.replace('["amount", "visits"]', repr(features)))
        rows = {"rows": {"sql": f"SELECT {columns} FROM events", "inputs": ["events"]}}
        churn.declare({"datasets": rows}, input="rows", features=features, release={"monitor": {}})
        return churn.build()["churn_monitor"]

    declare("amount, visits, y", ["amount", "visits"])

    assert declare("amount, y", ["amount"])["built"] == 2
    assert "released with visits, which rows now lacks" in project.standing("churn_monitor", DAYS[3])["warnings"][0]


def test_a_booster_does_not_beat_a_classifier_by_having_its_labels_read_as_chances(churn, project):
    for library in ("LGBMClassifier", "lightgbm.Booster"):
        project.write("churn.py", LIBRARIES[library][0])
        churn.declare(features=FEATURES, release={"gates": BETTER})
        churn.build()

    assert (churn.aliases(), "gives its labels" in project.reasons("churn_gates")) == ({"champion": 1}, True)


def test_scores_keep_their_version_when_a_training_day_is_retracted_and_restored(churn, project):
    churn.declare({"datasets": SCORES})
    churn.build()
    churn.deliver(DAYS[4])
    churn.build()

    said = project.call("retract", "events", DAYS[0], "--reason", "test data").out

    assert f"churn@champion (version 2) was trained on events {DAYS[0]}, withdrawn since." in " ".join(said.split())
    assert churn.versions() == [1, 1, 1, 2]
    churn.build()
    project.call("restore", "events", DAYS[0], "--reason", "it was real")
    churn.build()
    assert churn.versions() == [1, 1, 1, 1, 2]
