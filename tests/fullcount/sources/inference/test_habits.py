"""Ways of writing that all of a feed's files share, and that a run must then load with no edits."""

import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.drops import moments, table


def towns(moment, spelled=str):
    return [(f"Town {at}", spelled(moment.day * 50 + at * 101)) for at in range(12)]


@pytest.mark.parametrize(
    "content",
    [
        lambda moment: table("town,n", towns(moment)) + "These figures may still change.,\n",
        lambda moment: "# made by north, south, east\n" + table("town,n", towns(moment)),
        lambda moment: table("town,n,note", [(*row, "new")[: 2 + at % 2] for at, row in enumerate(towns(moment))]),
    ],
    ids=["a closing sentence", "a comment with commas", "last fields left out"],
)
def test_only_the_table_is_loaded_and_all_of_it(drop, content):
    drop.fill("%Y-%m-%d.csv", moments(3), content)

    assert drop.types()["n"] == "integer"
    assert drop.builds(3)
    assert set(drop.project.served("feed").values()) == {12}


@pytest.mark.parametrize(
    ("spelled", "kind"), [(lambda n: f"{n:,}".replace(",", "."), "text"), (lambda n: f"{1 + n / 1000:.3f}", "float")]
)
def test_three_places_are_a_fraction_only_if_no_bare_number_is_among_them(drop, spelled, kind):
    drop.fill("%Y-%m-%d.tsv", moments(3), lambda moment: table("town,n", towns(moment, spelled), "\t"))

    assert drop.types()["n"] == kind


def test_lists_in_parquet_become_json_and_bytes_are_left_out(drop):
    def content(moment):
        pq.write_table(pa.table({"tags": [["a", str(moment.day)]], "shape": [b"\xff"]}), out := io.BytesIO())
        return out.getvalue()

    drop.fill("%Y-%m-%d.parquet", moments(2), content)

    assert drop.types() == {"tags": "text"}
    assert drop.builds(2)
    assert drop.project.query("SELECT tags FROM feed ORDER BY 1") == [('["a","10"]',), ('["a","11"]',)]
