import gzip

import pytest
from support.reading import xlsx

from fullcount.sources.readers.layout import likely_header
from fullcount.sources.readers.preview import preview, text_sample


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("id,n|a,1|b,2", 0),
        ("Report||Made on,2025-03-05|id,day,n|a,2025-03-05,1|b,2025-03-05,2", 3),
        ("Who,,Result,|id,lab,kind,n|a,x,y,1|b,x,y,2", 1),
        ("id,weight,height|,kg,m|a,1,2|b,3,4", 0),
        ("name,city|Ash,Leeds|Elm,York|Oak,Hull", 0),
        ("Population|country,2019,2020|Chad,15,16|Mali,19,20", 1),
        ("id|a|b", 0),
        ("", None),
    ],
)
def test_the_header_is_the_last_row_of_labels_before_the_data(text, header):
    found = likely_header([line.split(",") for line in text.split("|")])

    assert (found and found.top) == header


@pytest.mark.parametrize(
    "content",
    [b"id;x\na;1,5\nb;\n", b'{"id": "a", "x": "1,5"}\n{"id": "b"}\n', xlsx([("id", "x"), ("a", "1,5"), ("b",)])],
    ids=range(3),
)
def test_a_preview_gives_the_cells_of_any_format_as_text(tmp_path, content):
    (path := tmp_path / "f").write_bytes(gzip.compress(content))

    (whole,), (start,) = preview(path), preview(path, records=2)

    assert (whole.rows, whole.is_whole) == ([["id", "x"], ["a", "1,5"], ["b", ""]], True)
    assert (start.rows, start.is_whole) == (whole.rows[:2], False)
    assert text_sample(path) == (None if content.startswith(b"PK") else content)
