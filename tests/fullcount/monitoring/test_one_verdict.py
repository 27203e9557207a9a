"""The page, /health, the metrics and the exit status tell one story, wherever the ledger and the store are.

The feeds are closed, or far from their deadlines, so nothing here depends on the day or hour of the test.
"""

from contextlib import contextmanager
from functools import partial

import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.processes import browser_page
from support.projects import DAY, WarmPool, daily_feed, days
from support.watching import ago, running_watchdog

from fullcount.workers.pool import Pool

pytestmark = pytest.mark.cluster

DAGSTER = "http://127.0.0.1:3000"
FIRST, SECOND, LAST = days(3)
COUNT = {"inputs": ["orders"], "queries": {"count": "SELECT count(*) AS n FROM orders"}}
HEADLINES = {
    "failing": "Do not trust all of today's numbers",
    "attention": "Today's numbers are checked, but something needs attention",
    "trusted": "Today's numbers can be trusted",
}
BADGES = {
    "failing": "In doubt",
    "attention": "Needs attention",
    "empty": "Nothing published",
    "trusted": "Can be trusted",
}


@pytest.fixture(scope="module")
def page():
    with browser_page() as opened:
        yield opened


@pytest.fixture(scope="module")
def s3_pool(cluster, tmp_path_factory):
    """Workers that start after the cluster, and so have its variables."""
    pool = WarmPool(tmp_path_factory.mktemp("workers"), 1, ["orchestration_assets.datasets.task"])
    yield pool
    Pool.close(pool)


@pytest.fixture(params=["embedded", "postgresql_and_s3"])
def declare(project, request, monkeypatch):
    shared = {}
    if request.param != "embedded":
        shared["shared"] = request.getfixturevalue("cluster").settings()
        monkeypatch.setattr(project, "build", partial(project.build, pool=request.getfixturevalue("s3_pool")))
    # One pass is made at the start, and no other can come between two things that are compared.
    return partial(project.declare, watchdog={"poll": "1h", "dagster_url": DAGSTER}, **shared)


def closed_feed(name="orders", **settings):
    return daily_feed(name, **{"end": DAY, "fresh_by": {"delay": "7h", "when_late": "banner"}} | settings)


def load(project, keys, feed="orders"):
    for key in keys:
        project.deliver(key, 3, feed)


@contextmanager
def verdict_is(project, page, trust, *, tiles, alerts, assets):
    """Check each face of the verdict, and leave the page open. `tiles` are those that show trouble."""
    is_well = trust not in ("failing", "attention")
    with running_watchdog(project) as url:
        page.goto(url)
        reply = page.request.get(f"{url}/health")
        health, families = reply.json(), text_string_to_metric_families(page.request.get(f"{url}/metrics").text())
        gauges = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
        called = project.call("watchdog", "--once")

        assert [(alert["kind"], alert["asset"]) for alert in health["alerts"]] == alerts
        assert page.locator("article h3").all_inner_texts() == [alert["title"] for alert in health["alerts"]]
        assert (page.locator("h1").inner_text(), health["trust"]) == (HEADLINES[trust], trust)
        assert (reply.status, gauges["fullcount_ok",], called.status) == ((200, 1, 0) if is_well else (503, 0, 1))
        assert all(asset in called.out for _, asset in alerts)
        for aspect in ("fresh", "readable", "checks"):
            state = tiles.get(aspect, "ok")
            assert (page.locator(f"#{aspect}").get_attribute("class"), health[aspect]) == (f"box {state}", state)
            assert (gauges["fullcount_healthy", aspect], f"{aspect}: {state}" in called.out) == (state == "ok", True)
        assert health["assets"] == assets
        for name, own in assets.items():
            assert page.locator(f"#asset-{name} .badge").inner_text() == BADGES[own]
            assert gauges["fullcount_asset_ok", name] == (own != "failing")
        yield
        page.goto("about:blank")  # or its refresh could interrupt the next visit


def open_report(page, name):
    page.locator(f"#report-{name} a").click()
    page.wait_for_url(f"**/reports/{name}")
    return page.locator("td").first.inner_text()


def test_a_fresh_feed_does_not_vouch_for_one_with_no_deadline_that_stopped_19_days_ago(project, declare, page):
    refunds = {key: value for key, value in daily_feed("refunds", history=False).items() if key != "fresh_by"}
    declare(feeds={"orders": daily_feed(fresh_by="3d"), "refunds": refunds})
    load(project, [ago(1)])
    load(project, days(7, ago(25)), "refunds")
    project.build()

    with verdict_is(
        project,
        page,
        "failing",
        tiles={"fresh": "failing"},
        alerts=[("late", "refunds")],
        assets={"orders": "trusted", "refunds": "failing"},
    ):
        assert page.locator("section h3").all_inner_texts() == ["refunds", "orders"]
        assert page.locator("#asset-refunds i.late").count() >= 17


def test_a_correction_that_has_not_reached_a_report_is_red_and_the_report_has_a_banner(project, declare, page):
    declare(feeds={"orders": closed_feed()}, reports={"count": COUNT})
    load(project, days(3))
    project.build()
    project.deliver(SECOND, 4)
    project.build("orders")

    assets = {"orders": "trusted", "count": "failing"}
    with verdict_is(project, page, "failing", tiles={"fresh": "failing"}, alerts=[("behind", "count")], assets=assets):
        assert f"before the last change to orders {SECOND}" in page.locator("article").inner_text()
        assert open_report(page, "count") == "9"
        assert f"orders {SECOND}" in page.get_by_role("alert").inner_text()

    project.build()
    with verdict_is(project, page, "trusted", tiles={}, alerts=[], assets=dict.fromkeys(assets, "trusted")):
        assert (open_report(page, "count"), page.get_by_role("alert").count()) == ("10", 0)


def test_a_late_day_that_only_the_feed_has_loaded_is_red_with_that_reason(project, declare, page):
    declare(
        feeds={"orders": closed_feed()},
        reports={"count": COUNT | {"inputs": [{"asset": "orders", "allow_gaps": True}]}},
    )
    load(project, [FIRST, SECOND])
    project.build()
    load(project, [LAST])
    project.build("orders")

    assets = {"orders": "trusted", "count": "failing"}
    with verdict_is(project, page, "failing", tiles={"fresh": "failing"}, alerts=[("behind", "count")], assets=assets):
        assert f"does not include orders {LAST} yet" in page.locator("article").inner_text()
        assert open_report(page, "count") == "6"
        assert page.locator("body").inner_text().count("This report is out of date") == 1


def test_a_report_on_a_branch_that_was_never_taken_is_no_trouble(project, declare, page):
    rare = {"sql": "FROM orders", "inputs": ["orders"], "when": "max(orders.n) > 100"}
    report = {"inputs": ["rare"], "queries": {"all": "FROM rare"}}
    declare(feeds={"orders": closed_feed()}, datasets={"rare": rare}, reports={"rarities": report})
    load(project, days(3))
    project.build()

    assets = {"orders": "trusted", "rare": "empty", "rarities": "empty"}
    with verdict_is(project, page, "trusted", tiles={}, alerts=[], assets=assets):
        assert page.locator("#asset-rare i.absent").count() == 3


def test_a_hold_is_red_on_its_own_assets_page_and_not_on_anothers(project, declare, page):
    declare(feeds={"orders": closed_feed(), "stock": closed_feed("stock")})
    load(project, days(3))
    load(project, days(3), "stock")
    project.build()
    project.deliver(LAST, "id,n\na,why?id=7  ok\n", "stock")
    project.build()

    assets = {"orders": "trusted", "stock": "failing"}
    with verdict_is(project, page, "failing", tiles={"checks": "failing"}, alerts=[("held", "stock")], assets=assets):
        url, alert = page.url, page.locator("article")
        assert "why?id=7  ok" in alert.inner_text()
        assert (
            alert.get_by_role("link", name="Deal with it").get_attribute("href").startswith(f"{DAGSTER}/assets/stock?")
        )
        alert.get_by_role("link", name="Its partitions").click()
        page.wait_for_url("**/assets/stock")
        assert page.locator("h1").inner_text() == HEADLINES["failing"]
        assert (alert.count(), page.locator(".calendar i.held").count()) == (1, 1)

        page.goto(f"{url}assets/orders")
        assert page.locator("h1").inner_text() == HEADLINES["trusted"]
        assert (alert.count(), page.locator(".calendar i.published").count()) == (0, 3)


def test_a_refused_redelivery_of_a_day_ten_months_ago_does_not_doubt_todays_numbers(project, declare, page):
    old = "2024-05-06"
    declare(feeds={"orders": closed_feed(fresh_by=None), "stock": closed_feed("stock")})
    load(project, [old, *days(7, "2025-02-27")])
    load(project, [DAY], "stock")
    project.build()
    project.deliver(old, 1)
    project.build()

    assets = {"orders": "attention", "stock": "trusted"}
    expected = {"tiles": {"checks": "attention"}, "alerts": [("held", "orders")], "assets": assets}
    with verdict_is(project, page, "attention", **expected):
        assert f"fullcount accept orders {old}" in page.locator("article").inner_text()

    assert project.call("accept", "orders", old, "--reason", "two were tests").status == 0
    with verdict_is(project, page, "attention", **expected):
        assert "now needs a run" in page.locator("article").inner_text()
