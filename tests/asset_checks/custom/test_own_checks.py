import dagster as dg
import pytest
from support.projects import DAY, daily_feed, days

from fullcount.project.loader import load_project
from orchestration_assets.runtime.home import open_instance

FIRST, SECOND = days(2)
IS_KNOWN = {"is_known": {"column": "id", "references": "customers.id"}}
CUSTOMERS = {"files": "customers.csv", "columns": {"id": "text"}}


def declare(project, checks, sections=None, **feeds):
    project.declare(feeds={"orders": daily_feed(checks=checks), **feeds}, **sections or {})


def test_an_order_is_held_for_an_unknown_customer_until_that_customer_arrives(project):
    declare(project, IS_KNOWN, customers=CUSTOMERS)
    file = project.deliver(DAY, "id,n\na,1\nb,2\nb,3\n,4\n")
    assert "Its check is_known reads that." in project.call("run").out
    project.write("customers.csv", "id\na\n")
    assert project.build()["orders"] == {"held": 1}
    assert "id 'b' is not among customers.id (2 rows)" in project.reasons("orders", DAY)
    file.unlink()

    project.write("customers.csv", "id\na\nb\n")
    project.build()

    assert project.served("orders") == {DAY: 4}


@pytest.mark.parametrize(("window", "held"), [("all", [FIRST]), (1, [FIRST, SECOND])])
def test_a_reference_sees_earlier_partitions_and_never_later_ones(project, window, held):
    check = {"column": ["id", "n"], "references": ["customers.id", "customers.n"], "window": window}
    declare(project, {"is_known": check}, customers=daily_feed("customers"))
    for day, customer, order in ((FIRST, "a,1", "b,2"), (SECOND, "b,2", "a,1")):
        project.deliver(day, f"id,n\n{customer}\n", "customers")
        project.deliver(day, f"id,n\n{order}\n")

    project.build()

    assert [day for day, state in project.states("orders").items() if state == "held"] == held


@pytest.mark.parametrize(
    ("check", "state"),
    [
        ({"total": "n", "equals": "orders.n"}, "held"),
        ({"total": "n", "equals": "orders.n", "tolerance": "1%"}, "published"),
        ({"total": "n", "equals": "orders.n", "tolerance": "0.99"}, "held"),
        ({"total": "rows", "equals": "orders.rows", "tolerance": 1}, "published"),
        ({"sql": "FROM orders ANTI JOIN large USING (id) WHERE $partition = _partition", "inputs": ["orders"]}, "held"),
    ],
)
def test_a_dataset_is_compared_with_its_input_and_can_be_accepted(project, check, state):
    large = {"sql": "FROM orders WHERE n > 1", "inputs": ["orders"], "checks": {"agrees": check}}
    project.declare(feeds={"orders": daily_feed()}, datasets={"large": large})
    project.deliver(DAY, "id,n\na,1\nb,99\n")

    project.build()

    assert (project.states("large"), project.call("check", "--strict").status) == ({DAY: state}, 0)
    project.call("accept", "large", DAY, "--reason", "small orders are left out")
    project.build()
    assert project.served("large") == {DAY: 1}


def test_a_warning_publishes_alerts_and_is_its_own_check_in_dagster_with_its_rows(project, receiver):
    declare(project, {"is_small": {"sql": "FROM orders WHERE n > 1", "severity": "warn"}}, {"alerts": [receiver.url]})
    project.deliver(FIRST, "id,n\na,1\nb,2\n")

    called = project.call("run")

    assert (called.status, "It fails the check is_small" in called.out) == (0, True)
    assert "id=b, n=2" in project.call("explain", "orders", FIRST).out
    with open_instance(load_project(project.root)) as instance:
        record = instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(dg.AssetKey("orders"), "is_small"))
    result = record.event.dagster_event.event_specific_data
    assert (result.passed, result.severity) == (False, dg.AssetCheckSeverity.WARN)
    assert result.metadata["failing_rows"].records[0].data["value"] == "id=b, n=2"
    project.deliver(SECOND, "id,n\nc,0\nd,1\n")
    project.call("run")
    titles = [message["title"] for message in receiver.messages()]
    assert "published with a warning" in titles[0] and "loaded with no warning" in titles[1]


def test_a_new_check_looks_at_stored_rows_and_its_removal_ends_the_hold(project):
    declare(project, {})
    file = project.deliver(DAY, 3)
    project.build()
    file.unlink()
    declare(project, {"is_small": "FROM orders WHERE n > 1"})
    assert project.build() == {"orders": {"held": 1}}

    declare(project, {})
    project.build()

    assert project.states("orders") == {DAY: "published"}


@pytest.mark.parametrize(
    ("check", "fix"),
    [
        ({"column": "di", "references": "customers.id"}, "orders has no column `di`"),
        ({"column": "id", "references": "costumers.id"}, "Did you mean `customers`?"),
        ({"total": "id", "equals": "customers.rows"}, "orders.id is not a number"),
        ({"sql": "FROM orders WHERE amount > 1"}, "amount"),
        ({"sql": "FROM orders, customers"}, "Add it to `inputs`"),
        ({"sql": "FROM orders", "tolerance": 1}, "`tolerance` does not go with `sql`"),
    ],
)
def test_a_mistake_in_a_check_is_found_beforehand_and_never_lets_a_partition_pass(project, check, fix):
    declare(project, {"mine": check}, customers=CUSTOMERS)
    project.write("customers.csv", "id\na\n")
    project.deliver(DAY, "id,n\na,1\n")

    called = project.call("check")

    assert (called.status, fix in called.out) == (2, True), called.out
    ran = project.call("run")
    assert (ran.status != 0, "Values list" in ran.out or "sum(VARCHAR)" in ran.out) == (True, False)


def test_unequal_totals_of_floats_are_shown_without_their_noise(project):
    feed = daily_feed(columns={"id": "text", "n": "float"}, checks={"paid": {"total": "n", "equals": "customers.rows"}})
    project.declare(feeds={"orders": feed, "customers": CUSTOMERS})
    project.write("customers.csv", "id\na\n")
    project.deliver(DAY, "id,n\na,10.1\nb,20.2\n")

    project.build()

    assert project.reasons("orders", DAY).endswith("the total of n is 30.3, and that of customers.rows is 1.")


def test_an_asset_may_be_named_like_another_and_one_of_its_checks(project):
    copy = {"sql": "FROM orders", "inputs": ["orders"]}
    declare(project, {"total": "FROM orders WHERE false"}, {"datasets": {"orders_total": copy, "orders_values": copy}})
    project.deliver(DAY, 1)

    assert project.call("run").status == 0
