"""Read the rows of one of a model's stages, with their labels, and check them."""

from dataclasses import replace

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.assignment import Assignment
from fullcount.digests import digest_of
from fullcount.errors import BadInput
from fullcount.project.model import Model
from fullcount.project.stages import labels_of
from fullcount.records import PARTITION_COLUMN, Problem, Result
from fullcount.user_code.frames import to_frame
from fullcount.wording import listed
from orchestration_assets.models.labels import Side, labelled, with_labels_only
from orchestration_assets.tasks.sql_step import read_input, session
from orchestration_assets.tasks.tables import audit_computed

_UNLABELLED = "no label"


def checked_tables(spec: Model, assignment: Assignment, *stages: str) -> tuple[dict[str, pa.Table], Result]:
    """The result counts the rows of the first stage. If it has problems, tables may be missing."""
    tables, result = {}, Result(rows_in=assignment.input(stages[0]).rows)
    with session(assignment) as cursor:
        for stage in stages:
            try:
                table = _read(cursor, spec, assignment, stage)
                tables[stage] = with_labels_only(spec.labels, spec.target, table) if spec.labels else table
                audit, found = audit_computed(assignment, spec, [tables[stage]], not_null=(spec.target,))
                audit.discard()
            except BadInput as error:
                found = Result(problems=(Problem(error.check, str(error)),))
            problems = (Problem(problem.check, f"The {stage} data: {problem.message}") for problem in found.problems)
            result = replace(
                result,
                problems=(*result.problems, *problems),
                failing_rows=(*result.failing_rows, *found.failing_rows),
                details=result.details | _described(spec, assignment, stage),
            )
    kept = tables[stages[0]].num_rows if stages[0] in tables else result.rows_in
    skipped = {_UNLABELLED: result.rows_in - kept} if kept < result.rows_in else {}
    return tables, replace(result, rows_out=kept, skipped=skipped)


def labelled_after(spec: Model, assignment: Assignment, stage: str, partition: str) -> pd.DataFrame:
    """Return, unchecked, the rows after a partition that have a label."""
    with session(assignment) as cursor:
        table = _read(cursor, spec, assignment, stage)
    return frame_of(table.filter((pc.field(PARTITION_COLUMN) > partition) & pc.field(spec.target).is_valid()))


def frame_of(table: pa.Table) -> pd.DataFrame:
    return to_frame(table.drop_columns([PARTITION_COLUMN]))


def snapshot_of(spec: Model, assignment: Assignment, stage: str) -> str:
    rows = assignment.input(stage).digest
    return digest_of([rows, assignment.input(labels_of(stage)).digest]) if spec.labels else rows


def require_columns(table: pa.Table, *names: str) -> None:
    if lacking := [name for name in names if name not in table.column_names]:
        raise BadInput(f"it lacks {listed(lacking)}. It has {listed(table.column_names, 12)}.")


def _read(cursor: duckdb.DuckDBPyConnection, spec: Model, assignment: Assignment, stage: str) -> pa.Table:
    table = read_input(cursor, stage)
    if spec.labels:
        labels = Side(assignment.input(labels_of(stage)), read_input(cursor, labels_of(stage)))
        table = labelled(cursor, spec.labels, spec.target, Side(assignment.input(stage), table), labels)
    require_columns(table, *spec.features, spec.target, *spec.slices)
    return table


def _described(spec: Model, assignment: Assignment, stage: str) -> dict[str, str]:
    pinned = assignment.input(stage)
    return {
        f"{stage}_window": f"{pinned.asset} {pinned.pins[0].partition} to {pinned.pins[-1].partition}",
        f"{stage}_snapshot": snapshot_of(spec, assignment, stage),
    }
