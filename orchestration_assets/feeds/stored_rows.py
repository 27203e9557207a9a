"""The rows of a file that has left the inbox, as today's declaration has them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.project.columns import ColumnType
from fullcount.project.feed import Feed
from fullcount.records import Part
from fullcount.sources.readers.rows import Cells, Rows
from fullcount.sources.readers.values import Converter
from fullcount.store.local import Store
from fullcount.store.parquet import read_rows
from orchestration_assets.feeds.meaning import PLAIN_NUMBER, stored_names, zone_of


def stored_rows(store: Store, feed: Feed, part: Part, shifts_times: bool) -> Iterator[Rows]:
    """With `shifts_times`, a timestamp keeps the time on its clock and not its instant, if the zone has changed."""
    batches = partial(_cells, store, feed, part, shifts_times)
    converter = Converter(feed.columns, feed, batches)
    for cells in batches():
        # A column that its file lacked is stored as nulls, and must not count as delivered and empty.
        empty = (name for name in cells.raw.column_names if cells.raw[name].null_count == len(cells.lines))
        absent = [name for name in empty if not feed.columns[name].required]
        yield replace(converter.convert(cells), raw=cells.raw.drop_columns(absent))


def _cells(store: Store, feed: Feed, part: Part, shifts_times: bool) -> Iterator[Cells]:
    assert part.table
    names, first, zone = stored_names(feed, part), 1, zone_of(feed, part)
    empty = pa.table({old: pa.array([], pa.string()) for old in names.values()})
    for table in read_rows(store.path(part.table.name), part.first_row, part.rows) if part.rows else [empty]:
        columns = {name: _as_in_a_file(table[old], feed, name) for name, old in names.items()}
        for name, values in columns.items() if shifts_times else ():
            if pa.types.is_timestamp(values.type):
                columns[name] = pc.local_timestamp(values.cast(pa.timestamp("us", zone)))
        lines, file = np.arange(first, first + table.num_rows), f"the stored copy of {PurePath(part.path).name}"
        # The file's separator and its other columns, which hint at the decimal mark, are not stored.
        yield Cells(pa.table(columns), lines, file, presumes_point=False)
        first += table.num_rows


def _as_in_a_file(values: pa.ChunkedArray, feed: Feed, name: str) -> pa.ChunkedArray:
    """A number that has since been declared a spelling of null, such as -999, becomes null."""
    is_number = (
        pa.types.is_integer(values.type) or pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)
    )
    if not (is_number and feed.null_values) or feed.columns[name].type is ColumnType.TEXT:
        return values
    codes = [float(text) for text in feed.null_values if PLAIN_NUMBER.fullmatch(text)]
    return pc.if_else(pc.is_in(values.cast(pa.float64(), safe=False), pa.array(codes, pa.float64())), None, values)
