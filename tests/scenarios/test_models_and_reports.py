import pytest
from support.projects import daily_feed, days

CODE = """\
from sklearn.tree import DecisionTreeRegressor

def train(rows, seed):
    model = DecisionTreeRegressor(random_state=seed).fit(rows[["n"]], rows["y"])
    model.newest_seen_ = int(rows["y"].max())
    return model

def evaluate(model, rows):
    return {"newest_trained": model.newest_seen_, "oldest_evaluated": int(rows["y"].min())}
"""
MODEL = {
    "input": "orders",
    "features": ["n"],
    "target": "y",
    "slices": ["id"],
    "train": {"python": "model.py:train"},
    "evaluate": {"python": "model.py:evaluate", "window": 2},
}


def with_model(project, **settings):
    project.write("model.py", CODE)
    feed = daily_feed(columns={"id": "text", "n": "integer", "y": "integer"})
    project.declare(feeds={"orders": feed}, models={"guess": MODEL | settings})
    for number, day in enumerate(days(5), start=1):
        project.deliver(day, f"id,n,y\na,1,{number}\nb,2,{number}\n")


def test_a_model_is_evaluated_on_later_data_overall_and_by_slice_and_retrains_to_equal_bytes(project):
    with_model(project)

    project.build()

    overall = project.query("SELECT metric, value, row_count FROM guess_evaluation WHERE slice_column IS NULL")
    assert overall == [("newest_trained", 3, 4), ("oldest_evaluated", 4, 4)]
    assert project.query("SELECT DISTINCT slice_value FROM guess_evaluation WHERE slice_column = 'id' ORDER BY 1") == [
        ("a",),
        ("b",),
    ]
    (trained,) = project.attempts("guess")
    assert project.query("SELECT DISTINCT model_digest, snapshot FROM guess_evaluation") == [
        (trained.result.artifact.digest, trained.result.details["evaluation_snapshot"])
    ]
    project.build("guess", force=True)
    assert project.build("guess_evaluation") == {"guess_evaluation": {"reused": 1}}


def test_a_model_is_not_published_from_short_data(project):
    with_model(project, min_rows=5)

    assert project.build()["guess"] == {"held": 1}
    assert "The evaluation data: It has 4 rows, and `min_rows` is 5." in project.reasons("guess")
    assert project.standing("guess_evaluation")["state"] == "missing"


def with_report(project, rows, **settings):
    report = {"inputs": ["orders"], "queries": {"totals": "SELECT id, sum(n) AS n FROM orders GROUP BY id"}}
    project.declare(feeds={"orders": daily_feed()}, reports={"sales": report | settings})
    for number, day in enumerate(days(2)):
        project.deliver(day, f"id,n\n{rows},{number}\n")


def test_a_report_is_one_page_that_says_what_it_covers_and_keeps_markup_as_text(project):
    project.write("sales.html.j2", "{{ table(totals) }} {{ bar_chart(totals, x='id', y='n') }} {{ totals[0].id }}")
    with_report(project, "<script>alert($1$)</script>", template="sales.html.j2")

    project.build()

    page = (project.root / "published/sales.html").read_text()
    assert "Covers orders from 2025-03-03 to 2025-03-04" in page
    assert page.count("&lt;script&gt;alert($1$)&lt;/script&gt;") == 3
    assert "<svg" in page
    assert "<script>alert" not in page
    assert 'src="http' not in page


def test_a_report_with_an_empty_query_is_held_and_the_last_page_stays(project):
    with_report(project, "a")
    project.build()
    before = (project.root / "published/sales.html").read_text()
    with_report(project, "a", queries={"totals": "FROM orders WHERE n > 99"})

    assert project.build()["sales"] == {"held": 1}
    assert "The query totals: It has no rows." in project.reasons("sales")
    assert (project.root / "published/sales.html").read_text() == before


@pytest.mark.parametrize("mistake", ["{{ totls }}", "{% if %}", "{{ line_chart(totals, x='day', y='n') }}"])
def test_a_mistake_in_a_template_names_its_line(project, mistake):
    project.write("sales.html.j2", f"<p>\n{mistake}")
    with_report(project, "a", template="sales.html.j2")

    assert project.build()["sales"] == {"failed": 1}
    assert project.reasons("sales").startswith("sales.html.j2 line 2: ")


def test_a_change_to_a_models_own_class_rebuilds_what_uses_the_model_though_its_file_is_equal(project):
    with_model(project, train={"python": "own.py:train"}, evaluate={"python": "judge.py:evaluate", "window": 2})
    project.write("judge.py", "def evaluate(model, rows):\n    return {'first': model.predict(rows)[0]}\n")
    for answer in (1, 2):
        own = f"class Guess:\n    def predict(self, rows):\n        return [{answer}] * len(rows)\n"
        project.write("own.py", f"{own}def train(rows):\n    return Guess()\n")

        project.build()

        assert project.query("SELECT DISTINCT value FROM guess_evaluation") == [(answer,)]


def test_a_model_that_waits_stays_served_when_only_its_evaluation_data_is_retracted(project):
    with_model(project, train={"python": "model.py:train", "window": 3})
    project.build()
    assert project.call("retract", "orders", days(5)[-1], "--reason", "wrong").status == 0

    project.build()

    assert project.standing("guess")["state"] == "published"
