"""Google's real client, with anonymous credentials, against the mock."""

import pytest
from support.dataproc_mock import error

AUDIT = "audit its output"
EXHAUSTED = "IP_SPACE_EXHAUSTED: the subnet has no free addresses"
BRIEF = {"dataproc": {"request_timeout": "1s"}}


def test_each_target_gets_its_own_batch_in_its_own_region_and_subnet(dataproc):
    targets = [{"name": "a", "region": "europe-west1"}, {"name": "b", "region": "us-east1"}]
    dataproc.declare({"targets": targets, "dataproc": {"region": "{target.region}"}})
    dataproc.mock.mishaps = [error(429, "Slow down"), error(400, EXHAUSTED)]

    assert dataproc.build() == {"built": 1}

    assert dataproc.branches == [("a", "transient", "retry"), ("a", "capacity", "next target"), ("b", None, AUDIT)]
    ((name, batch),) = dataproc.mock.batches.items()
    assert name.startswith("projects/shop/locations/us-east1/batches/copy-2025-03-05-")
    assert batch["environmentConfig"] == {"executionConfig": {"subnetworkUri": "b"}}
    assert (len(set(dataproc.mock.creations)), dataproc.mock.authorizations) == (3, [])


def test_a_refusal_for_lack_of_permission_fails_at_once(dataproc):
    dataproc.mock.mishaps = [error(403, "Permission 'dataproc.batches.create' denied")]

    assert dataproc.build() == {"failed": 1}

    assert len(dataproc.mock.creations) == 1
    assert "refused, HTTP 403: Permission 'dataproc.batches.create' denied" in dataproc.reasons


@pytest.mark.parametrize(
    ("mishaps", "calls"),
    [
        (["reply lost"], 1),
        (["request lost"], 2),
        ([error(503, "The service is currently unavailable.")], 2),
        (["arrives late", error(400, EXHAUSTED)], 2),
        (["arrives late", error(409, "Already exists")], 2),
    ],
    ids=[
        "reply lost",
        "request lost",
        "unavailable",
        "arrives late and fills the subnet",
        "arrives late and conflicts",
    ],
)
def test_a_submission_in_doubt_keeps_its_id_and_never_leads_to_another_target(dataproc, mishaps, calls):
    dataproc.declare(BRIEF)
    dataproc.mock.mishaps = list(mishaps)

    assert dataproc.build() == {"built": 1}

    assert dataproc.started == ["a"]
    assert dataproc.mock.creations == dataproc.mock.creations[:1] * calls


def test_a_capacity_error_under_status_503_falls_back_once_no_batch_has_appeared(dataproc):
    dataproc.declare(BRIEF)
    dataproc.mock.mishaps = [error(503, EXHAUSTED)]

    assert dataproc.build() == {"built": 1}

    assert dataproc.branches == [("a", "capacity", "next target"), ("b", None, AUDIT)]


@pytest.mark.parametrize("mishaps", [[], ["reply lost"]], ids=["while polling", "after a lost reply"])
def test_nothing_else_starts_while_the_service_cannot_say_what_became_of_a_batch(dataproc, mishaps):
    dataproc.mock.mishaps, dataproc.mock.outage = list(mishaps), error(503, "Try later")

    assert dataproc.build() == {"failed": 1}
    assert dataproc.build(force=True) == {"failed": 1}

    assert "is unknown: HTTP 503: Try later" in dataproc.reasons
    assert dataproc.branches == []
    dataproc.mock.outage = None
    assert dataproc.build() == {"built": 1}
    assert len(dataproc.mock.creations) == 1


def test_a_job_that_can_never_be_seen_again_is_closed_on_someones_word(dataproc):
    dataproc.mock.outage = error(403, "The project was closed")
    dataproc.build()
    (job,) = dataproc.project.json("jobs")
    assert job["state"] == "unknown: HTTP 403: The project was closed"
    assert dataproc.project.call("jobs", "--abandon", job["job_id"]).status == 2

    assert dataproc.project.call("jobs", "--abandon", job["job_id"], "--reason", "seen in the console").status == 0

    dataproc.mock.outage = None
    assert dataproc.build() == {"built": 1}
    assert dataproc.branches == [("a", None, "start afresh"), ("a", None, AUDIT)]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"batch": {"pyspark": {"args": ["{target}"]}}}, 'no field named "pyspark"'),
        ({"staging": "fullcount.yaml/staging"}, "Its inputs cannot be staged"),
        ({"project": "shop/east"}, "is not a project and a region"),
    ],
)
def test_a_wrong_setting_is_a_plain_refusal_that_is_over_once_it_is_mended(dataproc, wrong, message):
    dataproc.declare({"dataproc": wrong})
    assert dataproc.build() == {"failed": 1}
    assert message in dataproc.reasons

    dataproc.declare()
    assert dataproc.build() == {"built": 1}
