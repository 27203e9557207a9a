"""How a partition is written as one file, and read back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from fullcount.destinations.targets.checksums import Unreadable, difference, with_schema
from fullcount.destinations.targets.csv_text import read_csv
from fullcount.destinations.targets.protocol import LAKE_COLUMN, Rows, refuse_nested
from fullcount.errors import FullcountError
from fullcount.project.export import Formulas
from fullcount.wording import quoted

# After + - or @, only a call or a link can do harm, so a phone number or a handle is left alone.
_FORMULA = r"(?s)^\s*(=.|[-+@].*([\pL\pN]\(|[A-Za-z]\s+\(.*[\"=]|\|.*!))"


class FileFormat(ABC):
    suffix: str

    def path_of(self, to: str, partition: str) -> str:
        """The files are named after their folder, unless `to` is a file's name."""
        stem = to.removesuffix(self.suffix) if to.endswith(self.suffix) else f"{to}/{to.rpartition('/')[2]}"
        return f"{stem}{partition and '_'}{partition.replace(':', '-')}{self.suffix}"

    @abstractmethod
    def write(self, rows: Rows, path: Path) -> None: ...

    @abstractmethod
    def difference(self, rows: Rows, path: Path) -> str | None: ...


class Parquet(FileFormat):
    suffix = ".parquet"

    def path_of(self, to: str, partition: str) -> str:
        if not partition:
            return super().path_of(to, partition)
        return f"{to}/{LAKE_COLUMN}={quote(partition)}/data{self.suffix}"

    def write(self, rows: Rows, path: Path) -> None:
        refuse_lake_column(rows)
        with pq.ParquetWriter(path, rows.schema) as writer:
            for batch in rows.batches():
                writer.write_table(batch)

    def difference(self, rows: Rows, path: Path) -> str | None:
        return difference(rows.batches(), self._read(path, rows.schema), rows.schema.names)

    def _read(self, path: Path, schema: pa.Schema) -> Iterator[pa.Table]:
        try:
            with pq.ParquetFile(path) as file:
                for group in range(file.num_row_groups):
                    yield with_schema(file.read_row_group(group, use_threads=False), schema)
        except (pa.ArrowInvalid, OSError):
            raise Unreadable("its file is damaged, or has other types") from None


class Csv(FileFormat):
    suffix = ".csv"

    def __init__(self, formulas: Formulas) -> None:
        self._formulas = formulas

    def write(self, rows: Rows, path: Path) -> None:
        refuse_nested(rows.schema, "CSV")
        with csv.CSVWriter(path, self._harmless(rows.schema.empty_table()).schema) as writer:
            for batch in rows.batches():
                writer.write_table(self._harmless(batch))

    def difference(self, rows: Rows, path: Path) -> str | None:
        theirs = read_csv(path, self._harmless(rows.schema.empty_table()).schema)
        return difference(map(self._harmless, rows.batches()), theirs, rows.schema.names)

    def _harmless(self, batch: pa.Table) -> pa.Table:
        if self._formulas is Formulas.KEEP:
            return batch
        names = self._as_text(pa.array(batch.column_names), "The header").to_pylist()
        columns = zip(batch.columns, batch.column_names, strict=True)
        return pa.table([self._as_text(v, name) if v.type == pa.string() else v for v, name in columns], names)

    def _as_text(self, values: pa.Array, where: str) -> pa.Array:
        if not pc.any(would_run := pc.match_substring_regex(values, _FORMULA)).as_py():
            return values
        if self._formulas is Formulas.ESCAPE:
            return pc.if_else(would_run, pc.binary_join_element_wise("'", values, ""), values)
        raise FullcountError(
            f"{where} has the text {quoted(values.filter(would_run)[0].as_py())}, which a spreadsheet would run as a "
            "formula, so nothing was written. If people open these files, use `format: xlsx`, or `formulas: escape` "
            "to put a ' before such text. If only programs read them, set `formulas: keep`."
        )


def refuse_lake_column(rows: Rows) -> None:
    if LAKE_COLUMN in map(str.lower, rows.schema.names):
        raise FullcountError(f"The export names each partition in the column {LAKE_COLUMN}. Rename yours in a dataset.")
