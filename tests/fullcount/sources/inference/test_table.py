import yaml
from support.databases import PASSWORD
from support.projects import days


def init(project, database, table):
    called = project.call("init", project.root, "--from", database.url, "--name", "orders", "--table", table)
    return called, (project.root / "fullcount.yaml").read_text() if called.status == 0 else ""


def test_init_writes_a_feed_that_loads_the_table_and_keeps_its_password_out(project, database, monkeypatch):
    database.run(
        "CREATE TABLE sales (id INTEGER PRIMARY KEY, updated_at TIMESTAMP, shipped DATE, placed DATE, "
        "amount DECIMAL(10, 2), is_paid BOOLEAN, note TEXT)"
    )
    keys = [*days(3), days(5)[-1]]
    rows = [{"id": n, "day": day, "shipped": day if n else None} for n, day in enumerate(keys)]
    database.run("INSERT INTO sales VALUES (:id, '2025-06-01 10:00:00', :shipped, :day, 1.25, true, 'x')", rows)

    called, text = init(project, database, "sales")
    monkeypatch.setenv("ORDERS_DATABASE", database.url)
    project.call("run", "--to", keys[-1])

    feed = yaml.safe_load(text)["feeds"]["orders"]
    assert (feed["date_column"], feed["key"], feed["min_rows"]) == ("placed", ["id"], 0)
    assert PASSWORD not in text + called.text
    assert project.served("orders") == dict.fromkeys(keys, 1)
    assert project.query("SELECT sum(amount)::DOUBLE, bool_and(is_paid) FROM orders") == [(5.0, True)]


def test_a_table_without_dates_is_read_whole_and_a_wrong_name_gets_a_suggestion(project, database, monkeypatch):
    database.run("CREATE TABLE shops (name TEXT)")
    database.run("INSERT INTO shops VALUES ('north')")
    assert "Did you mean `shops`?" in init(project, database, "shop")[0].err

    init(project, database, "shops")
    monkeypatch.setenv("ORDERS_DATABASE", database.url)

    assert project.json("run")["orders"]["built"] == 1
