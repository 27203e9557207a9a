import shlex
from unittest import mock

import pytest
from support.projects import WarmPool, daily_feed, days

from fullcount.workers.pool import Pool

DAYS = days(3)
CODE = """
from sklearn.dummy import DummyRegressor

def train(frame):
    return DummyRegressor().fit(frame[["id"]], frame["n"])

def evaluate(model, frame):
    return {"mean": float(model.constant_[0][0])}
"""


@pytest.fixture(autouse=True)
def one_worker_for_all_builds(project):
    """Importing the libraries of models is most of the cost, and the code does not change here."""
    pool = WarmPool(project.root, 1)
    with mock.patch("orchestration_assets.engine.build.pool_for", return_value=pool):
        yield
    Pool.close(pool)


def test_a_former_champion_outlives_gc_so_that_a_retracted_one_can_be_rolled_back(project):
    stages = {"train": {"python": "model.py:train"}, "evaluate": {"python": "model.py:evaluate", "window": 1}}
    model = {"input": "orders", "features": ["id"], "target": "n", "release": {"alias": "champion"}, **stages}
    project.write("model.py", CODE)
    project.declare(feeds={"orders": daily_feed(end=DAYS[-1])}, models={"guess": model}, retention="0")
    for day in DAYS:
        project.deliver(day, 10)
    project.build()
    former, replaced = (project.attempts(name)[0].result.artifact.name for name in ("guess", "orders"))
    project.deliver(DAYS[0], 12)
    project.build()

    removed = project.json("gc")["artifacts"]

    assert replaced in removed and former not in removed
    (offered,) = project.json("explain")["recoveries"]
    assert offered["commands"][0].startswith("fullcount rollback guess ")

    evaluated_on = project.call("retract", "orders", DAYS[-1], "--reason", "wrong").out
    assert "\n  guess_evaluation\n" in evaluated_on and "\n  guess\n" not in evaluated_on
    trained_on = project.call("retract", "orders", DAYS[0], "--reason", "wrong").out
    assert "\n  guess\n" in trained_on

    rollback = evaluated_on[evaluated_on.index("fullcount rollback") :].splitlines()[0]
    assert project.call(*shlex.split(rollback)[1:]).status == 0
    assert project.json("explain", "guess_release")["effects"][-1]["change"]["to"]["model"] == former
    assert project.call("verify").status == 0
