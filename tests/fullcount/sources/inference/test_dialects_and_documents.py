"""Fixed widths, escapes, JSON documents and near-equal labels, through `init` and a run with no edits."""

import io
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.drops import daily, table

STOCK = [("Desk lamp", 3, 9.5), ("Oak desk", 12, 80.25)]
ORDERS = [{"id": "a", "n": 1}, {"id": "b", "n": 2}]


@pytest.mark.parametrize(
    "content",
    [
        "ITEM        SOLD  PRICE\nDesk lamp      3   9.50\nOak desk      12  80.25\n",
        "Stock\n\nITEM NAME  SOLD  UNIT PRICE\n---------  ----  ----------\nDesk lamp     3        9,50\n"
        "Oak desk     12       80,25\n\n(2 rows affected)\n",
        'item sold price\n"Desk lamp" 3 9.5\n"Oak desk" 12 80.25\n',
        "'item' 'sold' 'price'\n'Desk lamp' 3 9.5\n'Oak desk' 12 80.25\n",
        " item      | sold | price\n-----------+------+------\n Desk lamp |    3 |  9.50\n Oak desk  |   12 | 80.25\n"
        "(2 rows)\n",
    ],
)
def test_fields_that_are_parted_by_spaces_become_columns(drop, content):
    assert drop.loaded({"t.txt": content}) == STOCK


def test_commas_in_every_line_of_fixed_width_are_no_separators(drop):
    content = "NAME         PAID\nAsh, J   1,200.50\nElm, K   3,400.25\n"

    assert drop.loaded({"t.txt": content}) == [("Ash, J", 1200.5), ("Elm, K", 3400.25)]


def test_fields_with_no_gaps_need_their_widths(drop):
    files = {"t.txt": "Desk lamp 3 9.50\nOak desk 1280.25\n"}

    assert drop.loaded(files, "--set=header_line=0", "--set=widths=[9,2,5]") == STOCK


@pytest.mark.parametrize(
    ("content", "notes"),
    [
        ('id,note\n1,"say \\"hi\\", now"\n2,a\\\\b\n', ['say "hi", now', "a\\b"]),
        ("id,note\n1,a\\,b\n2,c\\\nd\n", ["a,b", "c\nd"]),
        ("id\tnote\n1\ta\\tb\n2\t\\N\n", ["a\tb", None]),
        ('id,note\n1,"C:\\temp\\"\n2,C:\\new\\table\n', ["C:\\temp\\", "C:\\new\\table"]),
        ('id,note\n1,"{""a"":""x\\""y""}"\n2,b\n', ['{"a":"x\\"y"}', "b"]),
    ],
)
def test_backslashes_are_undone_only_where_they_are_escapes(drop, content, notes):
    assert [note for _, note in drop.loaded(content)] == notes


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"made": "2025-03-05", "orders": ORDERS}),
        json.dumps({"result": {"fields": [{"id": "id"}, {"id": "n"}], "records": ORDERS}}, indent=2),
        '{"orders": [\n{"id": "a", "n": 1},\n{"id": "b", "n": 2}\n]}',
        json.dumps({"columns": ["id", "n"], "data": [["a", 1], ["b", 2]]}),
        json.dumps({"hourly": {"id": ["a", "b"], "n": [1, 2]}}),
        json.dumps({"id": {"0": "a", "1": "b"}, "n": {"0": 1, "1": 2}}),
        json.dumps({"parks": {"a": {"n": 1}, "b": {"n": 2}}}),
        json.dumps({"days": {"2025-03-05": ORDERS}}),
        json.dumps([["id", "n"], ["a", 1], ["b", 2]]),
        json.dumps([{"page": 1}, ORDERS]),
        "\n".join(json.dumps(order, indent=1) for order in ORDERS),
    ],
    ids=range(11),
)
def test_the_rows_are_found_inside_a_json_document(drop, text):
    assert drop.loaded({"t.json": text}) == [("a", 1), ("b", 2)]


def test_nested_fields_are_columns_named_by_their_path(drop):
    def content(day):
        return json.dumps({"rows": [{"n": day, "to": None if day == 1 else {"geo": {"lat": 1.5}}, "tags": [1]}]})

    assert sorted(drop.loaded(daily(content, 2, "json"))) == [(1, None, "[1]"), (2, 1.5, "[1]")]
    assert list(drop.feed.columns) == ["n", "to.geo.lat", "tags"]


def test_the_total_that_a_document_states_is_its_manifest(drop):
    def content(day):
        return json.dumps({"meta": {"page": 2, "total": 2 + (day == 3)}, "orders": ORDERS, "day": day})

    drop.loaded(daily(content, 3, "json"))

    assert "has 2 rows, and its `meta.total` states 3" in drop.project.reasons("feed", "2025-03-03")
    assert "2025-03-03.json has 2 rows" in drop.said


def test_a_total_of_amounts_is_no_count(drop):
    assert len(drop.loaded({"t.json": json.dumps({"total": 3, "orders": ORDERS})})) == 2


def test_of_two_tables_in_a_document_the_user_chooses(drop):
    files = {"t.json": json.dumps({"orders": ORDERS, "returns": ORDERS[::-1]})}

    assert "--set rows_at=orders or --set rows_at=returns" in drop.loaded(files)
    assert drop.loaded(files, "--set=rows_at=returns") == [("b", 2), ("a", 1)]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_labels_that_differ_only_by_case_or_an_underscore_stay_apart(drop, name):
    record = {"login": 1, "Login": 2, "p1_11": 3, "p11_1": 4, "p11_12": 5}
    content = json.dumps(record) + "\n" if "json" in name else ",".join(record) + "\n1,2,3,4,5\n"

    assert drop.loaded({name: content}) == [(1, 2, 3, 4, 5)]
    assert list(drop.feed.columns) == ["login", "Login_2", "p1_11", "p11_1", "p11_12"]


@pytest.mark.parametrize(
    ("label", "values", "kind"),
    [
        ("well", ["1E2", "305"], "text"),
        ("note", ["(1)", "(2)"], "text"),
        ("variety", ["9", "X"], "text"),
        ("cases", ["900", "X"], "integer"),
        ("gain", ["(1)", "2"], "integer"),
        ("size", ["1E2", "0.5"], "float"),
        ("v", ["1.10", "1.1"], "text"),
        ("v", ["2.9", "2.10"], "text"),
        ("version", ["1.2", "1.3"], "text"),
        ("v", ["1.10", "1.25"], "float"),
        ("price", ["1.10", "1.1"], "float"),
        ("hired", ["16/07/61", "23/10/84"], "text"),
        ("date of birth", ["16/07/81", "23/10/84"], "text"),
        ("hired", ["16/07/21", "23/10/84"], "date"),
    ],
)
def test_a_value_that_its_type_would_change_stays_text(drop, label, values, kind):
    drop.write("t.csv", f"name,{label}\n" + "".join(f"row,{value}\n" for value in values))

    assert drop.types()[label] == kind


def test_numbers_that_a_float_would_round_are_decimals(drop):
    amounts = ["1.123456789012345678", "2.5"]
    content = table("name,ether,printed", [("a", amount, f"{0.1:.18f}") for amount in amounts])

    assert len(drop.loaded(content)) == 2
    assert drop.project.query("SELECT sum(ether)::varchar, max(printed) FROM feed") == [("3.623456789012345678", 0.1)]
    assert drop.feed.columns["printed"].type == "float"


def test_a_parquet_decimal_stays_one(drop):
    pq.write_table(pa.table({"paid": [Decimal("0.10"), Decimal("19.99")]}), out := io.BytesIO())

    drop.loaded({"t.parquet": out.getvalue()})

    assert drop.project.query("SELECT paid::varchar FROM feed") == [("0.10",), ("19.99",)]


@pytest.mark.parametrize(("last", "first"), [("776", 1270), ("0,776", 1.27), ("7", "1,270")])
def test_commas_mark_thousands_only_where_no_writer_of_fractions_could_have_put_them(drop, last, first):
    values = [*(f"{at},{269 + at}" for at in range(1, 12)), last]

    assert drop.loaded(table("name,n", [("a", f'"{value}"') for value in values]))[0] == ("a", first)


def test_pages_that_are_files_of_their_own_are_loaded(drop):
    pages = {f"t_{at}.json": json.dumps({"orders": [one], "has_more": not at}) for at, one in enumerate(ORDERS)}

    assert drop.loaded(pages, "--files=*.json") == [("a", 1), ("b", 2)]


def test_a_first_page_alone_is_not_published(drop):
    assert "`paged: true`" in drop.loaded({"t.json": json.dumps({"orders": ORDERS, "has_more": True})})


def test_days_that_all_state_more_rows_than_they_have_are_not_published(drop):
    files = daily(lambda day: json.dumps({"total": 50 + day, "orders": ORDERS}), 2, "json")

    assert "has 2 rows, and its `total` states 52" in drop.loaded(files)


def test_a_short_list_of_the_same_rows_is_not_left_out_unasked(drop):
    files = {"t.json": json.dumps({"north": ORDERS * 3, "south": ORDERS[:1]})}

    assert "--set rows_at=north or --set rows_at=south" in drop.loaded(files)
