import duckdb
import pytest
from support.projects import daily_feed, days
from support.watching import ago

from fullcount.freshness.block import blocked_by_lateness
from fullcount.partitions.timeline import Timeline
from fullcount.site import open_site

COPY = {"sql": "SELECT id, n FROM orders", "inputs": ["orders"]}
PAGE = {"inputs": ["copy"], "queries": {"all": "SELECT count(*) AS n FROM copy"}}
SHOWN = 'role="alert" data-due="1741244400000" style'  # 2025-03-06 07:00, and not hidden


def declare(project, action, copy=COPY, page=PAGE, **feed):
    orders = daily_feed(fresh_by={"delay": "7h", "when_late": action}, **feed)
    project.declare(feeds={"orders": orders}, datasets={"copy": copy}, reports={"page": page})
    for day in days(2):
        project.deliver(day, 5)
    return project.build()


def page_of(project, name="page"):
    return (project.root / f"published/{name}.html").read_text()


def test_last_good_serves_what_there_is_and_marks_it(project):
    declare(project, "last_good")
    called = project.call("query", "SELECT count(*) AS n FROM copy", "--json")
    assert called.out.strip() == '[{"n": 10}]'
    assert "copy is late: orders 2025-03-05 was due at 2025-03-06 07:00 UTC." in called.err
    assert "Readers get data up to 2025-03-04" in called.err
    marked = project.query(
        "SELECT is_late, newest_partition, waits_for, when_late FROM _freshness WHERE asset = 'copy'"
    )
    assert marked == [(True, "2025-03-04", "orders 2025-03-05", "last_good")]
    assert "stale-banner" not in page_of(project)


def test_the_warehouse_judges_lateness_by_the_clock_of_its_reader(project):
    feeds = {"orders": daily_feed(fresh_by="3d"), "old": daily_feed("old", fresh_by="1h"), "free": daily_feed("free")}
    project.declare(feeds=feeds)
    project.deliver(ago(1), 5)
    project.build()
    with duckdb.connect(project.root / ".fullcount/warehouse.duckdb", read_only=True) as warehouse:
        found = warehouse.sql("SELECT asset, is_late, due_at > now() FROM _freshness ORDER BY asset").fetchall()
        warehouse.sql("CREATE TEMP MACRO now() AS TIMESTAMPTZ '2999-01-01'")
        later = warehouse.sql("SELECT is_late FROM _freshness WHERE asset = 'orders'").fetchall()
    assert found == [("free", False, None), ("old", True, False), ("orders", False, True)]
    assert later == [(True,)]


def test_banner_marks_the_report_until_the_data_is_in_it(project):
    declare(project, "banner", end="2025-03-05")
    assert SHOWN in page_of(project)
    assert "orders 2025-03-05 was due at 2025-03-06 07:00 UTC" in page_of(project)
    project.deliver("2025-03-05", 5)
    project.build("orders")
    assert SHOWN in page_of(project)
    project.build()
    assert "stale-banner" not in page_of(project)


def test_of_a_page_for_each_day_only_the_newest_goes_out_of_date(project):
    declare(project, "banner", page=PAGE | {"every": "day"})
    assert "stale-banner" not in page_of(project, "page/2025-03-03")
    assert SHOWN in page_of(project, "page/2025-03-04")


@pytest.mark.parametrize(("action", "own", "is_shown"), [("banner", "last_good", False), ("last_good", "banner", True)])
def test_a_report_may_override_the_action(project, action, own, is_shown):
    declare(project, action, page=PAGE | {"when_late": own})
    assert (SHOWN in page_of(project)) is is_shown


def test_block_stops_all_downstream_and_the_late_data_lifts_it(project):
    assert declare(project, "block", end="2025-03-05") == {"orders": {"built": 2}, "copy": {}, "page": {}}
    assert "Blocked: orders 2025-03-05 was due at 2025-03-06 07:00 UTC" in project.reasons("copy", "2025-03-03")
    project.deliver("2025-03-05", 5)
    assert project.build() == {"orders": {"built": 1, "reused": 2}, "copy": {"built": 3}, "page": {"built": 1}}


def test_block_leaves_the_last_good_report_in_place_with_a_banner(project):
    declare(project, "block", end="2025-03-04")
    project.deliver("2025-03-04", 6)
    orders = daily_feed(fresh_by={"delay": "7h", "when_late": "block"})
    project.declare(feeds={"orders": orders}, datasets={"copy": COPY}, reports={"page": PAGE})
    project.build()
    assert project.served("orders")["2025-03-04"] == 6
    assert project.served("copy")["2025-03-04"] == 5
    assert SHOWN in page_of(project)


def test_an_override_of_block_holds_for_what_is_built_on_it(project):
    built = declare(project, "block", copy=COPY | {"when_late": "last_good"})
    assert (built["copy"], built["page"]) == ({"built": 2}, {"built": 1})


def test_a_consumer_may_ask_to_be_blocked(project):
    built = declare(project, "last_good", page=PAGE | {"when_late": "block"})
    assert (built["copy"], built["page"]) == ({"built": 2}, {})


def test_block_spares_a_window_that_ends_before_the_late_data(project):
    early = {"inputs": [{"asset": "orders", "to": "2025-03-04"}], "queries": {"all": "SELECT count(*) n FROM orders"}}
    assert declare(project, "block", page=early)["page"] == {"built": 1}


def test_block_stops_a_release_but_not_what_scores_other_data_with_the_champion(project):
    stages = {"train": {"python": "m.py:train"}, "evaluate": {"python": "m.py:evaluate", "window": 1}}
    release = {"gates": {"good": {"metric": "auc", "at_least": 0.5}}}
    project.declare(
        feeds={"orders": daily_feed(fresh_by={"delay": "7h", "when_late": "block"}), "visits": daily_feed("visits")},
        models={"churn": {"input": "orders", "features": ["id"], "target": "n", "release": release, **stages}},
        datasets={"scores": {"python": "m.py:score", "inputs": ["visits", "churn@champion"]}},
    )
    with open_site(project.root) as site:
        assets = site.project.assets.items()
        blocked = {name for name, asset in assets if blocked_by_lateness(site, Timeline(site), asset)}
    assert blocked == {"churn", "churn_evaluation", "churn_gates", "churn_release"}
    assert sorted(project.query("SELECT asset FROM _freshness WHERE is_late")) == [
        ("churn",),
        ("churn_evaluation",),
        ("orders",),
    ]
