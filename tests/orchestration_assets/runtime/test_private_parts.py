"""What an upgrade of Dagster could break without a word."""

import re
import sqlite3
from contextlib import closing

import dagster as dg
from support.in_dagster import Team, between
from support.projects import REPOSITORY, daily_feed, days

from fullcount.project.loader import load_project
from fullcount.user_code.loader import OUR_PACKAGES
from orchestration_assets.runtime import dagster_private, storage
from orchestration_assets.runtime.home import open_instance
from orchestration_assets.runtime.servers import amended_scripts

FIRST, HELD, LAST = days(3)
# Ids, times and serialized events differ between any two runs, so rows are compared by the events that they point at.
ROWS = {
    "events": "SELECT dagster_event_type, step_key, asset_key, partition FROM event_logs "
    "WHERE dagster_event_type LIKE 'ASSET_%'",
    "tags": "SELECT t.asset_key, e.partition, t.key, t.value "
    "FROM asset_event_tags t JOIN event_logs e ON e.id = event_id",
    "assets": "SELECT asset_key, json_extract(last_materialization, '$.event_log_entry.dagster_event."
    "event_specific_data.materialization.partition'), "
    "last_run_id IS NULL, last_materialization_timestamp IS NULL, tags FROM asset_keys",
    "checks": "SELECT c.asset_key, check_name, c.partition, execution_status, made.partition, told.dagster_event_type, "
    "told.event = evaluation_event, told.timestamp IS NULL, evaluation_event_timestamp IS NULL "
    "FROM asset_check_executions c LEFT JOIN event_logs made ON made.id = materialization_event_storage_id "
    "LEFT JOIN event_logs told ON told.id = evaluation_event_storage_id",
}


def query(folder, file, sql):
    with closing(sqlite3.connect(next(folder.rglob(file)))) as connection:
        return sorted(connection.execute(sql), key=repr)


def layout(folder, file):
    tables = "FROM sqlite_master m, pragma_{} p WHERE m.type = '{}' AND m.tbl_name != 'alembic_version'"
    columns = (
        f"SELECT m.name, p.name, p.type, p.[notnull], p.dflt_value, p.pk {tables.format('table_info(m.name)', 'table')}"
    )
    indexes = f"SELECT m.name, p.seqno, p.name {tables.format('index_info(m.name)', 'index')}"
    return [query(folder, file, sql) for sql in (columns, indexes, "SELECT * FROM alembic_version")]


def test_our_storage_has_the_columns_and_after_the_same_runs_the_rows_of_the_stock_one(project, team, tmp_path_factory):
    totals = {
        "sql": "SELECT count(*) AS n FROM orders",
        "inputs": [{"asset": "orders", "window": "all", "allow_gaps": True}],
    }
    project.declare(feeds={"orders": daily_feed(end=LAST)}, datasets={"totals": totals})
    for day, content in ((FIRST, 2), (HELD, "id,n\na,many\n"), (LAST, 3)):
        project.deliver(day, content)
    project.build()
    stock = tmp_path_factory.mktemp("stock")

    for instance in (
        open_instance(load_project(project.root)),
        dg.DagsterInstance.local_temp(str(stock), {"telemetry": {"enabled": False}}),
    ):
        with instance:
            Team(project, instance).materialize(tags=between(FIRST, LAST))
            Team(project, instance).execute_checks("orders")

    for ours, theirs in (("runs.db", "runs.db"), ("schedules.db", "schedules.db"), ("event_log.db", "index.db")):
        assert layout(project.root, ours) == layout(stock, theirs)
    for table, sql in ROWS.items():
        assert query(project.root, "event_log.db", sql) == query(stock, "index.db", sql) != [], table


def test_only_one_module_imports_private_parts_and_it_lists_the_private_methods_of_the_storage():
    files = (file for package in OUR_PACKAGES for file in (REPOSITORY / package).rglob("*.py"))
    private = re.compile(r"\bdagster\w*\._|dagster_webserver\.|\.event_log_storage|\.run_storage|_cursor_storage")
    assert [file.name for file in files if private.search(file.read_text())] == ["dagster_private.py"]

    used = set(
        re.findall(r"(?:self\.|def )(_[a-z]\w*)", (REPOSITORY / "orchestration_assets/runtime/storage.py").read_text())
    )
    inherited = {name for name in used if hasattr(storage.ConsolidatedSqliteEventLogStorage, name)}
    assert inherited == set(re.findall(r"`(_\w+)`", dagster_private.__doc__))


def test_the_script_of_the_partitions_panel_is_still_found():
    assert len(list(amended_scripts())) == 1
