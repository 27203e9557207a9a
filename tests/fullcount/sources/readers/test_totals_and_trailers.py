import pytest
from support.projects import DAY, daily_feed
from support.reading import CLEAN, ROWS, xlsx

from fullcount.errors import BadInput, DamagedInput
from fullcount.sources.readers.rows import Ambiguous


def test_a_declared_total_is_skipped_and_checked_over_all_batches(read):
    found = read(CLEAN + "TOTAL:,6\n", total_row="Total", block=8)

    assert (found.clean, found.skipped) == (ROWS, {"total": 1})
    with pytest.raises(DamagedInput, match="line 5: the total of n is '7', but the rows add up to 6"):
        read(CLEAN + "Total,7\n", total_row="Total")
    with pytest.raises(DamagedInput, match="lacks the `total_row`"):
        read(CLEAN, total_row="Total")


def test_only_the_listed_columns_of_a_total_row_are_sums(read):
    content, columns = "id;n;rate\na;1;0,1\nb;2;0,2\nTotal;3;0,15\n", {"id": "text", "n": "integer", "rate": "float"}

    assert len(read(content, columns, total_row={"label": "Total", "sums": ["n"]}).clean) == 2
    assert len(read(content.replace("0,15", "0,3"), columns, total_row="Total").clean) == 2
    with pytest.raises(DamagedInput, match="the total of rate"):
        read(content, columns, total_row="Total")


def test_each_sheet_may_have_its_own_total(read):
    book = xlsx([("id", "n"), *ROWS[:2], ("Total", 3)], [("id", "n"), ROWS[2], ("Total", 3)])

    assert read(book, total_row="Total").clean == ROWS


@pytest.mark.parametrize(
    ("last", "setting"),
    [("Grand total,6\n", "total_row"), ("Source: census,\n", "footnotes"), ("TRAILER,3", "trailer")],
)
def test_an_undeclared_total_or_footnote_is_not_loaded_as_a_row(read, last, setting):
    with pytest.raises(Ambiguous, match=setting):
        read(CLEAN + last)
    assert len(read(CLEAN + last, keep_last_row=True).clean) == 4


@pytest.mark.parametrize("label", ["", "Total sales"])
def test_a_total_with_any_label_or_none_shows_by_its_sum(read, label):
    content = f"{CLEAN}d,4\n{label},10"

    with pytest.raises(Ambiguous, match="looks like a total"):
        read(content)
    assert read(content, total_row=label).clean == [*ROWS, ("d", 4)]
    assert len(read(content.replace("10", "11")).clean) == 5


def test_total_as_one_category_among_others_is_data(read):
    assert len(read("id,n\n" + "F,1\nM,1\nTotal,2\n" * 3).clean) == 9


def test_declared_footnotes_end_the_table(read):
    found = read(CLEAN + "\nSource: census, 2020\nand elsewhere\n* provisional", footnotes=["Source:", "*"])

    assert (found.clean, found.skipped) == (ROWS, {"blank": 1, "footnote": 3})
    with pytest.raises(BadInput, match="line 6: 'd 4' follows the footnote on line 5"):
        read(CLEAN + "Source: x\nd,4\n", footnotes="Source:")


def test_a_declared_row_of_units_is_skipped(read):
    found = read("id,n\n,kg\na,1\nb,2\nc,3\n", units_row=True)

    assert (found.clean, found.skipped) == (ROWS, {"units": 1})


@pytest.mark.parametrize(
    ("trailer", "line", "count"),
    [
        ("TRAILER,{rows}", '"TRAILER","0003",,', 3),
        ("T|*|{rows}", "T|20250305|12", 12),
        ("({rows} rows affected)", "(1,203 rows affected)", 1203),
        ("EOF*{rows}", "EOF count=45", 45),
        ("{rows}", "3", 3),
        ("{rows} records", "3 records", 3),
    ],
)
def test_a_trailer_states_the_count(read, trailer, line, count):
    found = read(CLEAN + line, trailer=trailer)

    assert (found.clean, found.tally.stated_rows) == (ROWS, count)


@pytest.mark.parametrize(("end", "reason"), [("END,4\n", "its trailer states 4"), ("", "has no trailer")])
def test_a_wrong_or_absent_trailer_holds_the_partition(project, end, reason):
    project.declare(feeds={"orders": daily_feed(trailer="END,{rows}", bad_rows="50%")})
    project.deliver(DAY, CLEAN + end)

    assert project.build() == {"orders": {"held": 1}}
    assert reason in project.reasons("orders", DAY)
