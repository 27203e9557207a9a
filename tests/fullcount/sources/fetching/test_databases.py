import threading
from datetime import UTC, datetime, timedelta

import pytest
from support.database_fixtures import SERVERS
from support.databases import PASSWORD
from support.projects import days

DAYS = days(10)
COLUMNS = {"id": "integer", "placed": "date", "amount": "integer"}
REASON = ("--reason", "checked")
on_servers = pytest.mark.parametrize("database", SERVERS, indirect=True)


def declare(project, database, sections=None, **settings):
    feed = {"database": database.url, "table": "orders", "every": "day", "start": DAYS[0], "end": DAYS[-1]}
    feed |= {"date_column": "placed", "columns": COLUMNS, "recheck": 3, "retry": {"backoff": "0s"}} | settings
    project.declare(
        feeds={"orders": {name: value for name, value in feed.items() if value is not None}}, **sections or {}
    )


def fill(database, keys=DAYS, each=20):
    database.run("CREATE TABLE orders (id INTEGER, placed DATE, amount INTEGER, note VARCHAR(20))")
    # Not in the order of their days.
    rows = [{"id": 100 * at + n, "day": day} for n in range(each) for at, day in enumerate(keys)]
    database.run("INSERT INTO orders VALUES (:id, :day, :id % 7, 'said')", rows)


def findings(project):
    return [finding["kind"] for finding in project.json("reconcile")]


def test_a_late_row_or_an_update_is_found_and_rebuilds_only_its_day(project, database):
    fill(database)
    declare(
        project, database, {"datasets": {"sums": {"sql": "SELECT sum(amount) AS n FROM orders", "inputs": ["orders"]}}}
    )
    assert project.build() == {"orders": {"built": 10}, "sums": {"built": 10}}
    assert (project.build()["orders"], findings(project)) == ({"reused": 10}, [])

    database.run(f"INSERT INTO orders VALUES (1, '{DAYS[-1]}', 5, NULL)")
    database.run("UPDATE orders SET amount = 1000 WHERE id = 801")
    database.run("UPDATE orders SET note = 'undeclared' WHERE id = 701")

    assert findings(project) == ["source_changed"]
    assert project.build() == {name: {"built": 2, "reused": 8} for name in ("orders", "sums")}
    assert project.query("SELECT sum(n) FROM sums") == database.run("SELECT sum(amount) FROM orders")


def test_an_old_day_is_read_again_only_on_request(project, database):
    fill(database)
    declare(project, database)
    project.build()
    database.run("UPDATE orders SET amount = 1000 WHERE id = 1")

    assert project.build() == {"orders": {"reused": 10}}
    project.build(force=True, first=DAYS[0], last=DAYS[0])
    assert project.query("SELECT max(amount) FROM orders") == [(1000,)]


@pytest.mark.parametrize(("verb", "rows"), [("accept", 2), ("remove", 20)])
def test_a_purge_is_held_until_a_person_says_which_rows_stand(project, database, verb, rows):
    fill(database)
    declare(project, database)
    project.build()
    database.run("DELETE FROM orders WHERE id >= 902")
    for _ in range(2):
        assert (project.build()["orders"], project.served("orders")[DAYS[-1]]) == ({"held": 1, "reused": 9}, 20)
    assert f"fullcount {verb} orders {DAYS[-1]}" in project.call("status").text

    assert project.call(verb, "orders", DAYS[-1], *REASON).status == 0

    for _ in range(2):
        assert ("held" in project.build()["orders"], project.served("orders")[DAYS[-1]]) == (False, rows)
    assert findings(project) == []


def test_a_new_column_is_read_for_all_history_that_the_source_still_has(project, database):
    fill(database)
    declare(project, database)
    project.build()
    database.run(f"DELETE FROM orders WHERE placed < '{DAYS[2]}'")
    declare(project, database, columns=COLUMNS | {"note": "text"})

    assert project.build() == {"orders": {"built": 10}}
    assert project.query("SELECT count(*), count(note) FROM orders") == [(200, 160)]


def test_a_query_may_have_any_text_and_a_narrower_one_is_not_mixed_with_the_old(project, database):
    fill(database)
    query = "SELECT *, '5% :off' AS sale FROM orders -- all\n;"
    settings = {"table": None, "columns": COLUMNS | {"sale": "text"}}
    declare(project, database, query=query, **settings)
    project.build()
    assert project.query("SELECT sale, count(*) FROM orders GROUP BY 1") == [("5% :off", 200)]

    declare(project, database, query=query.replace("-- all", "WHERE id >= 100"), **settings)

    assert project.build()["orders"]["held"] == 1 and project.states("orders")[DAYS[0]] == "held"


def test_names_are_quoted_and_a_table_without_periods_is_compared_whole(project, database):
    quoted = "`{}`" if database.family == "mariadb" else '"{}"'
    table, column = map(quoted.format, ("Shop list; --", "50% Off"))
    database.run(f"CREATE TABLE {table} ({column} INTEGER)")
    database.run(f"INSERT INTO {table} VALUES (1), (2)")
    columns = {"off": {"type": "integer", "aliases": ["50% Off"]}}
    project.declare(feeds={"shops": {"database": database.url, "table": "Shop list; --", "columns": columns}})
    assert [project.build(), project.build()] == [{"shops": {"built": 1}}, {"shops": {"reused": 1}}]

    database.run(f"UPDATE {table} SET {column} = 5 WHERE {column} = 1")

    assert (project.build(), project.query("SELECT sum(off) FROM shops")) == ({"shops": {"built": 1}}, [(7,)])


def test_rows_without_a_date_are_told_of(project, database):
    fill(database)
    database.run("INSERT INTO orders VALUES (1, NULL, 1, NULL)")
    declare(project, database)

    project.build()

    assert "the source's 1 row without a date in placed" in project.standing("orders", DAYS[-1])["warnings"][0]


@pytest.mark.parametrize(("zone", "first"), [(None, 24), ("UTC", 15)])
def test_times_are_cut_at_the_projects_midnight(project, database, zone, first):
    database.run(f"CREATE TABLE orders (placed {'TIMESTAMP' if database.family == 'postgresql' else 'DATETIME'})")
    hours = (datetime.fromisoformat(DAYS[0]) + timedelta(hours=n) for n in range(72))
    database.run(
        "INSERT INTO orders VALUES (:at)", [{"at": hour.isoformat("T" if hour.hour % 2 else " ")} for hour in hours]
    )
    settings = {"columns": {"placed": "timestamp"}, "end": DAYS[1], "history": False, "timezone": zone}
    declare(project, database, {"timezone": "Asia/Tokyo"}, **settings)

    project.build()

    assert project.served("orders") == {DAYS[0]: first, DAYS[1]: 24}


def test_dates_that_the_database_cannot_compare_are_refused(project, database):
    database.run("CREATE TABLE orders (id INTEGER, placed VARCHAR(10), amount INTEGER)")
    database.run("INSERT INTO orders VALUES (1, '05/03/2025', 1)")
    declare(project, database)

    assert project.build() == {"orders": {"failed": 10}}
    assert "'05/03/2025', which the database does not take for a date" in project.reasons("orders", DAYS[0])


def test_the_open_period_is_read_on_request_and_is_not_short(project, database):
    keys = [str(datetime.now(UTC).date() - timedelta(n)) for n in range(29, -1, -1)]
    fill(database, keys, each=90)
    database.run("DELETE FROM orders WHERE id > 2902")
    declare(project, database, start=keys[0], end=None)
    assert project.build() == {"orders": {"built": 29}}

    declare(project, database, start=keys[0], end=None, open_period=True)

    assert (project.build()["orders"], project.served("orders")[keys[-1]]) == ({"built": 1, "reused": 29}, 3)


TYPES = {
    "postgresql": [
        ("NUMERIC", "12345678901234567890.000000001", "decimal", "12345678901234567890.000000001"),
        ("MONEY", "'1234.56'", "decimal", "1234.560000000"),
        ("REAL", "0.1", "float", 0.1),
        ("BIGINT", "9007199254740993", "integer", 9007199254740993),
        ("NUMERIC(8, 3)", "1", "integer", 1),
        ("UUID", "'00000000-0000-0000-0000-0000000000ab'", "text", "00000000-0000-0000-0000-0000000000ab"),
        ("JSONB", "'[1, null]'", "text", "[1, null]"),
        ("INTEGER[]", "'{1,2}'", "text", "{1,2}"),
        ("TIMESTAMPTZ", "'1500-01-01 01:00:00.000001+01'", "timestamp", "1500-01-01 00:00:00.000001+00"),
    ],
    "mariadb": [
        ("DECIMAL(30, 9)", "12345678901234567890.000000001", "decimal", "12345678901234567890.000000001"),
        ("BIGINT UNSIGNED", "18446744073709551615", "decimal", "18446744073709551615.000000000"),
        ("BOOLEAN", "true", "boolean", True),
        ("TIMESTAMP(6)", "from_unixtime(1.000001)", "timestamp", "1970-01-01 00:00:01.000001+00"),
        ("DATETIME", "'2025-03-05 09:00:00'", "timestamp", "2025-03-05 00:00:00+00"),
    ],
    "sqlite": [
        ("NUMERIC", "1.5", "decimal", "1.500000000"),
        ("INTEGER", "9007199254740993", "integer", 9007199254740993),
        ("BOOLEAN", "0", "boolean", False),
        ("TEXT", "'2025-03-05T01:00:00+01:00'", "timestamp", "2025-03-05 00:00:00+00"),
    ],
}


def test_values_arrive_exactly(project, database):
    cases = [*TYPES[database.family], ("VARCHAR(9)", "'NA'", "text", "NA"), ("VARCHAR(9)", "'żó 😀'", "text", "żó 😀")]
    database.run(f"CREATE TABLE things ({', '.join(f'c{at} {case[0]} NULL' for at, case in enumerate(cases))})")
    for values in ([case[1] for case in cases], ["NULL"] * len(cases)):
        with database.connected() as connection:
            connection.exec_driver_sql(f"INSERT INTO things VALUES ({', '.join(values)})")
    columns = {f"c{at}": case[2] for at, case in enumerate(cases)}
    project.declare(
        feeds={"things": {"database": database.url, "table": "things", "columns": columns, "timezone": "Asia/Tokyo"}}
    )

    assert project.build() == {"things": {"built": 1}}, project.reasons("things")
    read = ", ".join(name + "::VARCHAR" * (kind in ("timestamp", "decimal")) for name, kind in columns.items())
    assert project.query(f"SELECT {read} FROM things ORDER BY 1") == [
        tuple(case[3] for case in cases),
        (None,) * len(cases),
    ]


@pytest.mark.parametrize("database", [SERVERS[0]], indirect=True)
@pytest.mark.parametrize("kind", ["date", "timestamp"])
def test_infinity_is_not_taken_for_a_time(project, database, kind):
    query = f"SELECT '-infinity'::{kind} AS until UNION ALL SELECT 'infinity'"
    project.declare(feeds={"things": {"database": database.url, "query": query, "columns": {"until": kind}}})

    assert project.build() == {"things": {"held": 1}}
    assert "'-infinity'" in project.reasons("things")


def test_a_missing_file_is_not_an_empty_database(project):
    project.declare(feeds={"shops": {"database": "sqlite:///shop.db", "table": "shops", "columns": {"id": "text"}}})

    assert project.build() == {"shops": {"failed": 1}}
    assert "does not exist" in project.reasons("shops") and not (project.root / "shop.db").exists()


@on_servers
def test_an_outage_fails_only_what_was_asked_for_and_no_password_is_kept(project, database, monkeypatch):
    fill(database)
    monkeypatch.setenv("SHOP_URL", database.url)
    declare(project, type(database)(database.family, "${SHOP_URL}"))
    assert project.call("run").status == 0
    database.server.control("stop")
    try:
        called, found = project.call("run"), findings(project)
    finally:
        database.server.control("start")

    assert (called.status, found, "(3 tries)" in called.text) == (1, ["source_unreachable"], True)
    assert (list(project.states("orders").values()).count("failed"), sum(project.served("orders").values())) == (3, 200)
    monkeypatch.setenv("SHOP_URL", database.url + "?connect_timeout=9")
    assert project.json("run")["orders"] == {"built": 0, "reused": 10, "held": 0, "failed": 0}
    kept = [file for file in project.root.rglob("*") if file.is_file() and PASSWORD.encode() in file.read_bytes()]
    assert (kept, PASSWORD in called.text) == ([], False)


@on_servers
def test_a_read_beside_a_writer_sees_one_moment(project, database):
    fill(database)
    declare(project, database, history=False, retry={"attempts": 1})
    done = threading.Event()

    def write():
        while not done.wait(0.002):  # each pair adds nothing to the sum
            database.run(f"INSERT INTO orders VALUES (1, '{DAYS[-1]}', 9, NULL), (2, '{DAYS[0]}', -9, NULL)")

    before, writer = database.run("SELECT sum(amount) FROM orders"), threading.Thread(target=write)
    writer.start()
    try:
        for _ in range(5):
            assert project.build(force=True) == {"orders": {"built": 10}}
            assert project.query("SELECT sum(amount) FROM orders") == before
    finally:
        done.set()
        writer.join()


@pytest.mark.parametrize("database", [SERVERS[0]], indirect=True)
def test_a_connection_that_is_killed_halfway_publishes_nothing(project, database):
    kill = "CASE WHEN n = 150000 THEN pg_terminate_backend(pg_backend_pid()) END"
    query = f"SELECT n, {kill} AS x FROM generate_series(1, 900000) n"
    feed = {
        "database": database.url,
        "query": query,
        "columns": {"n": "integer", "x": "boolean"},
        "retry": {"backoff": "0s"},
    }
    project.declare(feeds={"things": feed})

    assert project.build() == {"things": {"failed": 1}}
    assert "(3 tries)" in project.reasons("things")
