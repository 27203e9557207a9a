import time

import pytest
from support.projects import WarmPool, daily_feed, days, rows_csv

from fullcount.workers.pool import Pool

pytestmark = pytest.mark.cluster
DAYS = days(3)


@pytest.fixture
def shared(project, cluster):
    project.warm_pool = WarmPool(project.root, 1)  # a worker keeps the environment that it was started in
    yield cluster
    Pool.close(project.warm_pool)


def test_the_commands_of_review_work_on_postgresql_and_s3(project, shared):
    settings = shared.settings()
    pairs = {"sql": "SELECT count(*) AS n FROM orders", "inputs": [{"asset": "orders", "window": 2}]}
    project.declare(
        feeds={"orders": daily_feed(end=DAYS[-1])}, datasets={"pairs": pairs}, shared=settings, retention="0"
    )
    for day in DAYS:
        project.deliver(day, rows_csv(10, day))
    project.build()
    retracted, *_, damaged = (attempt.result.artifact.name for attempt in project.attempts("orders"))
    assert [stage["rows_out"] for stage in project.json("explain")["rows"]] == [30, 2]

    assert project.call("retract", "orders", DAYS[0], "--reason", "test data").status == 0
    assert list(project.served("pairs")) == [DAYS[2]]
    assert project.json("explain", "orders", DAYS[0])["consumers"][0]["impact"] == "absent"
    time.sleep(1)  # S3 keeps times in whole seconds
    assert retracted in project.json("gc")["artifacts"]

    shared.s3.put_object(Bucket=settings["store"].split("/")[2], Key=f"store/{damaged}", Body=b"other bytes")
    assert [(found["partition"], found["problem"]) for found in project.json("verify")["damage"]] == [
        (DAYS[2], "damaged")
    ]
    project.build()
    assert project.call("verify").status == 0
