import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.drops import moments, orders, table

from fullcount.project.document import Document
from fullcount.project.feed import Feed
from fullcount.sources.inference.project_file import _scalar

DAYS = moments(11)
BAD_DAY = DAYS[5]
HEALTHY = Feed(
    files="drop/{date:%Y%m%d}.*",
    every="day",
    decimal_mark=".",
    key="order_id",
    date_column="day",
    segments="region",
    columns={"order_id": "text", "day": "date", "region": "text", "amount": "float"},
)


def test_init_and_then_run_load_everything_and_leave_the_files_alone(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("drop [1] {a} ${HOME} *")
    for day in DAYS[:3]:
        (folder / f"orders_{day:%Y%m%d}.csv").write_text(orders(day))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert project.call("init", project.root, "--from", folder, "--name", "orders").status == 0
    assert project.call("run").status == 0
    assert list(project.served("orders").values()) == [12, 12, 12]
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<!DOCTYPE html>\n<html><body>Bad gateway</body></html>\n",
        bytes(range(256)) * 4,
        "status,message\n500,try again\n",
        orders(BAD_DAY)[:-16],
        orders(BAD_DAY, 0),
        orders(BAD_DAY).replace("22.25", "pending"),
        orders(BAD_DAY) + orders(BAD_DAY).partition("\n")[2],
        orders(DAYS[4]),
        orders(BAD_DAY).replace("East", "North"),
    ],
    ids=["empty", "page", "binary", "other", "cut", "no rows", "word", "doubled", "resent", "segment"],
)
def test_a_bad_file_is_named_and_changes_nothing_in_the_proposal(drop, content):
    drop.fill("%Y%m%d.csv", DAYS)
    drop.write(f"{BAD_DAY:%Y%m%d}.csv", content)
    assert drop.init() == HEALTHY
    assert "1 file:" in drop.said
    assert f"{BAD_DAY:%Y%m%d}.csv" in drop.said


@pytest.mark.parametrize(("usual", "odd"), [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_one_file_in_another_encoding_does_not_decide_it(drop, usual, odd):
    drop.fill("%Y%m%d.csv", DAYS[:3], lambda day: orders(day).replace("East", "Düsseldorf").encode(usual))
    drop.write("20250313.csv", orders(DAYS[3]).replace("East", "Düsseldorf").encode(odd))
    assert drop.init().encoding == usual
    assert "1 file:\n  20250313.csv" in drop.said


def test_a_second_export_of_one_day_is_named(drop):
    drop.fill("%Y%m%d_0600.csv", DAYS[:4])
    drop.write("20250311_1800.csv", orders(DAYS[1], 13))
    assert drop.init().key == ("order_id",)
    assert "20250311_1800.csv repeats 20250311_0600.csv" in drop.said


def test_a_project_is_never_replaced(drop):
    drop.fill("%Y%m%d.csv", DAYS[:1])
    file = drop.project.write("fullcount.yaml", "mine")
    called = drop.call()
    assert (called.status, file.read_text()) == (2, "mine")


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, (), "is not a folder"),
        ({"README.md": "About"}, (), "no file that could hold a table"),
        ({"t.json": "[]"}, (), "no row of labels"),
        ({"caf\udce9.csv": "a\n1\n"}, (), "is not UTF-8"),
        ({"t.csv": ""}, (), "None of the files can be read"),
        ({"t.csv": "AB,2025-03-01,1.5\nCD,2025-03-01,2.5\n"}, (), "no row of labels"),
        ({"t.csv": "a\n1\n"}, ("--name", "my feed"), "cannot be a name"),
        ({"t.csv": "a\n1\n"}, ("--encoding", "klingon"), "is not an encoding"),
        ({"t.csv": "a\n1\n"}, ("--files", "u.csv"), "No file matches"),
        ({"2025.csv": "a\n1\n"}, ("--files", "{date:%Y}.csv"), "no real date"),
    ],
)
def test_a_wrong_call_is_explained_and_writes_nothing(drop, files, options, message):
    for name, content in files.items():
        drop.write(name, content)
    called = drop.call(*options)
    assert (called.status, message in called.err) == (2, True), called.text
    assert not (drop.project.root / "fullcount.yaml").exists()


def test_an_old_folder_is_not_closed_so_later_files_still_load(drop):
    drop.fill("%Y%m%d.csv", DAYS[:3])
    assert drop.init().end is None
    assert "# end: 2025-03-12" in drop.text


def test_labels_stay_text(drop):
    labels = ["no", "null", "a: b # c", "*x", "${HOME}", "<<", "人口", "it's", "_partition", '"two\nlines"']
    drop.write("t.csv", table(",".join(labels), [range(10), range(1, 11)]))
    assert list(drop.init().columns) == [*labels[:-2], "partition", "two lines"]
    assert drop.builds(1)


@settings(max_examples=150)
@given(st.text(min_size=1, max_size=12))
def test_any_text_is_read_back_as_it_was_written(text):
    assert Document(f"{_scalar(text)}: [{_scalar(text)}]").value == {text: [text]}
