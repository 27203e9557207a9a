import csv
import shutil
from datetime import datetime

import openpyxl
import pyarrow.dataset
import pytest
from deltalake import DeltaTable
from support.exports import AWKWARD, found
from support.projects import daily_feed, days
from support.sftp import PASSWORD, start_sftp

KEYS = days(3)
every_format = pytest.mark.parametrize("format", ["parquet", "delta", "csv", "xlsx"])


def rows_in(folder, format):
    if format == "delta":
        return DeltaTable(folder).to_pyarrow_dataset().count_rows()
    if format == "xlsx":
        return sum(openpyxl.load_workbook(path).active.max_row - 1 for path in folder.glob("*.xlsx"))
    return pyarrow.dataset.dataset(folder, format=format, partitioning="hive").count_rows()


def export_query(project, sql, **settings):
    project.declare(
        timezone="Europe/London", datasets={"odd": {"sql": sql}}, exports={"out": {"input": "odd", **settings}}
    )
    return project.build()["out"]


@every_format
def test_a_folder_follows_corrections_and_retractions_and_its_loss_is_found(project, exported, format):
    exported(to="lake/orders", format=format)
    project.build()
    project.deliver(KEYS[2], 6)
    project.call("retract", "orders", KEYS[1], "--reason", "test data")
    project.build()
    assert (rows_in(project.root / "lake/orders", format), found(project)) == (11, {})

    shutil.rmtree(project.root / "lake")

    assert "is gone" in found(project)["export_drift"]
    assert project.build("out", force=True) == {"out": {"built": 2}}
    assert rows_in(project.root / "lake/orders", format) == 11


@every_format
def test_awkward_values_come_back_from_a_file(project, format):
    assert export_query(project, AWKWARD, to="out/odd", format=format) == {"built": 1}, project.reasons("out")
    assert found(project) == {}


@every_format
def test_a_new_column_is_written_and_another_type_is_refused(project, exported, format):
    exported(to="out", format=format, columns=["id"])
    project.build()
    exported(to="out", format=format)
    assert project.build()["out"] == {"built": 3}

    exported(daily_feed(columns={"id": "text", "n": "text"}), to="out", format=format)

    assert project.build()["out"] == {"failed": 3}
    assert "n is int64 there, and string here" in project.reasons("out", KEYS[0])


def test_an_edited_file_is_drift_and_a_file_of_others_is_left_alone(project, exported):
    theirs = project.write(f"out/out_{KEYS[0]}.csv", "id,n\ntheirs,1\n")
    exported(to="out", format="csv")
    assert project.build()["out"] == {"built": 2, "failed": 1}
    ours = project.root / f"out/out_{KEYS[1]}.csv"
    ours.write_text(ours.read_text().replace(",4\n", ",40\n"))
    project.call("retract", "orders", KEYS[0], "--reason", "test data")
    project.build()

    assert "other values in n" in found(project)["export_drift"]
    assert theirs.read_text() == "id,n\ntheirs,1\n"


def test_rows_deleted_from_a_delta_table_are_drift_and_a_compaction_is_not(project, exported):
    exported(to="lake", format="delta")
    project.build()
    assert found(project) == {}
    DeltaTable(project.root / "lake").optimize.z_order(["n"])
    assert found(project) == {}

    DeltaTable(project.root / "lake").delete("n = 1")

    assert "4 rows in place of 5" in found(project)["export_drift"]


def test_another_cadence_takes_the_old_partitions_away(project, exported):
    def declare(**settings):
        total = {"sql": "SELECT sum(n) AS n FROM orders", "inputs": ["orders"], **settings}
        out = {"input": "total", "to": "out", "format": "csv"}
        project.declare(feeds={"orders": daily_feed(end=KEYS[-1])}, datasets={"total": total}, exports={"out": out})
        project.build()
        return sorted(path.name for path in (project.root / "out").iterdir())

    assert len(declare()) == 3
    assert declare(every="month", partial=True) == ["out_2025-03-01.csv"]


def test_a_sheet_keeps_text_as_text_and_what_a_cell_cannot_hold(project):
    sql = """SELECT '=1+1' AS "=h", '007' AS code, 12345678901234567 AS id, 1.5 AS n, DATE '2025-03-01' AS day,
        TIMESTAMPTZ '2025-06-01 12:00:00+00' AS summer"""
    export_query(project, sql, to="out/odd.xlsx", format="xlsx")

    header, row = openpyxl.load_workbook(project.root / "out/odd.xlsx").active.rows

    assert (header[0].data_type, row[0].data_type) == ("s", "s")
    times = [datetime(2025, 3, 1), datetime(2025, 6, 1, 13)]
    assert [cell.value for cell in row] == ["=1+1", "007", "12345678901234567", 1.5, *times]


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("FROM range(1048576)", "1,048,576 rows, and a sheet holds 1,048,575"),
        ("SELECT repeat('x', 32768) AS long", "32,768 letters in long"),
        ("SELECT [1, 2] AS many", "cannot be exported to a sheet"),
    ],
)
def test_what_outgrows_a_sheet_is_refused(project, sql, words):
    assert export_query(project, sql, to="odd.xlsx", format="xlsx") == {"failed": 1}
    assert (words in project.reasons("out"), list(project.root.glob("*.xlsx"))) == (True, [])


def test_a_formula_goes_into_csv_only_as_the_project_says(project):
    sql = "SELECT unnest(['+1 (555) 010', '-5', '@ann', '=A1', '+SUM(A1)', '-2+3+cmd|x!A0']) AS note"
    assert export_query(project, sql, to="odd.csv", format="csv") == {"failed": 1}
    assert "'=A1'" in project.reasons("out")

    export_query(project, sql, to="odd.csv", format="csv", formulas="escape")

    notes = [note for (note,) in csv.reader((project.root / "odd.csv").read_text().splitlines())]
    assert notes == ["note", "+1 (555) 010", "-5", "@ann", "'=A1", "'+SUM(A1)", "'-2+3+cmd|x!A0"]


@pytest.mark.cluster
@pytest.mark.parametrize(("place", "format"), [("sftp", "csv"), ("s3", "parquet"), ("s3", "delta")])
def test_a_remote_folder_is_written_cleared_and_looked_at(project, exported, cluster, monkeypatch, place, format):
    monkeypatch.setenv("SFTP_PASSWORD", PASSWORD)
    bucket = cluster.settings()["store"].split("/")[2]
    options = {"storage_options": {"allow_http": "true"}} if format == "delta" else {}

    def lose_the_files():
        shutil.rmtree(project.root / "far", ignore_errors=True)
        for entry in cluster.s3.list_objects_v2(Bucket=bucket).get("Contents", ()):
            cluster.s3.delete_object(Bucket=bucket, Key=entry["Key"])

    with start_sftp() as server:
        exported(
            to=f"{server.address}{project.root}/far" if place == "sftp" else f"s3://{bucket}/far",
            format=format,
            **options,
        )
        assert project.json("run")["out"]["built"] == 3, project.reasons("out", KEYS[0])
        project.call("retract", "orders", KEYS[1], "--reason", "test data")
        assert (project.call("run").status, found(project)) == (0, {})
        lose_the_files()
        assert "2025-03-03 and 2025-03-05 differ" in found(project)["export_drift"]
