"""A candidate scores in shadow, and becomes the champion only on rows that came after it."""

from support.churn import CODE, DAYS, RANKS, SCORES

LIVE = {"periods": 2, "gates": {"no_worse": {"metric": "auc", "against": "champion", "at_least": -0.05}}}
SHADOW = {"shadow": SCORES["scores"] | {"inputs": ["events", "churn@challenger"]}}
# With `strength: 2` it is upside down on large amounts, which its evaluation does not have.
BRITTLE = (
    CODE.replace("def train(", "def fit(")
    + """
class Brittle:
    def __init__(self, fitted, breaks):
        self.fitted, self.breaks = fitted, breaks

    def predict(self, rows):
        return self.fitted.predict(rows)

    def predict_proba(self, rows):
        return self.fitted.predict_proba(rows)[:, ::-1 if self.breaks and rows.amount.mean() > 55 else 1]

def train(rows, strength):
    return Brittle(fit(rows, strength), strength == 2)
"""
)


def next_day(churn, number, **how):
    churn.deliver(DAYS[number], **how)
    churn.build()
    return churn.aliases()


def test_a_challenger_keeps_its_place_while_newer_ones_are_trained_and_is_promoted_on_live_rows(churn, project):
    churn.declare({"datasets": SCORES | SHADOW}, release={"gates": RANKS, "challenger": LIVE, "keep": 1})
    churn.build()
    assert churn.aliases() == {"champion": 1, "challenger": 1}, churn.troubles()

    assert next_day(churn, 4) == next_day(churn, 5) == {"champion": 1, "challenger": 2}
    assert f"Version 2 is in shadow from {DAYS[5]} to {DAYS[6]}" in project.reasons("churn_shadow")
    churn.move(1, alias="challenger")
    assert (project.call("reconcile").status, project.call("gc").status) == (0, 0)
    assert churn.aliases() == {"champion": 1, "challenger": 2}
    assert next_day(churn, 6) == {"champion": 2, "challenger": 2}
    assert next_day(churn, 7) == {"champion": 2, "challenger": 3}

    assert (churn.versions()[4:], churn.versions("shadow")[4:]) == ([1, 1, 2, 2], [2, 2, 2, 3])
    assert f"of version 1, live on events {DAYS[5]} to {DAYS[6]}" in project.call("releases", "churn").out
    assert (project.call("check").status, project.call("graph").status, project.call("run").status) == (0, 0, 0)


def test_a_challenger_that_fails_live_or_is_rejected_makes_way_for_the_next(churn, project):
    def declare(strength, **release):
        churn.declare(params={"strength": strength}, release={"challenger": LIVE | {"periods": 1}} | release)

    project.write("churn.py", BRITTLE)
    for strength in (1, 2):
        declare(strength)
        churn.build()

    assert next_day(churn, 4, mean=60) == {"champion": 1, "challenger": 2}
    assert "Gate no_worse" in project.reasons("churn_shadow")

    declare(1, approval="anyone")
    assert (churn.build()["churn_shadow"], churn.troubles()) == ({}, "")
    assert next_day(churn, 5) == next_day(churn, 6) == {"champion": 1, "challenger": 3}
    assert "live on events" in project.reasons("churn_release")
    assert project.call("reject", "churn").status == 0
    churn.build()
    assert (project.call("approve", "churn").status, next_day(churn, 7)) == (2, {"champion": 1, "challenger": 4})
    assert project.call("approve", "churn").status == 0
    assert next_day(churn, 8) == {"champion": 4, "challenger": 4}


def test_a_challenger_is_not_promoted_once_the_gates_that_it_passed_have_changed(churn, project):
    churn.declare(release={"challenger": LIVE | {"periods": 1}})
    churn.build()
    next_day(churn, 4)
    churn.declare(release={"gates": {"ranks": {"metric": "auc", "at_least": 1}}, "challenger": LIVE | {"periods": 1}})

    assert next_day(churn, 5) == {"champion": 1, "challenger": 2}
    assert "no longer valid" in project.reasons("churn_shadow")
