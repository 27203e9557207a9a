import pytest

from fullcount.errors import UsageError
from fullcount.project.loader import load_project

FEED = """\
name: shop
feeds:
  orders:
    files: "inbox/orders_{date:%Y-%m-%d}.csv"
    every: day
    columns:
      id: text
      n: {type: integer, min: 0}
"""
DATASET = "datasets:\n  totals:\n    sql: SELECT 1\n"


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        (FEED.replace("every", "evry"), 5, "Did you mean `every`?"),
        (FEED.replace("day", "daily"), 5, "Did you mean `day`?"),
        (FEED.replace("integer", "intger"), 8, "Did you mean `integer`?"),
        (FEED.replace("min: 0", "min: low"), 8, "not a value of type integer"),
        (FEED.replace("-%d", ""), 4, "must state each file's day"),
        (FEED.replace("    every: day\n", ""), 4, "needs `every`"),
        (FEED + "    key: [ids]\n", 9, "Did you mean `id`?"),
        (FEED + "    date_column: n\n", 9, "must be a date"),
        (FEED + "    start: 5 March\n", 9, "Write 2025-03-05"),
        (FEED + "    timeout: soon\n", 9, "like 30s"),
        (FEED + "    every: week\n", 9, "already set on line 5"),
        (FEED + "      ID: text\n", 9, "would also match the column `id`"),
        (FEED + "\tkey: id\n", 9, "Indent with spaces"),
        (FEED + "timezone: London\n", 9, "Europe/London"),
        (FEED + DATASET + "    inputs:\n      - orders\n      - order\n", 14, "Did you mean `orders`?"),
        (FEED + DATASET + "    inputs: [totals]\n", 12, "cycle: totals → totals"),
        (FEED + DATASET + "    python: steps.py:totals\n", 10, "exactly one of"),
        (FEED + DATASET.replace("totals", "Orders"), 10, "is taken by the feed"),
        (FEED + DATASET + "    when: __import__('os').getcwd() == 1\n", 12, "not allowed in a condition"),
        (FEED.replace("name: shop\n", ""), 1, "`name` is missing"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_what_to_do(project, text, line, advice):
    project.write("fullcount.yaml", text)

    called = project.call("status")

    assert called.status == 2
    assert called.err.startswith(f"fullcount.yaml line {line}"), called.err
    assert advice in called.err


def test_words_that_yaml_would_convert_stay_as_they_were_typed(project):
    project.write("fullcount.yaml", "\ufeff" + FEED + "      no: {type: text, values: [yes, NO, 007, 1.10, 12:30]}\r\n")

    assert load_project(project.root).settings.feeds["orders"].columns["no"].values == (
        "yes",
        "NO",
        "007",
        "1.10",
        "12:30",
    )


def test_parameters_keep_their_types_unless_quoted(project):
    project.write("fullcount.yaml", FEED + DATASET + "    params: {a: 1, b: '1', c: true, d: [0.5, x]}\n")

    assert load_project(project.root).settings.datasets["totals"].params == {
        "a": 1,
        "b": "1",
        "c": True,
        "d": [0.5, "x"],
    }


def test_a_mistyped_project_path_is_an_error(tmp_path):
    with pytest.raises(UsageError, match=r"no fullcount\.yaml in"):
        load_project(tmp_path / "nowhere")


def test_an_unknown_asset_is_a_wrong_call(project):
    project.write("fullcount.yaml", FEED)

    called = project.call("run", "order")

    assert (called.status, "Did you mean `orders`?" in called.err) == (2, True)
