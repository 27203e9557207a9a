"""Rows that sum up or head the others without a telling label, and documents that are one page of several."""

import json

import pytest
from support.reading import CLEAN, ROWS, xlsx

from fullcount.sources.readers.rows import Ambiguous

NORTH, SOUTH = "Leeds,120\nYork,35\nHull,61\n", "Bath,230\nWells,18\nEly,44\n"
TOWNS = NORTH + SOUTH


@pytest.mark.parametrize(
    ("body", "labels"),
    [
        (f"England,508\n{TOWNS}", ["England"]),
        (f"{TOWNS}England,508\n", ["England"]),
        (f"North,216\n{NORTH}South,292\n{SOUTH}", ["North", "South"]),
        (f"{NORTH}North,216\n{SOUTH}South,292\nEngland,508\n", ["North", "South", "England"]),
    ],
)
def test_a_total_that_is_named_for_what_it_covers_shows_by_its_figures(read, body, labels):
    with pytest.raises(Ambiguous) as raised:
        read("id,n\n" + body)

    assert f"`total_row: {labels}`" in str(raised.value)
    assert sum(n for _, n in read("id,n\n" + body, total_row=labels).clean) == 508
    assert len(read("id,n\n" + body, keep_odd_rows=True).clean) == 6 + len(labels)


@pytest.mark.parametrize(
    "body",
    [
        f"England,509\n{TOWNS}",
        "a,300\nb,100\nc,200\n",
        "a,10\nb,1\nc,2\nd,3\ne,4\n",
        f"England,216\n{NORTH}England,292\n{SOUTH}",
        f"{TOWNS}Max,230\n",
        f"Selby,\n{NORTH}Ripon,\n{SOUTH}",
        f"{NORTH}USA,\n{SOUTH}",
        f"{NORTH}\n{SOUTH}",
    ],
    ids=["no sum", "too few", "too small", "a category", "a name", "gaps", "capitals", "a blank line"],
)
def test_rows_that_only_resemble_a_summary_or_a_heading_are_loaded(read, body):
    assert len(read("id,n\n" + body).clean) == len(body.split())


def test_a_total_is_known_by_words_in_several_cells(read):
    content = "code,year,id,n\nE92,2025,England,508\n" + "".join(f"E0,2025,{row}\n" for row in TOWNS.split())

    with pytest.raises(Ambiguous, match="'E92 England'"):
        read(content)
    assert read(content, total_row="E92 England").skipped == {"total": 1}


def test_statistics_below_the_table_are_held_together(read):
    content = f"id,n\n{TOWNS}Min,18\nMax,230\nAverage,85\n"

    with pytest.raises(Ambiguous, match=r"line 8.*`skip_rows: \[Min, Max, Average\]`"):
        read(content)
    assert len(read(content, skip_rows=["Min", "Max", "Average"]).clean) == 6


def test_a_sheet_that_is_the_sum_of_the_others_is_not_stacked_on_them(read):
    def book(*figures):
        return xlsx(*([("id", "n"), ("a", a), ("b", b)] for a, b in figures))

    summed = book((150, 27), (100, 20), (50, 7))

    with pytest.raises(Ambiguous, match=r"sheet S1 looks like the total.*`sheets`"):
        read(summed)
    assert len(read(summed, sheets=["S2", "S3"]).clean) == 4
    assert len(read(book((150, 28), (100, 20), (50, 7))).clean) == 6


@pytest.mark.parametrize(
    ("body", "firsts"),
    [
        (f"NORTH,\n{NORTH}SOUTH,\n{SOUTH}", ["NORTH", "SOUTH"]),
        (f"{NORTH}Further south:,\n{SOUTH}", ["Further south:"]),
        (f"{NORTH}# restarted,\n{SOUTH}", ["# restarted"]),
        ("".join(f"0{hour}:00,1\n" + "power cut,\n" * (hour == 2) for hour in range(6)), ["power cut"]),
    ],
)
def test_a_heading_or_a_remark_needs_no_blank_line_to_be_noticed(read, body, firsts):
    with pytest.raises(Ambiguous, match=f"'{firsts[0]}'.*`skip_rows`"):
        read("id,n\n" + body)
    assert len(read("id,n\n" + body, skip_rows=firsts).clean) == 6


def test_named_figures_below_the_table_are_held(read):
    content = "id,n,paid\na,1,2\nb,2,3\nc,3,4\n,,\nOpening balance,,10\nClosing balance,,19\n"

    with pytest.raises(Ambiguous, match="`table_until: 'Opening balance'`"):
        read(content)
    assert read(content, table_until="Opening balance").clean == ROWS


def test_the_labels_of_a_second_table_are_no_bad_row_for_the_quarantine(read):
    columns, content = {"id": "text", "n": "integer", "m": "integer"}, "id,n,m\na,1,2\nb,3,4\n{}\ncard,5,6\n"

    with pytest.raises(Ambiguous, match="`table_until: 'method'`"):
        read(content.format("method,count,fee"), columns, bad_rows="50%")
    assert len(read(content.format("c,shut,shut"), columns, bad_rows="50%").faults) == 2


def test_a_line_that_says_that_there_are_no_rows_is_no_row(read):
    with pytest.raises(Ambiguous, match="`footnotes`"):
        read("id,n\nNo records found,\n")


def test_a_record_that_heads_a_file_with_no_labels_is_held(read):
    with pytest.raises(Ambiguous, match=r"'HDR'.*`skip_rows`"):
        read(f"HDR,20250305\n{TOWNS}", header_line=0)


@pytest.mark.parametrize(
    ("first", "advice"), [("id\n", "`header_line: 0` and `skip_rows: ['id']`"), ("H,sales,20250305\n", "`skip_rows`")]
)
def test_a_first_line_of_another_width_than_all_the_rows_gets_advice(read, first, advice):
    content, lead = first + TOWNS, first.strip().split(",")[0]
    found = read(content, {"id": "text"}) if lead == "id" else read(content, header_line=0)

    assert advice in found.rejected[0][1]
    assert len(read(content, header_line=0, skip_rows=lead).clean) == 6


def test_a_row_of_figures_is_not_dropped_for_beginning_as_the_footnotes_do(read):
    found = read(CLEAN + "*d,4\n* provisional, 2024\n", footnotes="*")

    assert (found.clean, found.skipped) == ([*ROWS, ("*d", 4)], {"footnote": 1})


def page(**beside):
    return json.dumps({"rows": [{"id": name, "n": n} for name, n in ROWS], **beside}) + "\n"


@pytest.mark.parametrize(
    ("beside", "path"),
    [
        ({"has_more": True}, "has_more"),
        ({"links": {"next": "/orders?page=2"}}, "links.next"),
        ({"nextPageToken": "abc"}, "nextPageToken"),
        ({"meta": {"page": 1, "total_pages": 3}}, "meta.total_pages"),
    ],
)
def test_a_document_that_announces_more_pages_is_held(read, beside, path):
    with pytest.raises(Ambiguous, match=f"'{path}'.*`paged: true`"):
        read(page(**beside))
    assert read(page(**beside), paged=True).clean == ROWS
    assert read(page(**beside) + page(), rows_at="rows").clean == ROWS * 2


@pytest.mark.parametrize(
    "beside", [{"next": None}, {"next_cursor": ""}, {"has_more": False, "next_cursor": "abc"}, {"page": 3, "pages": 3}]
)
def test_a_last_page_is_loaded(read, beside):
    assert read(page(**beside)).clean == ROWS
