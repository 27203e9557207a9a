"""Lines that fit the column types, and so would be loaded or left out in silence."""

import pytest
from support.reading import xlsx

from fullcount.errors import DamagedInput
from fullcount.sources.readers.rows import Ambiguous

TEXTS = {"id": "text", "t": {"type": "text", "aliases": ["old"]}}


@pytest.mark.parametrize(
    "content",
    [
        "Sales page 1,\n,\nid,t\na,x\nSales page 2,\n,\nid,t\nb,y\n",
        "sep=;\nid;t\na;x\nsep=;\nid;t\nb;y\n",
        '\ufeff"id","t"\na,x\n\ufeff"id","t"\nb,y\n',
        "id,t\na,x\nid,old\nb,y\n",
        xlsx([["Sales"], ["id", "t"], ["a", "x"], ["Sales"], ["id", "t"], ["b", "y"]]),
    ],
    ids=["titles", "separator", "byte order mark", "alias", "sheet"],
)
def test_exports_that_were_joined_give_only_their_rows(read, content):
    assert read(content, TEXTS).clean == [("a", "x"), ("b", "y")]


def test_a_row_above_a_repeated_header_is_no_title(read):
    assert read("Sales,\nid,t\na,\nid,t\nb,y\n", TEXTS).clean == [("a", None), ("b", "y")]


@pytest.mark.parametrize(
    "ending",
    ["<html><body>502 Bad Gateway</body></html>\n", "c,<!DOCTYPE html>\n<p>502\n</html>\n", "\0" * 512 + "c,z\n"],
)
def test_a_download_that_broke_off_is_damage_and_not_a_few_bad_rows(read, ending):
    with pytest.raises(DamagedInput):
        read("id,t\nfirst of the rows,x\nb,y\n" + ending, TEXTS)


@pytest.mark.parametrize(
    ("ending", "setting"),
    [
        (",\nProvisional figures,\n", "footnotes"),
        ("\n1. Provisional,\n2. Without the isles,\n", "footnotes"),
        ("Total,3\n\n1. Provisional,\n", "total_row"),
        ("These figures may still change.,\n", "footnotes"),
        ("All,3\n", "total_row"),
        ("Total of the regions,3\n", "total_row"),
    ],
)
def test_a_remark_or_a_sum_below_the_table_is_held(read, ending, setting):
    with pytest.raises(Ambiguous, match=setting):
        read("id,n\na,1\nb,2\n" + ending)


@pytest.mark.parametrize("rows", ["a,1\nb,2\nNew Town,\n", "a,1\n\nb,2\n\nNew Town,\n", 'a,1\n"b\nc",2\nNew Town,\n'])
def test_a_last_row_with_one_value_is_data(read, rows):
    assert read("id,n\n" + rows).clean[-1] == ("New Town", None)


def test_a_sheet_of_text_that_continues_the_table_is_not_left_out(read):
    table = [["id", "t", "note"], ["a", "x", None]]
    columns = dict.fromkeys(table[0], "text")

    with pytest.raises(Ambiguous, match="look like more of the table"):
        read(xlsx(table, [["b", "y", None], ["c", "z", None]]), columns)
    assert read(xlsx(table, [["About"], ["Sent each day"]]), columns).clean == [("a", "x", None)]


def test_a_json_record_that_shares_no_key_with_the_others_is_a_bad_row(read):
    found = read('{"id":"a","n":1,"other":1}\n{"other":2}\n{}\n{"error":"timeout"}\n')

    assert found.rows == [("a", 1), (None, None), (None, None)]
    assert found.rejected == [(4, "has none of the other records' keys")]


def test_a_thousand_is_not_read_as_one(read):
    with pytest.raises(Ambiguous, match="decimal_mark"):
        read("id\tn\na\t1.000\nb\t12\n")
    assert read("n,price\n1.000,2.5\n", {"n": "integer", "price": "float"}).clean == [(1, 2.5)]


@pytest.mark.parametrize("spelled", ["5. März 2025", "5 de marzo de 2025", "05MAR2025:00:00:00", "2025-03-04 24:00"])
def test_more_spellings_of_a_time(read, spelled):
    assert str(read(f"at\n{spelled}\n", {"at": "timestamp"}).clean[0][0]) == "2025-03-05 00:00:00+00:00"


def test_a_sheet_that_explains_the_columns_is_not_more_of_the_table(read):
    legend = [["Field", "Meaning"], ["id", "the shop"], ["t", "its kind"]]

    assert read(xlsx([["id", "t"], ["a", "x"]], legend), TEXTS).clean == [("a", "x")]


def test_rows_may_leave_out_their_last_fields_if_that_is_declared_but_may_not_be_cut(read):
    columns, content = {"id": "text", "n": "integer", "t": "text"}, 'id,n,t\na\n\nb,2,"x,y"\n"c",3\n'

    assert read(content, columns, short_rows=True).clean == [("a", None, None), ("b", 2, "x,y"), ("c", 3, None)]
    assert len(read(content, columns).rejected) == 2
    with pytest.raises(DamagedInput, match="cut short"):
        read(content[:-1], columns, short_rows=True)


def test_a_header_that_is_repeated_very_often_is_counted_each_time(read):
    found = read("id,n\n" + "idle,nil\nid,n\nID,N\n" * 200, {"id": "text", "n": "text"})

    assert (found.clean, found.skipped) == ([("idle", "nil")] * 200, {"repeated header": 400})
