"""The rows that an export writes, and how a target's are said to differ from them."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from fullcount.destinations.targets.protocol import Rows
from fullcount.errors import FullcountError, suggestion
from fullcount.monitoring.advice import rebuild_command
from fullcount.project.export import Export, OnDrift
from fullcount.records import DRIFTED, PARTITION_COLUMN, Pin
from fullcount.store.local import Store
from fullcount.store.parquet import read_batches


def rows_of(store: Store, pin: Pin, wanted: Sequence[str]) -> Rows:
    path = store.path(pin.artifact)
    stored = {field.name.lower(): field for field in pq.read_schema(path) if field.name != PARTITION_COLUMN}
    chosen = list(dict.fromkeys(name.lower() for name in wanted if name != PARTITION_COLUMN)) or list(stored)
    for name in (name for name in chosen if name not in stored):
        raise FullcountError(f"Its input {pin.asset} has no column `{name}`. {suggestion(name, stored)}")
    schema = pa.schema(stored[name].remove_metadata() for name in chosen)
    return Rows(schema, pin.rows, lambda: (batch.select(schema.names) for batch in read_batches(path)))


def drift_note(name: str, export: Export, partition: str, title: str, difference: str) -> str:
    way_out = f"To write it again: `{rebuild_command(name, partition)}`."
    return f"{DRIFTED} {title} since it was written: {difference}. " + (
        "The next run writes it again." if export.on_drift is OnDrift.REPAIR else way_out
    )
