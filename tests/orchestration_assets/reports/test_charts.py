import re
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from support.projects import DAY, daily_feed

from fullcount.errors import FullcountError
from orchestration_assets.reports.charts import bar_chart, line_chart

MONDAY = date(2025, 3, 3)
WEEKDAYS = [MONDAY + timedelta(offset) for offset in range(21) if offset % 7 < 5]


def rows_at(places, y=5):
    return [{"x": place, "y": y + at} for at, place in enumerate(places)]


def texts(svg):
    return re.findall(r"<text[^>]*>([^<]*)</text>", svg)


def pieces(svg):
    """The number of stretches of the first series' line."""
    return re.search(r'<path d="([^"]*)" clip-path[^>]*stroke: #2563eb', svg)[1].count("M")


@pytest.mark.parametrize(
    ("places", "count"),
    [
        ([MONDAY + timedelta(offset) for offset in (0, 1, 3, 4)], 2),
        (["2025-03-07", "2025-03-03", "2025-03-04", "2025-03-06"], 2),
        ([date(2025, month, 1) for month in (1, 2, 3, 4)], 1),
        ([date(2025, month, 1) for month in (1, 2, 4, 5)], 2),
        ([datetime(2025, 3, day, tzinfo=ZoneInfo("Europe/London")) for day in (29, 30, 31)], 1),
        ([datetime(2025, 3, 3, hour) for hour in (1, 2, 4, 5)], 2),
        ([2020, 2021, 2023, 2024], 2),
        ([0.1, 0.15, 0.4, 0.9], 1),
        (WEEKDAYS, 1),
        (WEEKDAYS[:7] + WEEKDAYS[8:], 2),
    ],
)
def test_a_line_breaks_where_a_period_is_missing(places, count):
    assert pieces(line_chart(rows_at(places), "x", "y")) == count


def test_a_line_can_be_told_to_connect_its_points():
    assert pieces(line_chart(rows_at([1, 2, 4, 5]), "x", "y", connect=True)) == 1


def test_a_single_point_is_a_dot_at_its_day():
    svg = line_chart(rows_at([MONDAY]), "x", "y")
    assert re.search(r"<use [^>]*fill: #2563eb", svg)
    assert "2025-03-03" in texts(svg)


@pytest.mark.parametrize(("count", "first_tick"), [(21, "2025-12-12"), (200, "Jan 2026")])
def test_each_tick_of_a_time_axis_says_its_own_month_and_year(count, first_tick):
    found = texts(line_chart(rows_at([date(2025, 12, 12) + timedelta(n) for n in range(count)]), "x", "y"))
    assert first_tick in found[:2]


@pytest.mark.parametrize("count", [8, 25])
def test_each_series_has_its_own_colour(count):
    svg = bar_chart([{"x": "a", "y": 1, "shop": f"shop {at}"} for at in range(count)], "x", "y", by="shop")
    assert len(set(re.findall(r'clip-path="[^"]*" style="fill: (#\w+)', svg))) == count


def test_millions_are_written_out_and_years_are_whole():
    found = texts(line_chart([{"year": 2020, "y": 1e6}, {"year": 2021, "y": 3e6}], "year", "y"))
    assert found[:2] == ["2020", "2021"]
    assert "2,000,000" in found
    assert not any("e6" in text or "2020." in text for text in found)


def test_a_null_is_a_category_and_on_a_time_axis_a_note():
    for draw in (line_chart, bar_chart):
        assert "(none)" in texts(draw(rows_at(["a", None]), "x", "y"))
    assert "Not drawn: 1 value with no x." in line_chart(rows_at([MONDAY, None]), "x", "y")


def test_one_long_label_leaves_the_bars_most_of_the_room():
    svg = bar_chart(rows_at(["a", "b", "a very long name " * 20]), "x", "y")
    width = float(re.search(r'<clipPath[^>]*>\s*<rect [^>]*width="([\d.]+)"', svg)[1])
    assert width > 0.6 * 9 * 72


def test_each_of_many_categories_keeps_its_label():
    names = [f"shop {at}" for at in range(40)]
    assert set(names) <= set(texts(bar_chart(rows_at(names), "x", "y")))


def test_text_where_numbers_belong_is_a_clear_error():
    with pytest.raises(FullcountError, match="`y` does not hold numbers"):
        bar_chart([{"x": "a", "y": "many"}], "x", "y")


def test_a_run_prints_no_warning_of_the_charts_and_codes_get_no_separator(project):
    template = "{{ bar_chart(q, x='city', y='sales') }} {{ table(q) }} {{ table(q, plain=['sales']) }}"
    project.write("page.html.j2", template)
    query = "SELECT '東京' AS city, 90210 AS zip, 54321 AS sales FROM orders LIMIT 1"
    report = {"inputs": ["orders"], "queries": {"q": query}, "template": "page.html.j2"}
    project.declare(feeds={"orders": daily_feed()}, reports={"page": report})
    project.deliver(DAY, 1)
    output = project.spawn("run").communicate()[0]
    cells = re.findall(r'<td class="number">([\d,]+)<', (project.root / "published/page.html").read_text())
    assert cells[:4] == ["90210", "54,321", "90,210", "54321"]
    assert "Glyph" not in output
