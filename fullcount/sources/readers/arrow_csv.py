"""Parse whole records with Arrow, and let it convert the columns where that is sure to be exact."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fullcount.project.columns import NUMBER_TYPES, ColumnType
from fullcount.project.feed import Feed
from fullcount.sources.readers.arrays import empty_as_null, in_one_piece
from fullcount.sources.readers.dialect import Dialect
from fullcount.sources.readers.header import Header
from fullcount.sources.readers.numbers import are_finite
from fullcount.sources.readers.text import offsets_of
from fullcount.sources.readers.values import plainly

_DIRECT_TYPES = {
    ColumnType.INTEGER: pa.int64(),
    ColumnType.FLOAT: pa.float64(),
    ColumnType.BOOLEAN: pa.bool_(),
    ColumnType.DATE: pa.date32(),
    ColumnType.TIMESTAMP: pa.timestamp("us"),
}
_TEXT = pa.string()
_COMMON_NULLS = ["", "NA", "N/A", "NULL", "null", "NaN", "nan", "\\N"]


class ArrowParser:
    def __init__(self, header: Header, dialect: Dialect, feed: Feed, as_text: bool) -> None:
        self._feed, self._dialect = feed, dialect
        self._fields = {name: str(at) for name, at in header.positions.items()}
        # Those who separate with semicolons do so because their decimal mark is a comma.
        self.presumes_point = dialect.separator != ";"
        takes_floats = self.presumes_point or feed.decimal_mark
        self._direct = {
            name: _DIRECT_TYPES[column.type]
            for name in header.positions
            if (column := feed.columns[name]).type in _DIRECT_TYPES
            and not (as_text or column.format)
            and (takes_floats or column.type is not ColumnType.FLOAT)
            # A declared null such as -99 has other spellings, which only the closer look knows.
            and not feed.null_values
        }
        self._refused: pa.Table | None = None

    def parse(self, data: bytes, width: int) -> pa.Table | None:
        """Return the declared columns, or None if a record has another number of fields."""
        if self._refused is not None:
            self._narrow(self._refused)
        direct = self._direct
        if _may_have_hexadecimals(data):
            direct = {name: kind for name, kind in direct.items() if not pa.types.is_integer(kind)}
        if direct:
            try:
                table = self._read(data, width, direct)
                if all(are_finite(table[name]) for name, kind in direct.items() if pa.types.is_floating(kind)):
                    return table
            except pa.ArrowInvalid as error:
                if "CSV parse error" in str(error)[:20]:
                    return None
        try:
            table = self._read(data, width, {})
        except pa.ArrowInvalid:
            return None
        self._refused = table if direct else None
        return table

    def read_with_point(self, table: pa.Table, data: bytes) -> list[str]:
        floats = [
            name for name, kind in self._direct.items() if pa.types.is_floating(kind) and table[name].type == kind
        ]
        return [name for name in floats if table[name].null_count < len(table)] if floats and b"." in data else []

    def _narrow(self, texts: pa.Table) -> None:
        """Stop offering Arrow the columns that it refused, so that later blocks are parsed once."""
        columns, self._refused = self._feed.columns, None
        kinds = {name: plainly(in_one_piece(texts[name]), columns[name]) for name in self._direct}
        # One column's decimal commas put the points of the others in doubt.
        is_doubted = any(found is None and columns[name].type in NUMBER_TYPES for name, found in kinds.items())
        self._direct = {
            name: found.type
            for name, found in kinds.items()
            if found is not None and not (is_doubted and columns[name].type is ColumnType.FLOAT)
        }

    def _read(self, data: bytes, width: int, direct: dict[str, pa.DataType]) -> pa.Table:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=[str(at) for at in range(width)], use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._dialect.separator, quote_char=self._dialect.quote or False, newlines_in_values=True
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,  # done already
                column_types={field: direct.get(name, _TEXT) for name, field in self._fields.items()},
                include_columns=list(self._fields.values()),
                null_values=_COMMON_NULLS,
                decimal_point=self._feed.decimal_mark or ".",
            ),
        )
        columns = [
            column if name in direct else empty_as_null(in_one_piece(column))
            for name, column in zip(self._fields, table.columns, strict=True)
        ]
        return pa.Table.from_arrays(columns, list(self._fields))


def _may_have_hexadecimals(data: bytes) -> bool:
    """Arrow would read 0x10 as 16."""
    codes = np.frombuffer(data, np.uint8)
    for letter in "xX":
        if ord(letter) in data:
            found = offsets_of(data, letter)
            before = codes[found[codes[found - 1] == ord("0")] - 2].tobytes()
            if before and not before.isalnum():
                return True
    return False
