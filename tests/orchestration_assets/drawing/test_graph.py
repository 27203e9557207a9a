import re
from itertools import combinations
from xml.etree import ElementTree

import pytest
from support.projects import REPOSITORY, ScratchProject, daily_feed

MARKUP = '"><script>alert(1)</script> & `x`'


@pytest.fixture
def shop(project):
    totals = {
        "sql": "SELECT 1",
        "inputs": [{"asset": "orders", "window": 7}],
        "when": {"if": "returns.rows < 5", "unknown": "skip"},
        "deps": ["raw/download"],
        "wait_for": {"approval": MARKUP, "timeout": "90m"},
    }
    end = {"job": {"command": ["true"], "targets": ["north"]}, "inputs": ["totals", "orders"]}
    feeds = {"orders": daily_feed(), "returns": daily_feed("returns")}
    project.declare(feeds=feeds, datasets={"totals": totals, "end": end})
    return project


def test_mermaid_has_an_arrow_for_each_kind_of_edge_and_keeps_text_as_text(shop):
    drawn = shop.call("graph").out

    assert 'asset_orders -->|"last 7 days"| asset_totals' in drawn
    assert "wait0_totals -.-> asset_totals" in drawn
    assert "dep0_totals -.-> asset_totals" in drawn and "after raw/download" in drawn
    assert "asset_returns ==> when_totals" in drawn and "when_totals ==> asset_totals" in drawn
    assert "asset_end --o effect_end" in drawn and "starts a job on north" in drawn
    assert "true: run, false: skip, unknown: skip" in drawn and "after 90m: wait" in drawn
    assert "#34;#62;#60;script#62;" in drawn and "<script" not in drawn
    assert not (shop.root / ".fullcount").exists()


def test_a_selection_draws_no_edge_to_what_it_leaves_out(shop):
    drawn = shop.call("graph", "totals+").out

    assert "asset_totals --> asset_end" in drawn
    assert "asset_orders" not in drawn and "asset_returns" not in drawn


def test_the_svg_has_every_edge_and_no_two_nodes_overlap(shop):
    assert shop.call("graph", "-o", shop.root / "graph.svg").status == 0
    picture = ElementTree.parse(shop.root / "graph.svg").getroot()

    edges = [path.get("class") for path in picture[-1].findall("{*}path")]
    assert sorted(edges) == [*["edge branch"] * 2, *["edge control"] * 2, *["edge data"] * 3, "edge effect"]
    nodes = [
        (*map(int, re.findall(r"-?\d+", group.get("transform"))), max(len(t.text) for t in group.findall("{*}text")))
        for group in picture[-1].findall("{*}a/{*}g")
    ]
    assert len(nodes) == 8
    for (x, y, letters), (other_x, other_y, other_letters) in combinations(nodes, 2):
        assert y != other_y or abs(x - other_x) > 3.3 * (letters + other_letters)
    assert any(MARKUP in title.text for title in picture.findall(".//{*}title"))


def test_the_page_links_each_asset_to_its_contract_and_loads_nothing(shop):
    page = shop.call("graph", "--format", "html").out

    assert 'href="#asset_totals"' in page and 'id="asset_totals"' in page and "fullcount skip totals PARTITION" in page
    assert not re.search(r"<script|<link|src=|@import|href=\"[^#]", page)


def test_a_file_name_that_says_no_format_is_refused_before_anything_is_written(shop):
    before = (shop.root / "fullcount.yaml").read_text()

    assert shop.call("graph", "-o", shop.root / "fullcount.yaml").status == 2
    assert (shop.root / "fullcount.yaml").read_text() == before


def test_the_docs_show_the_example_s_graph_as_it_is():
    drawn = ScratchProject(REPOSITORY / "examples/flights", None).call("graph").out

    assert f"```mermaid\n{drawn}```" in (REPOSITORY / "docs/graph.md").read_text(), "paste `fullcount graph` there"
