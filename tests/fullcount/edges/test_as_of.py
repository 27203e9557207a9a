"""A partition can read a table as it was when the partition's period ended."""

from datetime import UTC, datetime
from unittest import mock

from support.projects import daily_feed, days

DAYS = days(4)
PRICES = {"files": "inbox/prices.csv", "columns": {"price": "integer"}, "history": False}
PRICED = {"sql": "SELECT price FROM prices", "inputs": ["orders", {"asset": "prices", "as_of": "partition"}]}


def overwrite(project, price, day):
    project.write("inbox/prices.csv", f"price\n{price}\n")
    noon = datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC).timestamp()
    with mock.patch("fullcount.ledger.attempts.time", time=lambda: noon):
        project.build("prices")


def prices(project):
    return [price for (price,) in project.query("SELECT price FROM priced ORDER BY _partition")]


def test_each_day_gets_the_table_of_its_end_and_clean_up_keeps_that(project):
    feeds = {"orders": daily_feed(history=False, end=DAYS[-1]), "prices": PRICES}
    project.declare(feeds=feeds, datasets={"priced": PRICED}, retention="0")
    for price, day in ((1, DAYS[1]), (2, DAYS[2]), (3, DAYS[2]), (4, DAYS[3]), (5, "2025-06-01")):
        overwrite(project, price, day)
    with mock.patch("fullcount.upkeep.gc.time.time", return_value=4e9):
        assert project.call("gc").status == 0
    for day in DAYS:
        project.deliver(day, 3)

    project.build()

    assert prices(project) == [1, 1, 3, 4]
    overwrite(project, 6, "2025-06-02")
    assert (project.query("FROM _behind"), project.build()["priced"]) == ([], {"reused": 4})

    assert project.call("retract", "prices", "--reason", "all were wrong").status == 0
    overwrite(project, 7, "2025-06-03")
    project.build()
    assert prices(project) == [7] * 4
