"""Files of unusual shape under columns that a person has declared."""

import json

import pytest
from support.reading import CLEAN, ROWS, xlsx

from fullcount.errors import BadInput, DamagedInput
from fullcount.project.columns import Tabular
from fullcount.project.spelling import labels_by_name
from fullcount.sources.readers.rows import Ambiguous

TWO_ROWS = [["id", "Sold", None], [None, "Online", "In store"], ["a", 1, 2], ["b", 3, 4]]


def merged(book):
    for cells in ("A1:A2", "B1:C1"):
        book["S1"].merge_cells(cells)


@pytest.mark.parametrize(
    "content", ["id;Sold;\n;Online;In store\na;1;2\nb;3;4\n", xlsx(TWO_ROWS, edit=merged)], ids=range(2)
)
def test_a_column_answers_to_its_joined_label_and_not_to_that_of_its_group(read, content):
    found = read(content, {"id": "text", "sold_in_store": "integer"})

    assert (found.clean, found.skipped) == ([("a", 2), ("b", 4)], {"header": 1})
    with pytest.raises(Ambiguous, match="'Sold Online', 'Sold In store'"):
        read(content, {"id": "text", "sold": "text"})


def test_a_row_that_is_merged_with_the_header_is_not_data(read):
    assert read(xlsx(TWO_ROWS, edit=merged), {"id": "text"}).clean == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("content", "advice", "settings"),
    [
        (CLEAN.replace(",", " "), "`separator: space`", {"separator": "space"}),
        (CLEAN.replace(",", "^"), '`separator: "^"`', {"separator": "^"}),
        (CLEAN.replace(",", "   "), "`widths: auto`", {"widths": "auto"}),
        ("'id','n'\n'a',1\n'b',2\n'c',3\n", '`quote: "\'"`', {"quote": "'"}),
        (CLEAN.partition("\n")[2], "`header_line: 0`", {"header_line": 0}),
        (xlsx(ROWS), "`header_line: 0`", {"header_line": 0}),
    ],
    ids=range(6),
)
def test_the_message_names_the_setting_that_makes_the_file_readable(read, content, advice, settings):
    with pytest.raises(BadInput) as raised:
        read(content)

    assert (advice in str(raised.value), "aliases" in str(raised.value)) == (True, False)
    assert read(content, **settings).clean == ROWS


def test_escapes_are_named_and_then_read_however_the_blocks_fall(read):
    content = 'id,n\n"a \\"b\\"c",1\nd\\,e\\\nf,2\n'

    assert "`escape: backslash`" in read(content).rejected[0][1]
    for block in range(8, 20):
        assert read(content, escape="backslash", block=block).clean == [('a "b"c', 1), ("d,e\nf", 2)]


def test_a_separator_that_was_lost_before_a_quote_is_noticed_but_inch_marks_are_text(read):
    found = read('a,b\nReel"small, ""red"""\n6" pipe,8"\n5\'10",6\'1"\n', {"a": "text", "b": "text"})

    assert found.rejected == [(2, "lacks a separator before a quoted field")]
    assert found.rows == [('6" pipe', '8"'), ("5'10\"", "6'1\"")]


def test_the_quoted_empty_value_of_a_single_column_is_a_row(read):
    assert read('id\na\n""\n\nc\n', {"id": "text"}).clean == [("a",), (None,), ("c",)]


def test_a_line_that_leaves_its_fixed_widths_is_a_bad_row_or_a_cut(read):
    settings = {"widths": [2, 4], "header_line": 0}

    assert read("AB0012\nCD034099\nEF0001\n", **settings).rejected == [(2, "has 3 fields, not 2")]
    assert read("id    n\na     1\nb     2\nlong name 3\n", widths="auto", block=24).rejected == [
        (4, "has 1 field, not 2")
    ]
    with pytest.raises(DamagedInput, match="cut short"):
        read("AB0012\nCD03", **settings)


def test_a_short_last_row_with_no_line_end_passes_if_others_are_as_short(read):
    assert read("id,n,t\na,1\nb,2\nc,3", short_rows=True).clean == ROWS


def test_the_lines_around_a_table_are_each_counted_under_their_reason(read):
    content = "x,y,z\n1,2,3\n4,5,6\n\nStock\nid,n\nOpening,9\na,1\nb,2\nc,3\n\nStaff\nwho,hours\nAnn,2\n"

    with pytest.raises(Ambiguous, match="line 1 starts another table"):
        read(content)
    with pytest.raises(Ambiguous, match="line 13 seems to start another table"):
        read(content, table_from="Stock")
    found = read(content, table_from="Stock", table_until="Staff", skip_rows="Opening")
    assert (found.clean, found.skipped) == (ROWS, {"title": 4, "blank": 2, "listed": 1, "other table": 3})


def test_odd_rows_can_be_declared_to_be_data(read):
    content = "id,n\na,100\nb,200\nSubtotal,300\nc,3\n"

    with pytest.raises(Ambiguous, match=r"line 4.*`keep_odd_rows: true`"):
        read(content)
    assert len(read(content, keep_odd_rows=True).clean) == 4


def test_a_rate_in_the_total_row_is_no_contradiction_but_a_wrong_sum_is(read):
    content, columns = "id,n,x\na,1,2.5\nb,2,3.5\nc,3,3.0\nTotal,6,3.1\n", {"id": "text", "n": "integer", "x": "float"}

    assert len(read(content, columns, total_row="Total").clean) == 3
    with pytest.raises(DamagedInput, match="the total of x"):
        read(content.replace("3.1", "9.0").replace("2.5", "250"), columns, total_row="Total")


def test_a_row_of_data_is_not_dropped_where_units_were_expected(read):
    with pytest.raises(Ambiguous, match="should give units"):
        read(CLEAN, units_row=True)


def test_sheets_that_share_only_some_labels_are_not_stacked(read):
    book = xlsx([("id", "n", "sold"), ("a", 1, 5)], [("id", "n", "clerks"), ("b", 2, 7)])

    with pytest.raises(Ambiguous, match=r"sheet S2 shares some labels.*`sheets`"):
        read(book)
    assert (read(book, sheets="?1").clean, read(book, sheets=["S1", "S2"]).clean) == (ROWS[:1], ROWS[:2])


def test_a_declared_null_is_one_where_it_is_stored_as_a_number(read):
    assert read(xlsx([("id", "n"), ("a", -99), ("b", 2)]), null_values="-99").clean == [("a", None), ("b", 2)]


def test_the_declared_columns_show_where_a_document_has_its_rows(read):
    orders = [{"id": name, "size": {"n": n}} for name, n in ROWS]
    columns, text = {"id": "text", "size.n": "integer"}, json.dumps({"links": [{"to": "x"}], "a": {"b": orders}})

    assert read(text, columns).clean == ROWS
    with pytest.raises(DamagedInput, match="cut short"):
        read(text[:-2], columns)
    with pytest.raises(Ambiguous, match="`rows_at`"):
        read(json.dumps({"old": orders, "new": orders}), columns)
    with pytest.raises(BadInput, match=r"has no rows at 'a\.b'"):
        read('{"error": "too many requests"}', columns, rows_at="a.b")


def test_pages_of_json_state_their_own_count_or_that_of_all(read):
    for total in (None, 3):
        pages = [
            {"of": total or len(rows), "rows": [{"id": x, "n": n} for x, n in rows]} for rows in (ROWS[:2], ROWS[2:])
        ]
        found = read("\n".join(map(json.dumps, pages)), rows_at="rows", count_at="of")

        assert (found.clean, found.tally.stated_rows) == (ROWS, 3)


def test_stored_columns_that_fold_alike_each_keep_their_own_declaration():
    declared = {"login": "text", "Login_2": {"type": "text", "aliases": "Login"}, "p1_11": "text", "p11_1": "text"}
    columns = Tabular(columns=declared | {"total": {"type": "text", "aliases": "sum"}}).columns

    assert labels_by_name([*declared, "SUM", "other"], columns) == {name: name for name in declared} | {"total": "SUM"}
