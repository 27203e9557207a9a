"""Give each row the label that came for it in its own period, or in one of the next."""

from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.errors import BadInput
from fullcount.project.stages import Labels
from fullcount.records import PARTITION_COLUMN, Pinned
from fullcount.store.sql import identifier
from fullcount.wording import counted, listed, quoted


class Side(NamedTuple):
    pinned: Pinned
    table: pa.Table


def labelled(cursor: duckdb.DuckDBPyConnection, spec: Labels, target: str, rows: Side, labels: Side) -> pa.Table:
    """Of several labels for a row, the one in the latest period counts. A row without any gets the default, or null."""
    for side, needed in ((rows, spec.key), (labels, (*spec.key, target))):
        if lacking := [name for name in needed if name not in side.table.column_names]:
            raise BadInput(f"{side.pinned.asset} lacks {listed(lacking)}, which `labels` needs.")
    if target in rows.table.column_names:
        raise BadInput(f"{rows.pinned.asset} has a column {target}, which is to come from {spec.asset}. Drop it.")
    known = labels._replace(table=labels.table.filter(pc.is_valid(labels.table[target])))
    # Both windows are numbered from their ends, which are `within` periods apart.
    cursor.register("_rows", _numbered(rows, spec.key, 0))
    cursor.register("_labels", _numbered(known, spec.key, spec.within).append_column("_label", known.table[target]))
    key = ", ".join(map(identifier, spec.key))
    twice = f"SELECT {key} FROM _labels GROUP BY {key}, _period HAVING count(DISTINCT _label) > 1 ORDER BY ALL LIMIT 1"
    if found := cursor.sql(twice).fetchall():
        raise BadInput(f"One partition of {spec.asset} has two labels for {listed([*map(quoted, found[0])])}.")
    same = " AND ".join(f"r.{identifier(name)} = l.{identifier(name)}" for name in spec.key)
    try:
        places = cursor.sql(
            f"SELECT CASE WHEN l._period >= r._period THEN l._place END FROM _rows r "
            f"ASOF LEFT JOIN _labels l ON {same} AND r._period + {spec.within} >= l._period ORDER BY r._place"
        ).to_arrow_table()
    except (duckdb.BinderException, duckdb.ConversionException):
        raise BadInput(f"{listed(spec.key)} must have one type in {rows.pinned.asset} and in {spec.asset}.") from None
    values = known.table[target].take(places[0])
    try:
        values = values.fill_null(pa.scalar(spec.default).cast(values.type))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise BadInput(f"The default {quoted(spec.default)} is not of the type of {target}, {values.type}.") from None
    return rows.table.append_column(target, values)


def with_labels_only(spec: Labels, target: str, table: pa.Table) -> pa.Table:
    if (missing := table[target].null_count) and not spec.drop_missing:
        raise BadInput(
            f"{spec.asset} has no label for {missing:,} of {counted(table.num_rows, 'row')} after "
            f"{counted(spec.within, 'period')}. Raise `within`, or give `labels` a `default` or `drop_missing: true`."
        )
    return table.filter(pc.is_valid(table[target]))


def _numbered(side: Side, key: tuple[str, ...], last: int) -> pa.Table:
    window = sorted([*(pin.partition for pin in side.pinned.pins), *side.pinned.gaps])
    periods = pc.add(pc.index_in(side.table[PARTITION_COLUMN], pa.array(window)), last + 1 - len(window))
    places = pa.array(np.arange(side.table.num_rows))
    return side.table.select(key).append_column("_period", periods).append_column("_place", places)
