"""A request for approval keeps its candidate while newer ones are trained."""

import re

import pytest
from support.churn import DAYS, RANKS

ASKING = {
    "gates": RANKS | {"no_worse": {"metric": "auc", "against": "champion", "at_least": -0.05}},
    "approval": "anyone",
}


def asked_about(project):
    return re.findall(r"Model (\w+) waits", project.reasons("churn_release"))


def trained(project):
    return [attempt.result.content[:12] for attempt in project.attempts("churn") if attempt.result.content]


def test_what_was_asked_about_is_released_whatever_has_arrived_and_then_the_newest_is_asked_about(churn, project):
    churn.declare(release=ASKING)
    churn.build()
    request = project.reasons("churn_release")
    churn.deliver(DAYS[4])
    churn.build()
    assert project.reasons("churn_release") == request
    assert project.call("approve", "churn", "--request", re.search(r"--request (\w+)", request)[1]).status == 0
    churn.deliver(DAYS[5])

    churn.build()

    assert churn.registry.get_model_version("churn", 1).tags["fullcount.model_digest"][:12] == trained(project)[0]
    assert churn.build("churn_release") == {"churn_release": {}}, "the newest was judged with no champion to beat"
    churn.build()
    assert (asked_about(project), churn.aliases()) == (trained(project)[2:], {"champion": 1})
    assert project.call("reject", "churn").status == 0
    churn.deliver(DAYS[6])
    churn.build()
    assert asked_about(project) == trained(project)[3:]


@pytest.mark.parametrize("cause", ["retraction", "stricter gate"])
def test_an_approval_lapses_with_its_grounds(churn, project, cause):
    churn.declare(release=ASKING)
    churn.build()
    assert project.call("approve", "churn").status == 0
    if cause == "retraction":
        assert project.call("retract", "events", DAYS[0], "--reason", "wrong").status == 0
    else:
        churn.declare(release=ASKING | {"gates": {"ranks": {"metric": "auc", "at_least": 0.8}}})
    churn.deliver(DAYS[4])

    churn.build()

    assert (asked_about(project), churn.aliases()) == (trained(project)[-1:], {})
