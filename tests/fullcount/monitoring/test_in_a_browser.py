import random
from datetime import UTC, datetime, timedelta

import pytest
from support.processes import browser_page, chromium_path
from support.projects import DAY, daily_feed, days
from support.watching import ago, running_watchdog

pytestmark = pytest.mark.cluster

CHECKED = "What is published has passed its checks"
MARKUP = "<img src=x onerror=alert(1)>"
PAGE = {
    "title": "Orders by day",
    "inputs": [{"asset": "orders", "allow_gaps": True}],
    "queries": {
        "days": "SELECT _partition AS day, count(*) AS orders, max(id) AS last FROM orders GROUP BY 1 ORDER BY 1"
    },
}


def test_the_status_page_shows_trouble_and_links_to_a_report_with_markup_as_text(project):
    chromium_path()
    keys = days(49)
    totals = {"sql": "SELECT id, n FROM orders WHERE n % 3 = 0", "inputs": ["orders"]}
    project.declare(
        name="shop",
        owner="team:sales",
        feeds={"orders": daily_feed(fresh_by="1d", end=keys[-1]), "stock": daily_feed("stock", end=keys[-1])},
        datasets={"large_orders": totals},
        reports={"daily": PAGE},
        watchdog={"dagster_url": "http://127.0.0.1:3000"},
    )
    noise = random.Random(1)
    for age in range(1, 50):
        project.deliver(keys[-age], 150 if age == 4 else 500 - 2 * age + noise.randrange(30))
    (project.root / f"inbox/orders_{keys[-9]}.csv").unlink()
    project.deliver(keys[-1], f"id,n\na,{MARKUP}\n", feed="stock")
    project.build()

    with running_watchdog(project) as url, browser_page() as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(url)
        page.screenshot(path=project.root / "status.png", full_page=True)
        assert page.locator("h1").inner_text() == "Do not trust all of today's numbers"
        tiles = [page.locator(f"#{aspect} b").inner_text() for aspect in ("scheduler", "fresh", "readable", "checks")]
        assert tiles == ["None expected", "Out of date", "Can be read", "Not passed"]
        assert page.locator("#asset-large_orders .cause").inner_text() == "because of orders"
        assert MARKUP in page.locator("article", has_text="stock").inner_text()
        assert page.locator("img").count() == 0
        card = page.locator("#asset-orders")
        assert [card.locator(f"i.{state}").count() for state in ("published", "held", "late")] == [47, 1, 1]
        short, band = card.locator("path.held").bounding_box(), card.locator("rect.band").last.bounding_box()
        assert short["y"] > band["y"] + band["height"]
        assert page.get_by_role("link", name="Dagster").get_attribute("href") == "http://127.0.0.1:3000"

        card.get_by_role("link", name="orders").click()
        page.screenshot(path=project.root / "asset.png", full_page=True)
        page.get_by_role("link", name="shop").click()
        page.get_by_role("link", name="Orders by day").click()
        assert f"orders {keys[-9]} was due" in page.get_by_role("alert").inner_text()
        assert all(address.startswith(url) for address in asked)


def test_a_report_opened_as_a_file_shows_its_banner_from_its_deadline_on_with_nothing_running(project):
    chromium_path()
    project.declare(feeds={"orders": daily_feed(fresh_by="2d")}, reports={"daily": PAGE})
    project.deliver(ago(1), f"id,n\n{MARKUP},1\n")
    project.build()
    with browser_page() as page:
        page.clock.install()
        page.goto((project.root / "published/daily.html").as_uri())
        assert page.get_by_text(MARKUP).is_visible()
        assert not page.locator("#stale-banner").is_visible()
        page.clock.set_system_time(datetime.now(UTC) + timedelta(days=4))
        page.get_by_role("alert").wait_for()  # in a tab that was left open
        page.reload()
        assert "This report is out of date" in page.get_by_role("alert").inner_text()
        page.screenshot(path=project.root / "banner.png")


def test_trouble_comes_first_each_asset_has_its_own_verdict_and_a_phone_shows_the_newest_day(project):
    chromium_path()
    long = "refunds_" + "of_every_shop_" * 6
    project.deliver(DAY, "id,n\na,why?id=7 ok\n", feed="refunds")
    project.declare(feeds={"orders": daily_feed(start="2024-01-20", end=DAY), long: daily_feed("refunds", end=DAY)})
    project.deliver(DAY, 5)
    project.build()

    with running_watchdog(project) as url, browser_page() as page:
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto(url)
        page.screenshot(path=project.root / "phone.png", full_page=True)
        assert page.locator("section .badge").all_inner_texts() == ["In doubt", "Checked"]
        assert "why?id=7 ok" in page.locator("article").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 375

        page.goto(f"{url.rstrip('/')}/assets/orders")
        page.screenshot(path=project.root / "phone-asset.png", full_page=True)
        assert (page.locator("h1").inner_text(), page.locator("article").count()) == (CHECKED, 0)
        assert 0 < page.locator(".calendar i.published").bounding_box()["x"] < 375
        months = [month for month in page.locator(".month").all_inner_texts() if month]
        assert months[-4:] == ["Dec", "2025", "Feb", "Mar"]


def test_a_report_with_long_names_and_a_banner_fits_a_phone(project):
    chromium_path()
    long = "orders_" + "of_every_shop_" * 6
    report = {"inputs": [{"asset": long, "allow_gaps": True}], "queries": {"all": f"FROM {long}"}}
    report["template"] = project.write("page.html.j2", "{{ bar_chart(all, x='id', y='n') }}").name
    project.declare(feeds={long: daily_feed(end=DAY, fresh_by="7h")}, reports={"daily": report})
    project.deliver("2025-03-04", 5)
    project.build()
    with browser_page() as page:
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto((project.root / "published/daily.html").as_uri())
        assert long in page.get_by_role("alert").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        chart = page.locator("svg:visible")
        assert chart.bounding_box()["width"] < 375
        assert chart.locator("text").first.bounding_box()["height"] >= 10
