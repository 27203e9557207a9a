from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.projects import DAY, daily_feed

from asset_checks.row_count.rules import rows_not_conserved
from asset_checks.schema import keys
from asset_checks.schema.declared import DeclaredSchema
from fullcount.project.columns import Tabular

COLUMNS = {
    "id": {"type": "text", "pattern": "[a-z]+"},
    "n": {"type": "integer", "min": 0, "max": 9, "nullable": False},
    "kind": {"type": "text", "values": ["x", "y"]},
    "day": "date",
    "price": {"type": "decimal", "min": 0.5, "required": False, "nullable": False},
}
HEADER = "id,n,kind,day\n"
ROW = f"a,1,x,{DAY}\n"
MODEL = """\
import pandera.pandas as pa

class Orders(pa.DataFrameModel):
    id: str
    n: int = pa.Field(ge=0, coerce=True)
"""


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (f"b,-1,x,{DAY}", "line 4, column n: '-1' is below the minimum of 0."),
        (f"b,10,x,{DAY}", "line 4, column n: '10' is above the maximum of 9."),
        (f"b,,x,{DAY}", "line 4, column n: the value is empty"),
        (f"b,1,z,{DAY}", "line 4, column kind: 'z' is not one of x, y."),
        (f"b2,1,x,{DAY}", "line 4, column id: 'b2' does not match [a-z]+."),
        ("b,1,x,2025-03-04", "line 4, column day: '2025-03-04' is outside the partition."),
        (f"a,1,y,{DAY}", f"line 4, key id: 'a' repeats the key of orders_{DAY}.csv line 2"),
        (f",1,y,{DAY}", "line 4, column id: the value is empty"),
        ("b,1", "line 4: 'b,1' has 2 fields"),
    ],
)
def test_a_broken_constraint_holds_the_partition_and_names_line_and_column(project, row, reason):
    project.declare(feeds={"orders": daily_feed(columns=COLUMNS, key=["id"], date_column="day")})
    project.deliver(DAY, f"{HEADER}{ROW}\n{row}\nc,1,x,{DAY}\n")

    assert project.build() == {"orders": {"held": 1}}
    assert reason in project.reasons("orders", DAY)
    assert project.served("orders") == {}


def test_nulls_pass_value_checks_and_an_optional_column_may_be_absent(project):
    project.declare(feeds={"orders": daily_feed(columns=COLUMNS, date_column="day")})
    project.deliver(DAY, f"{HEADER}{ROW},2,,\n")

    assert project.build() == {"orders": {"built": 1}}


def test_the_sample_of_failing_rows_is_short_but_the_count_is_whole(project):
    project.declare(feeds={"orders": daily_feed(columns=COLUMNS)})
    project.deliver(DAY, f"{HEADER[:-1]},price\n" + f"a,1,x,{DAY},0.25\n" * 500)
    project.build()

    result = project.attempts("orders")[0].result

    assert [row.place[-2:].strip() for row in result.failing_rows] == [str(line) for line in range(2, 12)]
    assert "(500 rows in all)" in project.reasons("orders", DAY)


def test_a_key_too_large_for_memory_is_checked_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "_MOST_BYTES_IN_MEMORY", 0)
    table = pa.table({"a": [*range(5000), 17], "b": ["x"] * 5001})
    pq.write_table(table, tmp_path / "table.parquet")
    check, lines = keys.KeyCheck(("a", "b")), keys.LineIndex()
    check.add(table)
    lines.add("big.csv", np.arange(5001) * 2 + 2)

    (problem,), _ = check.finish(tmp_path / "table.parquet", lines)

    assert "big.csv line 10,002, key a, b: '17, x' repeats the key of big.csv line 36" in problem.message


def test_an_empty_file_is_held(project):
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(DAY, "id,n\n")

    assert project.build() == {"orders": {"held": 1}}
    assert "no rows" in project.reasons("orders", DAY)


def test_rows_that_cannot_be_accounted_for_are_a_problem():
    assert rows_not_conserved(records=10, rows=8, set_aside=2) == []
    assert "10 records, but 7 were stored" in rows_not_conserved(records=10, rows=7, set_aside=2)[0].message


def test_the_users_pandera_model_gives_the_columns_and_the_checks(project):
    project.write("schemas.py", MODEL)
    project.declare(feeds={"orders": daily_feed(columns={}, schema="schemas.py:Orders")})
    project.deliver("2025-03-03", "id,n\n007,1\n")
    project.deliver("2025-03-04", "id,n\na,1\n\nb,-2\n")
    project.deliver("2025-03-05", "id,n\na,1.9\n")

    assert project.build() == {"orders": {"built": 1, "held": 2}}
    assert project.query("SELECT id, n FROM orders") == [("007", 1)]
    assert "line 4, column n: '-2' fails the check greater_than_or_equal_to(0)" in project.reasons(
        "orders", "2025-03-04"
    )
    assert "'1.9' is not an integer" in project.reasons("orders", "2025-03-05")


def test_a_models_checks_across_rows_see_the_whole_partition(project):
    whole = """\
    code: str = pa.Field(unique=True)

    @pa.dataframe_check
    def adds_up(cls, rows):
        return rows.n.sum() == 3
"""
    project.write("schemas.py", MODEL + whole)
    project.declare(feeds={"orders": daily_feed(files="inbox/{date}_*.csv", columns={}, schema="schemas.py:Orders")})
    for day, second in (("2025-03-03", "b,2,y"), ("2025-03-04", "b,2,x"), ("2025-03-05", "b,5,y")):
        project.write(f"inbox/{day}_1.csv", "id,n,code\na,1,x\n")
        project.write(f"inbox/{day}_2.csv", f"id,n,code\n{second}\n")

    assert project.build() == {"orders": {"built": 1, "held": 2}}
    assert "line 2, column code: 'x'" in project.reasons("orders", "2025-03-04")
    assert "adds_up" in project.reasons("orders", "2025-03-05")


def test_bad_rows_within_the_allowance_go_to_a_quarantine_that_can_be_queried(project):
    columns = {"id": "text", "n": {"type": "integer", "min": 0}}
    project.declare(feeds={"orders": daily_feed(columns=columns, bad_rows="5%")})
    good = "".join(f"r{n},{n}\n" for n in range(97))
    project.deliver("2025-03-04", f"id,n\nx,two\ny,-1\nz,1,2,3\n{good}")
    project.deliver("2025-03-05", "id,n\n" + "x,two\n" * 6 + good)

    assert project.build() == {"orders": {"built": 1, "held": 1}}
    assert project.served("orders") == {"2025-03-04": 97}
    assert project.query("SELECT line, value FROM _quarantine ORDER BY line") == [(2, "two"), (3, "-1"), (4, None)]
    assert "6 of 103 rows are bad" in project.reasons("orders", "2025-03-05")


@given(st.lists(st.lists(st.none() | st.integers(-3, 12), max_size=4), max_size=8), st.booleans(), st.booleans())
def test_sparing_pandera_values_that_have_passed_changes_no_verdict(batches, has_list, nullable):
    column = {
        "type": "integer",
        "min": "0",
        "max": "9",
        "nullable": nullable,
        "values": list("0249") if has_list else None,
    }
    schema = DeclaredSchema(Tabular.model_validate({"columns": {"n": column}}), None, ZoneInfo("UTC"), ())
    good = [*((0, 2, 4, 9) if has_list else range(10)), *([None] if nullable else [])]

    for batch in batches:
        faults = schema.faults(pa.table({"n": pa.array(batch, pa.int64())}), ["n"])

        assert {row for fault in faults for row in fault.rows} == {at for at, n in enumerate(batch) if n not in good}
