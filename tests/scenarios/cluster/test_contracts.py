"""What any ledger and any store must do. Each test runs on the embedded ones and on PostgreSQL with S3."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from support.projects import daily_feed

from fullcount.ledger import attempts, reported
from fullcount.ledger.decisions import Decision, decide, decisions_on
from fullcount.records import Attempt, Result, Status
from fullcount.site import open_site

DAY = "2025-03-05"


@pytest.fixture(params=["embedded", pytest.param("shared", marks=pytest.mark.cluster)])
def site(request, project):
    shared = request.getfixturevalue("cluster").settings() if request.param == "shared" else None
    project.declare(feeds={"orders": daily_feed()}, shared=shared)
    with open_site(project.root) as opened:
        yield opened


def put(site, content):
    staged = site.project.state_folder / f"{time.monotonic_ns()}.txt"
    staged.write_bytes(content)
    return site.store.put(staged)


def harm(site, name):
    staged = site.store.folder / name
    staged.write_bytes(b"harmed")
    if site.project.settings.shared:
        site.store.upload(name)


def head(site):
    return attempts.heads_of(site.ledger, "orders").get(DAY)


def record(site, status, artifact, seen):
    result = Result(artifact, content=artifact.digest, rows_out=2**40)
    attempt = Attempt("orders", DAY, "run", status, datetime.now(UTC), result=result, note="naïve \x00 text")
    return attempts.record(site.ledger, [(attempt, seen)], site.store.holds_now)[0]


def test_an_artifact_is_named_by_its_content_and_comes_back_whole(site):
    artifact = put(site, b"rows")

    assert artifact.name == put(site, b"rows").name == f"{hashlib.sha256(b'rows').hexdigest()}.txt"
    assert [(name, size) for name, size, _ in site.store.contents()] == [(artifact.name, 4)]
    if site.project.settings.shared:
        (site.store.folder / artifact.name).unlink()  # as on another machine
    with open(site.store.path(artifact.name), "rb") as file:  # noqa: PTH123
        assert file.read() == b"rows"


def test_a_deleted_or_damaged_artifact_is_not_held_and_putting_it_again_mends_it(site):
    gone, damaged = put(site, b"one").name, put(site, b"two").name
    assert site.store.holds(gone)

    site.store.delete(gone)
    harm(site, damaged)

    assert [site.store.verify(gone), site.store.verify(damaged)] == [False, False]
    assert [site.store.holds(gone), site.store.holds(damaged)] == [False, False]
    assert site.store.verify(put(site, b"two").name)


def test_more_artifacts_than_one_page_of_a_listing_are_all_found(site):
    names = {put(site, str(number).encode()).name for number in range(1005 if site.project.settings.shared else 30)}

    assert {name for name, _, _ in site.store.contents()} == names
    assert all(map(site.store.holds, names))


def test_a_held_attempt_leaves_the_last_good_version_served_and_an_absent_one_does_not(site):
    good = record(site, Status.PUBLISHED, put(site, b"good"), None)
    then = time.time()
    record(site, Status.HELD, put(site, b"short"), head(site))

    assert (head(site).status, head(site).served_id, head(site).served_rows) == ("held", good.id, 2**40)
    assert attempts.attempts_by_id(site.ledger, [good.id]) == {good.id: good}
    served = head(site).served
    record(site, Status.ABSENT, put(site, b""), head(site))
    assert head(site).served is None
    assert attempts.served_at(site.ledger, ["orders"], then) == {"orders": [served]}


def test_of_writers_that_saw_the_same_head_exactly_one_publishes(site):
    artifacts = [put(site, bytes([number])) for number in range(8)]

    with ThreadPoolExecutor(8) as threads:
        recorded = list(threads.map(lambda artifact: record(site, Status.PUBLISHED, artifact, None), artifacts))

    (winner,) = filter(None, recorded)
    assert head(site).served_artifact == winner.result.artifact.name


def test_the_ledger_never_points_at_an_artifact_that_is_gone(site):
    artifact = put(site, b"rows")
    assert site.store.holds(artifact.name)
    with open_site(site.project.root) as other:
        other.store.delete(artifact.name)

    assert record(site, Status.PUBLISHED, artifact, None) is None
    assert head(site) is None


def test_a_transaction_that_fails_leaves_nothing(site):
    from fullcount.ledger.decisions import add_decision

    first = decide(site.ledger, Decision("accept", "orders", details={"once": True}))
    with pytest.raises(ZeroDivisionError), site.ledger.writing() as connection:
        add_decision(connection, Decision("accept", "orders"))
        raise ZeroDivisionError

    assert decisions_on(site.ledger, "orders") == [first]


def test_each_dagster_instance_is_told_of_the_newest_attempt_apart(site):
    attempt = record(site, Status.PUBLISHED, put(site, b"rows"), None)

    reported.mark_reported(site.ledger, "one", [attempt])

    assert (reported.unreported(site.ledger, "one"), reported.unreported(site.ledger, "two")) == ({}, {"orders": {DAY}})
