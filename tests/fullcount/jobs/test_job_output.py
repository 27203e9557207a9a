from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.projects import DAY

from fullcount.errors import BadInput
from fullcount.jobs.staging import Staging

NUMBERS = pa.table({"n": [1, 2]})


def test_a_job_that_succeeds_with_short_output_is_held_and_the_last_good_version_stays(jobs):
    jobs.script({}, {"report": {"rows": 5}})
    jobs.build()
    jobs.project.deliver(DAY, 4)

    assert jobs.build() == {"held": 1}

    assert "reported 5 rows, and its output has 4" in jobs.reasons
    assert jobs.project.served("copy") == {DAY: 3}
    assert jobs.project.call("accept", "copy", DAY, "--reason", "looks fine").status != 0
    jobs.declare(key=["id"])
    assert jobs.build() == {"held": 1}
    assert jobs.started == ["a", "a"]


def test_output_with_no_count_to_meet_is_held_until_the_dataset_states_one(command):
    command.script({"report": {}})
    assert command.build() == {"held": 1}
    assert "Nothing shows that the job's output is complete" in command.reasons

    command.declare(min_rows=1)
    command.build()

    assert (command.project.served("copy"), command.started) == ({DAY: 3}, ["a"])


@pytest.mark.parametrize(
    ("settings", "report", "message"),
    [
        ({"columns": {"n": {"type": "integer", "min": 1}}}, {"rows": 3}, "column n"),
        ({"rows": {"at_most": 0.5}}, {"rows": 3}, "3 rows of orders went in and 3 came out"),
        ({}, {"rows": "many"}, "Report a number"),
        ({}, [3], "not a JSON object"),
    ],
)
def test_output_goes_through_the_same_audit_as_any_other(command, settings, report, message):
    command.declare(**settings)
    command.script({"report": report})

    assert command.build() == {"held": 1}
    assert message in command.reasons


def test_small_values_reach_a_later_step_which_is_rebuilt_when_they_change(command):
    wanted = {"asset": "copy", "metadata": ["job_id", "job_status", "job_late"]}
    sql = "SELECT $copy_job_id AS job, $copy_job_status AS status, $copy_job_late AS late"
    command.declare(others={"log": {"sql": sql, "inputs": [wanted]}, "plain": {"sql": "FROM copy", "inputs": "copy"}})
    command.script(*[{"report": {"rows": 3, "late": late, "essay": "x" * 2000}} for late in (7, 8)])
    command.project.build()
    command.project.build("copy", force=True)

    counts = command.project.build()

    details = command.project.attempts("copy")[-1].result.details
    assert command.project.query("SELECT job, status, late FROM log") == [(details["job_id"], "succeeded", 8)]
    assert (counts["log"], counts["plain"]) == ({"built": 1}, {"reused": 1})
    assert "job_essay" not in details


@pytest.fixture
def output(tmp_path):
    (tmp_path / "job/output").mkdir(parents=True)
    return tmp_path / "job/output"


def read(output):
    return pa.concat_tables(Staging(str(output.parents[1])).output("job"))


def test_all_parts_are_read_and_sparks_timestamps_stay_instants(output):
    moments = [datetime(2025, 7, 1, 12, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)]
    for number, moment in enumerate(moments):
        pq.write_table(pa.table({"at": [moment]}), output / f"part-{number}", flavor="spark", store_schema=False)
    (output / ".part-0.crc").write_text("x")

    assert read(output)["at"].to_pylist() == moments


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda first: first.unlink(), "left no file"),
        (lambda first: first.write_bytes(first.read_bytes()[:-9]), "a.parquet is cut short"),
        (lambda first: first.write_bytes(b"PAR1" + b"\xff" * 40 + first.read_bytes()[44:]), "a.parquet is cut short"),
        (lambda first: first.with_name("b.csv").write_text("n\n3\n"), "b.csv is cut short, damaged, or not"),
        (lambda first: first.with_name("day=1").mkdir(), "has folders in it"),
        (lambda first: pq.write_table(pa.table({"n": [1.5]}), first.with_name("b.parquet")), "other columns or types"),
    ],
)
def test_output_from_which_rows_could_be_missed_is_refused(output, spoil, message):
    pq.write_table(NUMBERS, output / "a.parquet")
    spoil(output / "a.parquet")

    with pytest.raises(BadInput, match=message):
        read(output)
