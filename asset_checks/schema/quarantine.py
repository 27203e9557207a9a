"""Bad rows that a feed's allowance lets it publish without, kept with their line and cause."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from fullcount.sources.readers.rows import Fault, Rows
from fullcount.store.parquet import TableWriter

_SCHEMA = pa.schema(
    [("asset", pa.string()), ("file", pa.string()), ("line", pa.int64())]
    + [(name, pa.string()) for name in ("column_name", "value", "cause", "record")]
)
_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class Quarantine:
    def __init__(self, path: Path, asset: str, partition: str) -> None:
        self.writer = TableWriter(path, partition)
        self.rows = 0
        self._asset = asset

    def carry_over(self, entries: pa.Table) -> None:
        """Keep what was set aside when the file itself was read."""
        assets = pa.array([self._asset] * entries.num_rows, pa.string())
        self.writer.write(entries.set_column(0, "asset", assets).cast(_SCHEMA))
        self.rows += entries.num_rows

    def take(self, rows: Rows, faults: list[Fault]) -> np.ndarray:
        """Keep each bad row once, under its first fault. Return the mask of the good rows."""
        good = np.ones(rows.table.num_rows, bool)
        entries = [(record.line, None, None, record.cause, record.text) for record in rows.rejected]
        for fault in faults:
            fresh = fault.rows[good[fault.rows]]
            good[fresh] = False
            for line, record in zip(rows.lines[fresh].tolist(), rows.raw.take(fresh).to_pylist(), strict=True):
                value = record.get(fault.column)
                shown = None if value is None else str(value)
                entries.append((line, fault.column, shown, fault.cause, _as_json(record)))  # type: ignore[arg-type]
        entries.sort(key=lambda entry: entry[0])
        if entries:
            columns = [[self._asset] * len(entries), [rows.file] * len(entries), *zip(*entries, strict=True)]
            self.writer.write(pa.table(columns, schema=_SCHEMA))
        self.rows += len(entries)
        return good
