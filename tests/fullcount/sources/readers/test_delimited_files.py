import pytest
from support.reading import CLEAN, ROWS, xlsx

from fullcount.errors import BadInput, DamagedInput
from fullcount.sources.readers.rows import Ambiguous

NOTES = {"id": "text", "n": "integer", "note": "text"}


@pytest.mark.parametrize(
    ("content", "skipped"),
    [
        (CLEAN.replace(",", ";"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", "|"), {}),
        ("sep=^\n" + CLEAN.replace(",", "^"), {"title": 1}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        ("id,n\r\na,1\nb,2\rc,3", {}),
        (CLEAN + "\x1a", {}),
        ('The "daily, export\n\nRun on,Monday\n' + CLEAN, {"title": 2, "blank": 1}),
        ("Who,\n" + CLEAN, {"title": 1}),
        (" I_D , N \na,1\nb,2\nc,3\n", {}),
        ('"i\nd",n\na,1\nb,2\nc,3\n', {}),
        ('n, id\n1, "a"\n2, b\n3,c\n', {}),
        (",n,new,id\n0,1,x,a\n1,2,y,b\n2,3,z,c\n", {}),
        ('id,n\na,1\n\ufeffID,N\nb,2\n"id","n",\nc,3\n', {"repeated header": 2}),
        ('id,n\n\na,1\n  \n,\nb,2\n"",""\nc,3\n,,,\n', {"blank": 5}),
        ("id,n,,\na,1\nb,2,\nc,3,,\n", {}),
        ('id,n\na,1,\nb,2,"",\nc,3\n', {}),
        ("id,n\na,1,\nb,2\nc,3\n", {}),
    ],
)
def test_a_file_as_people_save_it_gives_the_rows_of_a_clean_one(read, content, skipped):
    found = read(content)

    assert (found.clean, found.skipped) == (ROWS, skipped)


def test_lines_are_numbered_as_an_editor_shows_them_however_the_blocks_fall(read):
    content = 'Title\r\nid,n\r\n"a\r\n\r\nx",1\r\n\r\nb\r\nc,x\r\nd,4\r\n'
    for block in range(14, 40):
        found = read(content, block=block)

        assert found.rows == [("a\n\nx", 1), ("c", None), ("d", 4)]
        assert (found.lines, found.rejected) == ([3, 8, 9], [(7, "has 1 field, not 2")])
        assert found.faults == [(8, "n", "is not an integer")]


def test_text_is_kept_exactly_unless_the_feed_trims_it(read):
    content = 'id,n\n#a,1\n 007 ,2\nNA,3\n6" pipe,4\ne\u0301,5\n'

    assert [text for text, _ in read(content).clean] == ["#a", " 007 ", "NA", '6" pipe', "e\u0301"]
    assert [text for text, _ in read(content, trim=True).clean] == ["#a", "007", "NA", '6" pipe', "é"]


def test_the_declared_encoding_is_used_and_a_wrong_one_is_named(read):
    content = "id,n\nZürich,1\n"

    for encoding in ("windows-1252", "utf-16"):
        assert read(content.encode(encoding), encoding=encoding).clean == [("Zürich", 1)]
        with pytest.raises(BadInput, match="Set the feed's `encoding`"):
            read(content.encode(encoding))


def test_utf8_is_not_garbled_by_a_declared_code_page(read):
    assert read(CLEAN, encoding="windows-1250").clean == ROWS
    with pytest.raises(BadInput, match="is UTF-8, and the feed's `encoding` is cp1250"):
        read(CLEAN + "Łódź,4\n", encoding="windows-1250", block=17)


def test_columns_with_no_label_or_the_same_label_can_be_declared(read):
    content = ",%,%\na,1,2\n"

    assert read(content, {"column_1": "text", "%": "integer", "%_2": "integer"}).clean == [("a", 1, 2)]
    with pytest.raises(BadInput, match="both '%' and '%' match"):
        read(content, {"%": "integer"})


def test_rows_above_the_header_are_not_dropped_as_titles(read):
    with pytest.raises(Ambiguous, match=r"line 1 is above the header.*`header_line`"):
        read("z,9\n" + CLEAN)
    assert read("z,9\n" + CLEAN, header_line=2).clean == ROWS


def test_a_file_may_be_declared_to_have_no_header(read):
    columns = {"id": {"type": "text", "aliases": "column_1"}, "column_2": "integer"}

    for content in ("a;1;x\nb;2;y\nc;3;z\n", xlsx(ROWS)):
        found = read(content, columns, header_line=0)
        assert (found.clean, found.lines) == (ROWS, [1, 2, 3])


def test_a_second_header_in_another_order_holds_the_file(read):
    with pytest.raises(Ambiguous, match="line 3 is a second header"):
        read("from,to\na,b\nto,from\nc,d\n", {"from": "text", "to": "text"})


def test_ragged_records_are_rejected_with_their_lines(read):
    found = read('id,n,note\na,1,\nb,2\nc,3,x,y\n"d"e,4,\nf,5,z\n', NOTES)

    assert found.rows == [("a", 1, None), ("f", 5, "z")]
    assert found.rejected == [
        (3, "has 2 fields, not 3"),
        (4, "has 4 fields, not 3"),
        (5, "has text after a closing quote"),
    ]


def test_a_stray_separator_is_not_taken_for_an_empty_trailing_field(read):
    found = read("n,id,note\n1,Ash,\n2,Elm, Upper,\n3,Oak,x\n", NOTES)

    assert found.rejected == [(3, "has 4 fields, not 3")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("id,n,note\na,1,x\nb,", "line 3 has 2 fields, not 3 and no line end"),
        ('id,n,note\na,1,"x\nb,2,y\n', "line 2: a quote is opened and not closed"),
        ('id,n,note\na,1,"x\nb,2,\nc,3,6"\nd,4,\n', "line 2: a quote runs over 3 lines"),
        ('id,n,note\n"a,1,x\n\nb,2,\nc",3,\n', "line 2: a quote runs over 4 lines"),
        ('id,n,note\n"a,b",1,"x\nb,2,\nbad\nc,3,6"\n', "line 2: a quote runs over 4 lines"),
        ('id,n,note\na,1,"x\nb,2,"y, z"\n', "line 2: a quote runs over 2 lines"),
        ('id,n,note\na,1,"x\nb",2,y\n', "line 2: a quote runs over 2 lines"),
        ("\n<!DOCTYPE html>\n<html>Not found</html>", "error page"),
        ("id,note,n\na,x,1\nb,y,-", "line 3, column n: '-' is not an integer, and no line end"),
        ("id,n,note\na,1,x\0\0\0\0", "zero bytes"),
    ],
)
def test_damage_is_raised_so_that_it_cannot_be_quarantined(read, content, cause):
    with pytest.raises(DamagedInput, match=cause):
        read(content, NOTES)


def test_notes_of_several_lines_are_healthy_even_if_one_line_looks_like_a_row(read):
    found = read('id,n,note\na,1,"from the form:\nb,2,x\n\n""checked"""\nc,3,"dry,\nredo"\n', NOTES)

    assert [note for *_, note in found.clean] == ['from the form:\nb,2,x\n\n"checked"', "dry,\nredo"]


def test_a_multiline_column_may_hold_what_looks_like_rows(read):
    columns = NOTES | {"note": {"type": "text", "multiline": True}}

    assert read('id,n,note\na,1,"x\nb,2,y"\n', columns).clean == [("a", 1, "x\nb,2,y")]
    with pytest.raises(DamagedInput):
        read('id,n,note\n"a,1,x\nb",2,y\n', columns)


def test_quotes_can_be_declared_ordinary_characters(read):
    assert read('id\tn\n"Big" Al\t1\n"x\t2\n', quote="none").clean == [('"Big" Al', 1), ('"x', 2)]


def test_a_line_or_a_header_past_the_limits_is_refused(read):
    with pytest.raises(BadInput, match="a line of more than 16 MB"):
        read(CLEAN + "x" * (17 << 20))
    with pytest.raises(BadInput, match="more than 16,384 columns"):
        read("id,n" + ",x" * 17_000 + "\n")
