"""Measure one partition's rows as they stream by. They pass through a temporary file, and are not kept."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from asset_checks.history.profiles import Profiler
from fullcount.assignment import Assignment
from fullcount.digests import digest_of
from fullcount.errors import FullcountError
from fullcount.project.history import Compared
from fullcount.records import PARTITION_COLUMN, Artifact, Result
from fullcount.store.sql import connect, parquet_scan
from fullcount.user_code.frames import from_frame
from orchestration_assets.tasks.tables import audit_computed


def measured(declared: Compared, assignment: Assignment, rows: object) -> Result:
    profiler = Profiler(declared, assignment)
    audit, result = audit_computed(assignment, declared, map(_without_durations, _tables(rows)), watch=profiler.add)
    try:
        # A query returns the same rows in any order, and an acceptance must still be for them.
        with connect() as connection:
            table = f"SELECT * EXCLUDE {PARTITION_COLUMN} FROM {parquet_scan([str(audit.path)])}"
            query = f"SELECT sum(hash(one_row)) FROM ({table}) AS one_row"
            digest = digest_of(connection.execute(query).fetchall() if result.rows_out else [])[:32]
        if not result.problems and result.rows_out:
            profile = profiler.profile(audit.path, audit.delivered)
            result = replace(result, profile=replace(profile, rows_digest=digest, parts={"It": result.rows_out}))
    finally:
        audit.discard()
    content = digest_of([assignment.partition, digest])
    return replace(result, content=content, artifact=Artifact(content, 0, tuple(audit.columns)))


def _tables(rows: object) -> Iterator[pa.Table]:
    if isinstance(rows, pd.DataFrame | pa.Table):
        yield from_frame(rows)
    elif hasattr(rows, "__arrow_c_stream__"):
        yield from (pa.Table.from_batches([batch]) for batch in pa.RecordBatchReader.from_stream(rows))
    elif isinstance(rows, list) and rows and isinstance(rows[0], dict):
        yield pa.Table.from_pylist(rows)
    elif isinstance(rows, Iterable) and not isinstance(rows, str | bytes | dict | tuple):
        for part in rows:
            yield from _tables(part)
    else:
        raise FullcountError(
            f"The rows came as {type(rows).__name__}. Return or yield pandas or Polars frames, Arrow tables, "
            "DuckDB relations or lists of dicts."
        )


def _without_durations(table: pa.Table) -> pa.Table:
    """The audit refuses them, since a stored one would lose its unit."""
    lengths = (pa.types.is_duration, pa.types.is_interval)
    return table.drop_columns([field.name for field in table.schema if any(test(field.type) for test in lengths)])
