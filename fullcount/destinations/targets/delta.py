"""A Delta Lake table, in which one commit replaces a partition."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import CommitFailedError, DeltaError

from fullcount.destinations.targets.checksums import Unreadable, difference, with_schema
from fullcount.destinations.targets.formats import refuse_lake_column
from fullcount.destinations.targets.protocol import LAKE_COLUMN, Rows, Target, refuse_other_columns, types_of
from fullcount.digests import digest_of
from fullcount.errors import FullcountError, TransientError
from fullcount.store.sql import literal


class Delta(Target):
    def __init__(self, address: str, title: str, options: Mapping[str, str]) -> None:
        self._address, self.title, self._options = address, title, dict(options)

    def has(self, partition: str) -> bool:
        with self._reaching() as table:
            return bool(
                table and LAKE_COLUMN in table.metadata().partition_columns and self._files(table).get(partition)
            )

    def replace(self, partition: str, rows: Rows) -> None:
        refuse_lake_column(rows)
        key = _key(partition)
        schema = pa.schema((field.name, _stored_type(field.type)) for field in rows.schema)
        marked = schema.append(pa.field(LAKE_COLUMN, pa.string()))
        batches = (
            batch
            for table in rows.batches()
            for batch in table.cast(schema).append_column(LAKE_COLUMN, pa.repeat(key, len(table))).to_batches()
        )
        with self._reaching() as table:
            if table:
                self._refuse_another_table(table, marked)
            write_deltalake(
                self._address,
                pa.RecordBatchReader.from_batches(marked, batches),
                partition_by=[LAKE_COLUMN],
                mode="overwrite",
                predicate=f"{LAKE_COLUMN} = {literal(key)}",
                schema_mode="merge",
                storage_options=self._options,
            )
        if found := self.difference(partition, rows):
            raise TransientError(f"{self.title} has not kept these rows exactly. Read back, {found}.")

    def remove(self, partition: str) -> None:
        if self.has(partition):
            with self._reaching() as table:
                assert table
                table.delete(f"{LAKE_COLUMN} = {literal(_key(partition))}")

    def difference(self, partition: str, rows: Rows) -> str | None:
        with self._reaching() as table:
            if not table:
                return "the table is gone"
            return difference(rows.batches(), self._read(table, partition, rows.schema), rows.schema.names)

    def stamps(self, partitions: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
        """Rows change only with the list of files, unless the table can mark rows as deleted."""
        with self._reaching() as table:
            if not table or "deletionVectors" in (table.protocol().reader_features or ()):
                return {}
            return {key: digest_of(sorted(paths))[:32] for key, paths in self._files(table).items()}

    def _read(self, table: DeltaTable, partition: str, schema: pa.Schema) -> Iterator[pa.Table]:
        try:
            for batch in table.to_pyarrow_dataset().to_batches(filter=pc.field(LAKE_COLUMN) == _key(partition)):
                yield with_schema(pa.Table.from_batches([batch]), schema)
        except FileNotFoundError:
            raise Unreadable("one of its files is gone") from None

    def _files(self, table: DeltaTable) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for action in pa.table(table.get_add_actions(flatten=True)).to_pylist():
            key = action.get(f"partition.{LAKE_COLUMN}")
            files.setdefault("" if key == _key("") else key, []).append(action["path"])
        return files

    def _refuse_another_table(self, table: DeltaTable, ours: pa.Schema) -> None:
        if table.metadata().partition_columns != [LAKE_COLUMN]:
            raise FullcountError(f"{self.title} is a table that fullcount did not write. Export to another folder.")
        flat = (field for field in pa.schema(table.schema().to_arrow()) if not pa.types.is_nested(field.type))
        nested = {field.name: "nested" for field in ours if pa.types.is_nested(field.type)}
        there = dict.fromkeys(pa.schema(table.schema().to_arrow()).names, "nested") | types_of(pa.schema(flat))
        way_out = "Export to another folder; or delete the table, and run the export with --force."
        refuse_other_columns(self.title, there, types_of(ours) | nested, way_out)

    @contextmanager
    def _reaching(self) -> Iterator[DeltaTable | None]:
        try:
            is_there = DeltaTable.is_deltatable(self._address, self._options)
            yield DeltaTable(self._address, storage_options=self._options) if is_there else None
        except (DeltaError, OSError, pa.ArrowException) as error:
            may_pass = isinstance(error, CommitFailedError | OSError)
            raise (TransientError if may_pass else FullcountError)(f"{self.title}: {error}") from None


def _key(partition: str) -> str:
    """Delta takes an empty value for null."""
    return partition or "all"


def _stored_type(kind: pa.DataType) -> pa.DataType:
    """Delta has no unsigned integers, and its times are in microseconds."""
    if pa.types.is_unsigned_integer(kind):
        return pa.decimal128(20, 0) if pa.types.is_uint64(kind) else pa.int64()
    return pa.timestamp("us", kind.tz and "UTC") if pa.types.is_timestamp(kind) else kind
