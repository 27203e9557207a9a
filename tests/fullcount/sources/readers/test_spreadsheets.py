import io
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from support.reading import ROWS, xlsx, zipped

from fullcount.errors import BadInput, DamagedInput
from fullcount.sources.readers.rows import Ambiguous

HEADER = ("id", "n")


def xls(cells):
    book, out = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("S1")
    for line, row in cells.items():
        for at, value in enumerate(row):
            sheet.write(line - 1, at, value)
    book.save(out)
    return out.getvalue()


def with_sheet_xml(book, old, new):
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts["xl/worksheets/sheet1.xml"]
    return zipped(parts | {"xl/worksheets/sheet1.xml": parts["xl/worksheets/sheet1.xml"].replace(old, new)})


def test_a_workbook_is_known_by_its_content_whatever_its_name(read):
    assert read(xlsx([HEADER, *ROWS]), name="f.xls").clean == ROWS
    assert read(xls(dict(enumerate([HEADER, *ROWS], 1))), name="f.csv").clean == ROWS


def test_a_table_may_stand_anywhere_below_a_merged_title(read):
    rows = [(), (None, "Report"), (), *((None, *row) for row in [HEADER, ROWS[0], (), HEADER, *ROWS[1:]])]

    found = read(xlsx(rows, edit=lambda book: book["S1"].merge_cells("B2:C2")))

    assert (found.clean, found.lines) == (ROWS, [5, 8, 9])
    assert found.skipped == {"blank": 3, "title": 1, "repeated header": 1}


def test_a_cell_merged_downwards_belongs_to_each_of_its_rows(read):
    book = xlsx([HEADER, ("a", 1), (None, 2), (None, 3)], edit=lambda book: book["S1"].merge_cells("A2:A3"))

    assert read(book).clean == [("a", 1), ("a", 2), (None, 3)]


@pytest.mark.parametrize("edit", [None, lambda book: setattr(book, "epoch", CALENDAR_MAC_1904)])
def test_cells_keep_their_values_in_either_date_system(read, edit):
    columns = {"code": "text", "day": "date", "at": "timestamp", "x": "float", "sum": {"type": "decimal", "scale": 2}}
    rows = [
        (12345678901, date(2025, 3, 5), datetime(2025, 3, 5, 14, 30, 1), 1.234, 0.1 + 0.2),
        ("007", "13/03/2025", datetime(2025, 3, 6), "1,5", 7),
    ]

    assert read(xlsx([tuple(columns), *rows], edit=edit), columns).clean == [
        ("12345678901", date(2025, 3, 5), datetime(2025, 3, 5, 14, 30, 1, tzinfo=UTC), 1.234, Decimal("0.3")),
        ("007", date(2025, 3, 13), datetime(2025, 3, 6, tzinfo=UTC), 1.5, 7),
    ]


def test_errors_and_formulas_without_a_value_are_not_empty_cells(read):
    found = read(xlsx([HEADER, ("#REF!", 1), ("b", "#N/A"), ("c", "=1+2"), ("=A2", "=B2")]))

    assert [(line, name, cause[:12]) for line, name, cause in found.faults] == [
        (2, "id", "is an error "),
        (3, "n", "is an error "),
        (4, "n", "is a formula"),
        (5, "id", "is a formula"),
        (5, "n", "is a formula"),
    ]


def test_a_formula_gives_the_value_that_was_saved_with_it(read):
    book = xlsx([HEADER, ("a", "=1+2")])
    empty = b"<v />" if b"<v />" in zipfile.ZipFile(io.BytesIO(book)).read("xl/worksheets/sheet1.xml") else b"<v></v>"

    assert read(with_sheet_xml(book, empty, b"<v>3</v>")).clean == [("a", 3)]
    assert read(with_sheet_xml(book, b'r="B2"', b'r="B2" t="str"')).clean == [("a", None)]


def test_every_sheet_with_the_header_is_loaded_and_notes_are_counted(read):
    found = read(xlsx([("About",), ("Made by", "the lab")], [HEADER, *ROWS[:2]], [], [("N", "ID"), (3, "c")]))

    assert (found.clean, found.skipped) == (ROWS, {"other sheet": 2})


@pytest.mark.parametrize(
    ("second", "state", "cause"),
    [([("d", 4)], "visible", "has no header"), ([HEADER, ("d", 4)], "hidden", "is hidden")],
)
def test_a_sheet_that_may_continue_the_table_holds_the_file(read, second, state, cause):
    book = xlsx([HEADER, *ROWS], second, edit=lambda book: setattr(book["S2"], "sheet_state", state))

    with pytest.raises(Ambiguous, match=f"sheet S2 {cause}.*`sheets`"):
        read(book)
    assert read(book, sheets="s1").clean == ROWS


def test_a_sheet_that_ends_at_the_row_limit_is_damage(read):
    assert read(xls({1: HEADER, 65_535: ROWS[0]})).clean == ROWS[:1]
    with pytest.raises(DamagedInput, match=r"ends at row 65,536, the limit of an \.xls sheet"):
        read(xls({1: HEADER, 65_536: ROWS[0]}))
    with pytest.raises(DamagedInput, match=r"ends at row 1,048,576, the limit of an \.xlsx sheet"):
        read(with_sheet_xml(xlsx([HEADER, ROWS[0]]), b'2"', b'1048576"'))


def test_a_sheet_too_large_to_load_is_refused_before_it_is_loaded(read):
    with pytest.raises(BadInput, match="spans more than"):
        read(with_sheet_xml(xlsx([HEADER, ROWS[0]]), b'r="B2"', b'r="XFD1000000"'))


def test_styled_empty_cells_far_from_the_table_do_no_harm(read):
    far = b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'

    assert read(with_sheet_xml(xlsx([HEADER, *ROWS]), b"</sheetData>", far)).clean == ROWS


def test_a_workbook_without_the_columns_says_which_it_lacks(read):
    with pytest.raises(BadInput, match="sheet S2 line 1: the header lacks n"):
        read(xlsx([("About",)], [("id", "m"), ("a", 1)]))
    with pytest.raises(BadInput, match="has no sheet 'Data'"):
        read(xlsx([HEADER]), sheets="Data")
