import shutil

import pytest
from support.projects import REPOSITORY, daily_feed

STEPS = """
def double(orders, partition_date, factor=2): ...
def scale(orders, *, factor): ...
def train(frame, seed): ...
"""


def sql(query, *inputs, **settings):
    return {"sql": query, "inputs": list(inputs or ["orders"])} | settings


def check(project, datasets, **sections):
    project.write("steps.py", STEPS)
    project.declare(feeds={"orders": daily_feed()}, datasets=datasets, **sections)
    return project.json("check")


def test_the_example_passes_and_no_state_is_made(project):
    shutil.copytree(REPOSITORY / "examples/flights", project.root, dirs_exist_ok=True)

    assert project.call("check", "--strict").out.endswith("0 errors, 0 warnings.\n")
    assert not (project.root / ".fullcount").exists()


def test_columns_are_carried_down_a_chain_of_queries_to_the_line_that_is_wrong(project):
    project.write("last.sql", "SELECT total\nFROM renamed\nWHERE n > 0;  -- n is gone\n")
    datasets = {
        "copies": sql("SELECT * FROM orders"),
        "renamed": sql("SELECT n AS total FROM copies", "copies"),
        "last": sql("last.sql", "renamed"),
    }

    (finding,) = check(project, datasets)

    assert (finding["severity"], finding["kind"]) == ("error", "missing_column")
    assert 'last.sql line 3: Binder Error: Referenced column "n"' in finding["message"]
    assert "last.sql" in (project.root / "fullcount.yaml").read_text().splitlines()[finding["line"] - 1]
    assert project.call("check").status == 2


@pytest.mark.parametrize(
    ("dataset", "kind", "advice"),
    [
        (sql("SELECT n FROM order_lines"), "bad_query", "Add it to `inputs`"),
        (sql("SELECT * FROM 'rates.csv'"), "bad_query", "declare the file as a feed"),
        (sql("SELECT * FROM read_csv('rates.csv')"), "bad_query", "declare the file as a feed"),
        (sql("SELECT now() FROM orders"), "bad_query", "$partition_date"),
        (sql("SELECT $partition_day FROM orders"), "bad_query", "Did you mean `partition_date`?"),
        (sql("SELEKT n FROM orders"), "bad_query", "syntax error"),
        (sql("totals.sql"), "bad_query", "totals.sql does not exist"),
        (sql("SELECT sum(id) FROM orders"), "missing_column", "sum(VARCHAR)"),
        (sql("SELECT 1 AS one", {"asset": "orders", "columns": ["idd"]}), "missing_column", "Did you mean `id`?"),
        (sql("SELECT n FROM orders", {"asset": "orders", "columns": ["id"]}), "missing_column", '"n"'),
        (sql("SELECT n FROM orders", key=["id"]), "missing_column", "The result has no `id`"),
        (sql("FROM orders", when={"if": "max(orders.m) > 0", "unknown": "skip"}), "missing_column", "no column `m`"),
        (sql("FROM orders", when="orders.rows > 0"), "unhandled_outcome", "`unknown:`"),
        (sql("FROM orders", wait_for={"signal": "closed"}), "no_timeout", "`timeout: 1d`"),
        (sql("FROM orders", reads=["rates.csv"]), "missing_file", "rates.csv"),
        (sql("FROM orders", "order"), "refused", "Did you mean `orders`?"),
        (sql("FROM orders", "made"), "refused", "cycle"),
        ({"python": "steps.py:doubled", "inputs": ["orders"]}, "bad_function", "Did you mean `double`?"),
        ({"python": "step.py:double", "inputs": ["orders"]}, "bad_function", "step.py does not exist"),
        ({"python": "steps.py:train", "inputs": ["orders"]}, "bad_function", "does not take its input `orders`"),
        ({"python": "steps.py:scale", "inputs": ["orders"]}, "bad_function", "asks for `factor`"),
    ],
)
def test_each_mistake_is_one_error_with_its_fix(project, dataset, kind, advice):
    (finding,) = check(project, {"made": dataset})

    assert (finding["severity"], finding["kind"]) == ("error", kind)
    assert advice in finding["message"]
    assert finding["setting"].startswith("datasets.made") and finding["line"] > 8


@pytest.mark.parametrize(
    "query",
    [
        "SELECT n, $partition_date - 1 AS n2, $partition_start + INTERVAL 1 HOUR, _partition FROM orders",
        "SELECT sum(range) AS n FROM range(1_000_000_000_000)",
        "SELECT NULL AS n, [n] AS list, {'a b': id} AS pair, 'x'::ENUM('x') AS e FROM orders",
        "-- one; two\n(SELECT n FROM orders) UNION ALL (SELECT 1);",
        "PIVOT orders ON id USING sum(n)",
    ],
)
def test_a_sound_query_gives_no_error_and_is_never_executed(project, query):
    found = check(project, {"made": sql(query), "later": sql("SELECT n FROM made", "made")})

    assert [finding for finding in found if finding["severity"] != "note"] == []


def test_a_python_step_s_columns_are_checked_only_as_far_as_they_are_declared(project):
    step, later = {"python": "steps.py:double", "inputs": ["orders"]}, sql("SELECT m FROM made", "made")

    assert [f["severity"] for f in check(project, {"made": step, "later": later})] == ["note"]
    assert check(project, {"made": step | {"columns": {"m": "integer"}}, "later": later}) == []
    found = check(project, {"made": step | {"columns": {"n": "integer"}}, "later": later})
    assert [finding["severity"] for finding in found] == ["warning"]
    assert (project.call("check").status, project.call("check", "--strict").status) == (0, 2)


def test_a_model_s_features_and_a_report_s_queries_and_template_are_checked(project):
    stages = {"train": {"python": "steps.py:train"}, "evaluate": {"python": "steps.py:train", "window": 2}}
    model = {"input": "orders", "features": ["ID"], "target": "n", "slices": ["shop"], **stages}
    queries = {"good": "SELECT metric FROM guess_evaluation", "bad": "SELECT auc FROM guess_evaluation"}
    project.write("page.j2", "<p>\n{% for %}")
    report = {"inputs": ["guess_evaluation"], "queries": queries, "template": "page.j2"}

    found = check(project, {}, models={"guess": model}, reports={"page": report})

    assert [finding["setting"] for finding in found] == [
        "models.guess.features",
        "models.guess.slices",
        "reports.page.queries.bad",
        "reports.page.template",
    ]


def test_an_effect_must_say_how_doubt_is_settled_and_have_its_functions(project):
    effect = {"apply": "steps.py:double", "inputs": ["orders"]}

    (refused,) = check(project, {}, effects={"notice": effect})
    assert refused["kind"] == "refused" and "at_most_once" in refused["message"]
    found = check(project, {}, effects={"notice": effect | {"observe": "steps.py:look"}})
    assert [finding["setting"] for finding in found] == ["effects.notice.apply", "effects.notice.observe"]


def test_a_table_is_unused_only_if_the_project_goes_further_and_nobody_owns_it(project):
    spare, report = sql("FROM orders"), {"page": {"inputs": ["orders"], "queries": {"all": "FROM orders"}}}

    assert check(project, {}) == check(project, {"spare": spare}) == []
    assert check(project, {"spare": spare | {"owner": "team:sales"}}, reports=report) == []
    (finding,) = check(project, {"spare": spare}, reports=report)
    assert (finding["severity"], finding["kind"], finding["setting"]) == ("warning", "unused_asset", "datasets.spare")
