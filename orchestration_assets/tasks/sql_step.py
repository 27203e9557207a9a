"""Run the user's SQL over pinned inputs, and over nothing else."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import duckdb
import pyarrow as pa

from fullcount.assignment import Assignment
from fullcount.errors import FullcountError, suggestion
from fullcount.project.columns import Column
from fullcount.project.dataset import Computed, Use
from fullcount.project.inputs import Input
from fullcount.records import PARTITION_COLUMN
from fullcount.store.sql import connect, identifier, literal, select_pins
from fullcount.user_code.sql_guard import FILE_ADVICE, parameters_in, refuse_hidden_reads
from fullcount.workers.memory import limit_to_share
from orchestration_assets.tasks.parameters import parameters_of

_BATCH_ROWS = 61_440
_ALTERED_BY_ARROW = ("bit", "bignum", "time with time zone", "union")


@cache
def _confined(zone: str, store: str, spill: str) -> duckdb.DuckDBPyConnection:
    # One thread, because GROUP BY's order and a float SUM vary with more. Partitions run side by side instead.
    connection = connect(zone, threads=1, temp_directory=spill)
    limit_to_share(connection)
    connection.execute(
        f"SET allowed_directories = [{literal(store)}]; SET enable_external_access = false; "
        "SET parquet_metadata_cache = false; SET enable_external_file_cache = false; SET lock_configuration = true"
    )
    return connection


@contextmanager
def session(
    assignment: Assignment, inputs: Sequence[Input] = (), own: Mapping[str, Column] | None = None
) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a connection on which each input that is a table is a view.

    `own` are the asset's columns, which its first partition sees when it reads the one before it.
    """
    chosen = {item.name: list(dict.fromkeys([*item.columns, PARTITION_COLUMN])) for item in inputs if item.columns}
    spill = f"{assignment.scratch}/spill-{os.getpid()}"
    with _confined(assignment.zone.key, f"{assignment.store.folder}/", spill).cursor() as cursor:
        for pinned in assignment.inputs:
            if pinned.is_table:
                columns = ", ".join(map(identifier, chosen.get(pinned.name, []))) or "*"
                rows = select_pins(assignment.store, pinned.pins, None if pinned.pins else own)
                try:
                    cursor.execute(f"CREATE TEMP VIEW {identifier(pinned.name)} AS SELECT {columns} FROM ({rows})")
                except duckdb.BinderException:
                    _refuse_unknown_columns(pinned.asset, chosen.get(pinned.name, []), cursor.sql(rows).columns)
                    raise
        yield cursor


def _refuse_unknown_columns(asset: str, wanted: list[str], present: list[str]) -> None:
    for name in wanted:
        if name.lower() not in map(str.lower, present):
            raise FullcountError(f"Its input {asset} has no column `{name}`. {suggestion(name, present)}")


def read_input(cursor: duckdb.DuckDBPyConnection, name: str) -> pa.Table:
    return cursor.sql(f"FROM {identifier(name)}").to_arrow_table()


def run_query(
    cursor: duckdb.DuckDBPyConnection, assignment: Assignment, spec: Computed, query: str, origin: str
) -> Iterator[pa.Table]:
    """Yield the query's rows in batches: at least one, so that even no rows have columns."""
    known = parameters_of(assignment, spec)
    try:
        refuse_hidden_reads(query, spec.uses, origin)
        if unknown := [name for name in parameters_in(query) if name not in known]:
            raise FullcountError(f"{origin}: ${unknown[0]} is not a parameter. {suggestion(unknown[0], known)}")
        if Use.RANDOM in spec.uses:
            cursor.execute("SELECT setseed(?)", [spec.seed / 2**31]).fetchall()
        values: dict[str, Any] = {name: known[name] for name in parameters_in(query)}
        relation = cursor.sql(query, params=values or None)
        for name, kind in zip(relation.columns, relation.types, strict=True):
            if kind.id in _ALTERED_BY_ARROW:
                raise FullcountError(
                    f"{origin}: column {name} is a {kind}, which cannot be stored. Cast it to VARCHAR."
                )
        reader = relation.to_arrow_reader(_BATCH_ROWS)
        yield reader.schema.empty_table()
        for batch in reader:
            yield pa.Table.from_batches([batch])
    except duckdb.PermissionException:
        raise FullcountError(f"{origin} reads a file. {FILE_ADVICE}") from None
    except (duckdb.Error, OSError) as error:
        if table := re.search(r'Table with name "?([^\s"]+)"? does not exist', str(error)):
            names = ", ".join(pinned.name for pinned in assignment.inputs) or "none"
            message = f"{origin} reads {table[1]}, which is not among its inputs ({names}). Add it to `inputs`."
            raise FullcountError(message) from None
        raise FullcountError(f"{origin}: {error}") from None
