import uuid

import duckdb
import pytest
from support.projects import daily_feed, days, rows_csv

from fullcount.decisions import retraction
from fullcount.site import open_site
from fullcount_cli.running import request_of
from orchestration_assets.engine.build import open_build

DAYS = days(4)
DAY = DAYS[1]
DATASETS = {
    "copies": {"sql": "SELECT id, n FROM orders", "inputs": ["orders"]},
    "pairs": {"sql": "SELECT count(*) AS n FROM copies", "inputs": [{"asset": "copies", "window": 2}]},
}


@pytest.fixture
def shop(project):
    project.declare(feeds={"orders": daily_feed(end=DAYS[-1])}, datasets=DATASETS)
    for day in DAYS:
        project.deliver(day, 10)
    return project


def decide(project, verb, asset="orders", key=DAY):
    called = project.call(verb, asset, key, "--reason", "test data")
    assert called.status == 0, called.text
    return called.out


def pairs(project):
    return dict(project.query("SELECT _partition, n FROM pairs"))


def test_a_retraction_takes_the_day_and_all_built_from_it_from_every_reader_at_once(shop):
    report = {"inputs": ["pairs"], "queries": {"all": "SELECT n FROM pairs"}}
    shop.declare(feeds={"orders": daily_feed(end=DAYS[-1])}, datasets=DATASETS, reports={"summary": report})
    shop.build()
    assert (shop.root / "published/summary.html").exists()

    said = decide(shop, "retract")

    assert f"pairs {DAYS[1]}, {DAYS[2]}" in said
    assert set(shop.served("orders")) == set(shop.served("copies")) == set(DAYS) - {DAY}
    assert pairs(shop) == {DAYS[3]: 20}
    assert not (shop.root / "published/summary.html").exists()
    with duckdb.connect(shop.root / ".fullcount/warehouse.duckdb", read_only=True) as reader:
        assert reader.sql("SELECT count(*) FROM copies").fetchall() == [(30,)]
    assert f"built from orders {DAY}" in shop.reasons("pairs", DAYS[2])


def test_later_runs_rebuild_windows_without_the_day_until_it_is_restored(shop):
    shop.build()
    decide(shop, "retract")

    assert shop.build()["pairs"] == {"built": 2, "reused": 1}
    assert pairs(shop) == {DAYS[1]: 10, DAYS[2]: 10, DAYS[3]: 20}
    assert shop.attempts("pairs")[-1].inputs[0].gaps == (DAY,)
    shop.build("orders", force=True)
    assert DAY not in shop.served("orders")

    decide(shop, "restore")

    assert shop.build() == {"orders": {"reused": 4}, "copies": {"reused": 4}, "pairs": {"reused": 3}}
    assert set(pairs(shop).values()) == {20}


def test_a_correction_is_published_and_outlives_its_file_and_the_return_of_the_wrong_one(shop):
    shop.build()
    decide(shop, "retract")
    corrected = shop.deliver(DAY, rows_csv(11, "corrected"))
    shop.build()
    corrected.unlink()
    shop.build()
    assert shop.served("copies")[DAY] == 11

    shop.deliver(DAY, 10)

    assert shop.build()["orders"]["held"] == 1
    assert shop.served("orders")[DAY] == 11


def test_the_retracted_rows_stay_out_when_they_come_again_in_other_bytes(shop):
    shop.build("orders")
    decide(shop, "retract")
    shop.deliver(DAY, rows_csv(10, DAY).replace("\n", "\r\n"))

    shop.build("orders")

    assert DAY not in shop.served("orders")
    assert "fullcount restore" in shop.reasons("orders", DAY)
    decide(shop, "restore")
    shop.build("orders")
    assert shop.served("orders")[DAY] == 10


@pytest.mark.parametrize("in_flight", ["orders", "copies", "pairs"])
def test_a_run_in_flight_publishes_nothing_from_the_retracted_day(shop, in_flight):
    shop.build("orders")
    with open_site(shop.root) as site:
        request = request_of(site.project, [], None, None, force=True)
        with open_build(site, request, str(uuid.uuid4()), shop.warm_pool) as build:
            for name in request.assets:
                if name == in_flight:
                    build._started[name] = build._start(name, build.timeline)  # its inputs are pinned
                    decide(shop, "retract")
                list(build.advance(name))

    assert DAY not in shop.served("orders") | shop.served("copies")
    assert pairs(shop) == {DAYS[1]: 10, DAYS[2]: 10, DAYS[3]: 20}


def test_an_interrupted_retraction_is_finished_by_giving_it_again(shop, monkeypatch):
    shop.build()
    record = retraction.record

    def fail_on_pairs(ledger, entries, is_stored):
        if entries and entries[0][0].asset == "pairs":
            raise OSError("No space left on device")
        return record(ledger, entries, is_stored)

    with monkeypatch.context() as patch:
        patch.setattr(retraction, "record", fail_on_pairs)
        assert shop.call("retract", "orders", DAY, "--reason", "test data").status == 1
    decide(shop, "retract")

    assert pairs(shop) == {DAYS[3]: 20}


def test_a_partition_that_still_shows_an_old_version_of_its_input_is_withdrawn_too(shop):
    datasets = {
        "newest": {"sql": "SELECT min(id) AS id FROM orders", "inputs": [{"asset": "orders", "from": DAY, "to": DAY}]},
        "shown": {"sql": "SELECT id FROM newest", "inputs": ["newest"]},
    }
    shop.declare(feeds={"orders": daily_feed(end=DAYS[-1])}, datasets=datasets)
    shop.build()
    datasets["newest"]["inputs"] = [{"asset": "orders", "from": DAYS[2]}]
    shop.declare(feeds={"orders": daily_feed(end=DAYS[-1])}, datasets=datasets)
    shop.build("newest")

    decide(shop, "retract")

    assert (shop.standing("newest")["rows"], shop.standing("shown")["rows"]) == (1, None)


def test_a_retracted_dataset_leaves_its_feed_alone_and_is_not_built_again(shop):
    shop.build()
    decide(shop, "retract", "copies")
    shop.build()

    assert DAY in shop.served("orders")
    assert DAY not in shop.served("copies")


def test_windows_move_past_a_skipped_day_and_wait_again_once_it_is_restored(shop):
    (shop.root / f"inbox/orders_{DAY}.csv").unlink()
    shop.build()
    assert pairs(shop) == {DAYS[3]: 20}

    decide(shop, "skip")
    assert shop.standing("orders", DAY)["is_absent"]
    shop.build()
    assert pairs(shop) == {DAYS[1]: 10, DAYS[2]: 10, DAYS[3]: 20}

    decide(shop, "restore")
    assert not shop.standing("orders", DAY)["is_absent"]
    shop.build()
    assert not shop.standing("copies", DAY)["is_absent"]


def test_the_file_that_was_there_at_a_skip_stays_out_and_a_new_one_is_published(shop):
    decide(shop, "skip")
    shop.build("orders")
    assert DAY not in shop.served("orders")

    shop.deliver(DAY, 11)
    shop.build("orders")

    assert shop.served("orders")[DAY] == 11


def test_a_decision_that_does_not_fit_is_refused_with_the_one_that_does(shop):
    shop.build("orders")

    for arguments, advice in [
        (("skip", "orders", DAY), "fullcount retract"),
        (("retract", "copies", DAY), "fullcount skip"),
        (("restore", "orders", DAY), "nothing to undo"),
        (("retract", "order", DAY), "Did you mean `orders`?"),
        (("retract", "orders"), "Say which one"),
    ]:
        called = shop.call(*arguments, "--reason", "test data")
        assert (called.status, advice in called.err) == (2, True), called.text
    assert len(shop.served("orders")) == 4
