import pytest
from support.projects import DAY, daily_feed, days

NAMES = {"files": "names.csv", "columns": {"id": "text", "name": "text"}}


def declare(project, **datasets):
    project.declare(feeds={"orders": daily_feed(history={"volume": False}), "names": NAMES}, datasets=datasets)


def test_sql_reads_the_same_partition_and_a_whole_table(project):
    project.write("sql/named.sql", "SELECT name, n, $partition_date AS day FROM orders JOIN names USING (id);\n")
    declare(project, named={"sql": "sql/named.sql", "inputs": ["orders", "names"]})
    project.write("names.csv", "id,name\na,Alpha\nb,Beta\n")
    project.deliver("2025-03-04", "id,n\na,1\n")
    project.deliver("2025-03-05", "id,n\nb,2\n")

    project.build()

    assert project.query("FROM named ORDER BY n") == [
        ("Alpha", 1, "2025-03-04", "2025-03-04"),
        ("Beta", 2, "2025-03-05", "2025-03-05"),
    ]


def test_python_gets_frames_by_name_and_can_import_the_projects_modules(project):
    project.write("helpers/rates.py", "RATE = 3\n")
    project.write(
        "sensors.py",
        "from helpers.rates import RATE\n\n"
        "def totals(orders, partition, bonus):\n"
        "    print('noise')\n"
        "    return orders.groupby('day').agg(total=('n', 'sum')).mul(RATE).add(bonus).assign(key=partition)\n",
    )
    feed = daily_feed(columns={"day": "date", "n": "integer"})
    dataset = {"python": "sensors.py:totals", "inputs": ["orders"], "params": {"bonus": 1}}
    project.declare(feeds={"orders": feed}, datasets={"totals": dataset})
    project.deliver(DAY, f"day,n\n{DAY},9007199254740993\n{DAY},\n")

    process = project.spawn("run", "--json", stderr=None)

    assert process.communicate()[0].startswith('{"orders"')
    assert project.query("SELECT day, total, key FROM totals") == [(DAY, 9007199254740993 * 3 + 1, DAY)]


def test_nothing_is_built_from_a_held_day_and_the_other_days_go_ahead(project):
    declare(project, copy={"sql": "FROM orders", "inputs": ["orders"]})
    first, second, third = days(3)
    for day, content in ((first, 2), (second, "id,n\na,x\n"), (third, 2)):
        project.deliver(day, content)

    project.build()

    assert project.served("copy") == {first: 2, third: 2}
    assert project.reasons("copy", second) == f"Waits for orders {second} (held)."


def test_a_window_with_a_hole_waits_unless_gaps_are_allowed(project):
    sql = "SELECT count(DISTINCT _partition) AS days FROM orders"
    declare(
        project,
        strict={"sql": sql, "inputs": [{"asset": "orders", "window": 3}]},
        lenient={"sql": sql, "inputs": [{"asset": "orders", "window": 3, "allow_gaps": True}]},
    )
    week = days(7)
    for day in (*week[:3], *week[4:]):
        project.deliver(day, 1)

    project.build(last=week[-1])

    assert project.query("SELECT _partition, days FROM strict ORDER BY 1") == [(week[2], 3), (week[6], 3)]
    assert [row[0] for row in project.query("SELECT days FROM lenient ORDER BY _partition")] == [1, 2, 3, 2, 2, 2, 3]


def test_a_monthly_dataset_rolls_up_whole_months_only(project):
    declare(project, monthly={"sql": "SELECT count(*) AS n FROM orders", "inputs": ["orders"], "every": "month"})
    for day in days(35, "2025-01-29"):
        project.deliver(day, 1)

    project.build()

    assert project.query("SELECT _partition, n FROM monthly") == [("2025-02-01", 28)]


@pytest.mark.parametrize(
    ("names", "rule", "reason"),
    [
        ("a,A\n", "equal", "2 rows of orders went in and 1 came out"),
        ("a,A\na,A2\nb,B\n", "equal", "a join on a key that repeats"),
        ("a,A\n", {"at_least": "90%"}, "at least 90%"),
    ],
)
def test_a_join_that_drops_or_multiplies_rows_is_held(project, names, rule, reason):
    declare(project, named={"sql": "FROM orders JOIN names USING (id)", "inputs": ["orders", "names"], "rows": rule})
    project.write("names.csv", f"id,name\n{names}")
    project.deliver(DAY, "id,n\na,1\nb,2\n")

    assert project.build()["named"] == {"held": 1}
    assert reason in project.reasons("named", DAY)


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT n / 2 AS n FROM orders", "row 1, column n: '0.5' is not an integer"),
        ("SELECT -n AS n FROM orders", "is below the minimum"),
        ("SELECT id FROM orders", "The result lacks n"),
        ("SELECT n FROM orders WHERE n > 9", "It has no rows"),
    ],
)
def test_a_dataset_takes_the_same_declarations_and_checks(project, sql, reason):
    declare(project, out={"sql": sql, "inputs": ["orders"], "columns": {"n": {"type": "integer", "min": 0}}})
    project.deliver(DAY, "id,n\na,1\n")

    assert project.build()["out"] == {"held": 1}
    assert reason in project.reasons("out", DAY)


def test_declarations_match_a_results_columns_as_they_match_a_files(project):
    settings = {"key": ["order_id"], "columns": {"units": {"type": "float", "aliases": ["n"]}}}
    declare(project, out={"sql": 'SELECT id AS "Order ID", n FROM orders', "inputs": ["orders"], **settings})
    project.deliver(DAY, "id,n\na,1\n")

    project.build()

    assert project.json("query", "FROM out") == [{"order_id": "a", "units": 1.0, "_partition": DAY}]
    assert project.call("check").status == 0


def test_a_pivot_works(project):
    declare(project, wide={"sql": "PIVOT (SELECT id, n FROM orders) ON id USING sum(n)", "inputs": ["orders"]})
    project.deliver(DAY, "id,n\na,1\nb,2\n")

    project.build()

    assert project.query("SELECT a, b FROM wide") == [(1, 2)]


def test_a_bug_fails_with_its_line_and_the_last_good_version_stays(project):
    project.write("steps.py", "def out(orders):\n    return orders\n")
    declare(project, out={"python": "steps.py:out", "inputs": ["orders"]})
    project.deliver(DAY, 2)
    project.build()
    project.write("steps.py", "def out(orders):\n    return orders['nope']\n")

    called = project.call("run")

    assert called.status == 1
    assert "steps.py line 2: KeyError: 'nope'" in called.out
    assert "Traceback" not in called.text
    assert project.served("out") == {DAY: 2}


def test_a_dataset_can_be_run_alone_from_its_stored_inputs(project):
    declare(project, copy={"sql": "FROM orders", "inputs": ["orders"]})
    file = project.deliver(DAY, 2)
    project.build("orders")
    file.unlink()

    assert project.json("run", "copy") == {"copy": {"built": 1, "reused": 0, "held": 0, "failed": 0}}


@pytest.mark.parametrize(
    ("value", "fix"), [("INTERVAL 1 HOUR", "epoch(v)"), ("'10:00+02'::TIMETZ", "VARCHAR"), ("1::BIGNUM", "VARCHAR")]
)
def test_a_value_that_cannot_be_stored_as_it_is_is_refused_with_the_fix(project, value, fix):
    declare(project, out={"sql": f"SELECT {value} AS v", "inputs": ["orders"]})
    project.deliver(DAY, 1)

    project.build()

    assert fix in project.reasons("out", DAY)


def test_a_declared_decimal_may_pass_64_bits(project):
    columns = {"v": {"type": "decimal", "scale": 0}}
    declare(project, out={"sql": f"SELECT {10**24}::HUGEINT AS v", "inputs": ["orders"], "columns": columns})
    project.deliver(DAY, 1)

    project.build()

    assert project.query("SELECT v FROM out") == [(10**24,)]


def test_nested_values_reach_json_exactly(project):
    declare(project)

    called = project.call("query", "SELECT {'a': 12345678901234567.89, 'b': ['nan'::DOUBLE]} AS v", "--json")

    assert called.out.strip() == '[{"v": {"a": 12345678901234567.89, "b": ["nan"]}}]'


def test_a_new_key_that_respells_a_column_rebuilds_the_dataset(project):
    out = {"sql": 'SELECT id AS "Order ID" FROM orders', "inputs": ["orders"]}
    project.deliver(DAY, "id,n\na,1\n")
    for settings in (out, out | {"key": ["order_id"]}):
        declare(project, out=settings)
        project.build()

    assert project.query("SELECT order_id FROM out") == [("a",)]


def test_an_input_column_that_does_not_exist_is_named(project):
    declare(project, out={"sql": "FROM orders", "inputs": [{"asset": "orders", "columns": ["idd"]}]})
    project.deliver(DAY, 1)

    project.build()

    assert project.reasons("out", DAY) == "Its input orders has no column `idd`. Did you mean `id`?"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sql": ""}, "exactly one of"),
        ({"timeout": "60d"}, "at most 24d"),
        ({"inputs": [{"asset": "orders", "window": 99999999}]}, "write `all`"),
        ({"inputs": [{"asset": "orders", "from": "2025-03-06", "to": "2025-03-01"}]}, "`from` is after `to`"),
        ({"rows": {"at_least": "90%", "at_most": "50%"}}, "no result could pass"),
        ({"retry": {"backoff": "99999999999999w"}}, "is too long"),
    ],
)
def test_settings_that_cannot_work_are_refused(project, settings, message):
    declare(project, out={"sql": "FROM orders", "inputs": ["orders"]} | settings)

    called = project.call("status")

    assert (called.status, message in called.err) == (2, True)
