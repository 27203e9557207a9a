import pytest
from support.jobs import BROKEN, NO_ADDRESSES, QUOTA
from support.projects import DAY

from fullcount.jobs.fallback import classify
from fullcount.jobs.journal import jobs_where
from fullcount.project.job import ErrorRules
from fullcount.site import open_site

AUDIT = "audit its output"


def test_the_second_target_is_used_when_the_first_is_exhausted(jobs):
    jobs.script(NO_ADDRESSES)

    assert jobs.build() == {"built": 1}

    assert jobs.started == ["a", "b"]
    assert jobs.branches == [("a", "capacity", "next target"), ("b", None, AUDIT)]
    assert jobs.project.served("copy") == {DAY: 3}  # none of what the failed job left
    details = jobs.project.attempts("copy")[0].result.details
    assert (details["job_target"], details["job_status"], details["job_rows"]) == ("b", "succeeded", 3)
    assert NO_ADDRESSES["error"] in details["job_attempts"][0]["error"]
    explained = jobs.project.call("explain", "copy", DAY).out
    assert "-1 on a: failed" in explained and "is exhausted (capacity: next target)" in explained
    assert [file for file in jobs.project.root.rglob("*.parquet") if "store" not in file.parts] == []


@pytest.mark.cluster
def test_fallback_works_alike_on_postgresql_and_s3(cluster, command):
    command.shared = cluster.settings()
    command.project.warm_pool = None  # new workers, which get the cluster's environment
    command.declare()
    command.script({"error": "IP_SPACE_EXHAUSTED \0"})

    assert command.build() == {"built": 1}

    assert command.branches == [("a", "capacity", "next target"), ("b", None, AUDIT)]
    assert command.project.served("copy") == {DAY: 3}


def test_running_out_of_targets_lists_every_attempt_and_a_later_run_starts_afresh(jobs):
    jobs.script(NO_ADDRESSES, {"error": "ZONE_RESOURCE_POOL_EXHAUSTED"})

    assert jobs.build() == {"failed": 1}

    assert jobs.branches == [("a", "capacity", "next target"), ("b", "capacity", "fail")]
    for words in ("No target has capacity", "-1 on a: failed", "is exhausted", "-2 on b: failed", "POOL_EXHAUSTED"):
        assert words in jobs.reasons
    assert jobs.build() == {"built": 1}
    assert jobs.started == ["a", "b", "a"]


def test_a_permanent_error_fails_at_once_with_no_fallback(jobs):
    jobs.script(BROKEN)

    assert jobs.build() == {"failed": 1}

    assert (jobs.started, jobs.branches) == (["a"], [("a", "permanent", "fail")])
    assert BROKEN["error"] in jobs.reasons


def test_a_quota_error_is_retried_on_the_same_target_after_a_growing_wait(jobs):
    jobs.declare({"retry": {"backoff": "0.15s"}})
    jobs.script(QUOTA, QUOTA)

    assert jobs.build() == {"built": 1}

    assert jobs.branches == [("a", "transient", "retry"), ("a", "transient", "retry"), ("a", None, AUDIT)]
    with open_site(jobs.project.root) as site:
        first, second, third = jobs_where(site.ledger)
    assert second.started_at >= first.ended_at + 0.149 and third.started_at >= second.ended_at + 0.299


def test_each_target_has_a_bounded_number_of_tries(command):
    command.declare({"targets": ["a", "b", "c"], "retry": {"attempts": 2, "backoff": "0s"}})
    command.script(QUOTA, NO_ADDRESSES, QUOTA, QUOTA)

    assert command.build() == {"failed": 1}

    assert command.started == ["a", "a", "b", "b"]


def test_only_force_or_a_change_to_what_decides_the_result_starts_another_job(command):
    command.build()

    command.declare({"targets": ["c"], "errors": {"capacity": "full"}})
    assert command.build() == {"reused": 1}
    assert command.build(force=True) == {"built": 1}
    command.declare(params={"rate": 2})
    assert command.build() == {"built": 1}
    assert command.started == ["a", "c", "a"]


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("HTTP 429: RESOURCE_EXHAUSTED [IP_SPACE_EXHAUSTED]", "capacity"),
        ("HTTP 429: Resource has been exhausted", "transient"),
        ("HTTP 400: Insufficient 'CPUS' quota. Requested 12.0, available 4.0.", "transient"),
        ("Driver compute node failed to initialize for batch in 600 seconds", "capacity"),
        ("exit status 75", "transient"),
        ("exit status 1: OSError: [Errno 122] Disk quota exceeded", "permanent"),
        ("exit status 1: row 429 has no quota", "permanent"),
        ("exit status 1: the Queue Is Full", "capacity"),
        ("HTTP 429: Quota exceeded: requests per day", "permanent"),
    ],
)
def test_an_error_gets_its_class_from_the_declared_rules_first(error, expected):
    assert classify(error, ErrorRules(capacity="queue is full", permanent="per day")) == expected
