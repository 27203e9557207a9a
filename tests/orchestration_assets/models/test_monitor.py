"""The champion in production: its metrics as labels come, drift, the alert, and the rollback."""

from support.churn import CODE, DAYS, MODEL, RANKS

from fullcount.monitoring.alerts.breaches import breaches
from fullcount.site import open_site

CHECKS = {"ranks": {"metric": "auc", "at_least": 0.7, "each": "region"}}
# It passes its gate on the usual amounts, and is upside down on large ones.
BRITTLE = """
from churn import *
fit = train

class Brittle:
    def __init__(self, fitted):
        self.fitted = fitted

    def predict(self, rows):
        return self.fitted.predict(rows)

    def predict_proba(self, rows):
        return self.fitted.predict_proba(rows)[:, ::-1 if rows.amount.mean() > 50 else 1]

def train(rows, strength):
    return Brittle(fit(rows, strength))
"""


def declare(churn, train="churn.py:train", **monitor):
    stages = {"train": {"python": train}, "evaluate": MODEL["evaluate"] | {"to": DAYS[3]}}
    release = {"gates": RANKS, "predict": "predict_proba", "monitor": {"checks": CHECKS} | monitor}
    churn.declare(slices=["region"], release=release, **stages)
    return churn.build()["churn_monitor"]


def alerts(project):
    with open_site(project.root) as site:
        return " ".join(condition.in_words for condition in breaches(site))


def with_a_brittle_champion(churn, project, **monitor):
    project.write("brittle.py", BRITTLE)
    declare(churn, **monitor)
    declare(churn, "brittle.py:train", **monitor)
    assert (churn.aliases(), alerts(project)) == ({"champion": 2}, "")


def test_a_breach_is_published_and_its_alert_offers_the_rollback_that_would_help(churn, project):
    with_a_brittle_champion(churn, project)
    churn.deliver(DAYS[4], mean=60)

    assert project.call("run").status == 0

    assert project.states("churn_monitor") == dict.fromkeys(DAYS[2:5], "published"), "it was trained on the others"
    assert [row["partition"] for row in project.json("status", "churn_monitor")] == DAYS[2:], "those are not missing"
    assert churn.versions("churn_monitor") == [1, 1, 2]
    drifted = "SELECT feature FROM churn_monitor WHERE value > allowed ORDER BY 1"
    assert project.query(drifted) == [("_prediction",), ("amount",)]
    watched = project.call("watchdog", "--once")
    assert watched.status == 1
    for words in ("Version 2 fails ranks", "Version 1, the champion before, passes", "fullcount rollback churn"):
        assert words in " ".join(watched.out.split())
    assert project.call("rollback", "churn").status == 0
    assert (alerts(project), churn.build()["churn_monitor"]) == ("", {"reused": 3})


def test_a_rule_rolls_back_only_if_that_helps_and_never_against_a_person(churn, project):
    with_a_brittle_champion(churn, project, on_breach="rollback")
    churn.deliver(DAYS[4], sign=-1)
    churn.build()
    assert (churn.aliases(), "does not pass either" in alerts(project)) == ({"champion": 2}, True)

    churn.deliver(DAYS[5], mean=60)
    churn.build()

    assert (churn.aliases(), "The champion is now version 1" in alerts(project)) == ({"champion": 1}, True)
    assert "rollback by fullcount" in project.call("releases", "churn").out
    said = project.call("run").out
    assert [f"churn_monitor {day} warning" in said for day in DAYS[4:6]] == [False, True], "the older one has been told"
    assert project.call("rollback", "churn", "--to", 2).status == 0
    churn.build("churn_monitor", first=DAYS[5], force=True)
    assert churn.aliases() == {"champion": 2}


def test_late_labels_are_measured_when_they_are_in_by_a_champion_that_was_not_trained_on_them(churn, project):
    project.write("churn.py", CODE.replace('"rows": len(rows)', '"day": int(rows.id[0][8:10])'))
    datasets = {
        "rows": {"sql": "SELECT * EXCLUDE y FROM events", "inputs": ["events"]},
        "outcomes": {"sql": "SELECT id, y FROM events", "inputs": ["rows", {"asset": "events", "offset": -1}]},
    }
    labels, evaluate = {"asset": "outcomes", "key": "id", "within": 1}, MODEL["evaluate"] | {"window": 1}
    settings = {"labels": labels, "evaluate": evaluate, "refit": True, "release": {"monitor": {}}}
    churn.declare({"datasets": datasets}, input="rows", **settings)

    for day in DAYS[4:7]:
        churn.deliver(day)
        churn.build()

    measured = "SELECT _partition, _model_version, value FROM churn_monitor WHERE metric = 'day' ORDER BY 1"
    assert (project.query(measured), churn.aliases()) == ([(DAYS[5], 1, 7), (DAYS[6], 2, 8)], {"champion": 3})


def test_explain_says_when_the_champions_training_data_has_been_corrected(churn, project):
    churn.declare()
    churn.build()
    churn.build("events", force=True)
    assert project.json("explain", "churn_release")["champions"] == []
    churn.deliver(DAYS[0], mean=41)
    churn.build("events")

    for subject in (["churn_release"], ["events", DAYS[0]]):
        said = project.call("explain", *subject).out
        assert f"churn@champion (version 1) was trained on events {DAYS[0]}, corrected since." in said
