"""A column of text that is not text by type, reduced to its distinct spellings."""

import pyarrow as pa
import pyarrow.compute as pc

from fullcount.project.columns import NUMBER_TYPES, TIME_TYPES, Column, ColumnType
from fullcount.project.reading import Reading
from fullcount.sources.readers.arrays import as_mask, only
from fullcount.sources.readers.numbers import Numerals
from fullcount.sources.readers.rows import Mask
from fullcount.sources.readers.spellings import Clue, Converted, Spellings
from fullcount.sources.readers.times import Moments

NULL_SPELLINGS = ("", "na", "n/a", "n.a.", "null", "nan", "nat", "none", "<na>", "\\n")
_TRUE, _FALSE = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0")
_ARROW_TYPES = {
    ColumnType.TEXT: pa.string(),
    ColumnType.INTEGER: pa.int64(),
    ColumnType.FLOAT: pa.float64(),
    ColumnType.BOOLEAN: pa.bool_(),
    ColumnType.DATE: pa.date32(),
    ColumnType.TIMESTAMP: pa.timestamp("us", "UTC"),
}


def arrow_type(column: Column) -> pa.DataType:
    return pa.decimal128(38, column.scale) if column.type is ColumnType.DECIMAL else _ARROW_TYPES[column.type]


class Booleans:
    def __init__(self, texts: pa.Array) -> None:
        self._texts = pc.ascii_lower(texts)

    def clues(self) -> list[Clue]:
        return []

    def read(self, convention: str | None) -> Converted:
        is_true, is_false = (pc.is_in(self._texts, pa.array(words)) for words in (_TRUE, _FALSE))
        return only(is_true, as_mask(pc.or_(is_true, is_false))), []


class Distinct:
    def __init__(self, texts: pa.Array, column: Column, reading: Reading) -> None:
        encoded = texts.dictionary_encode()
        self._which, trimmed = encoded.indices, pc.utf8_trim_whitespace(encoded.dictionary)
        nulls = pa.array([*NULL_SPELLINGS, *(text.strip() for text in reading.null_values)])
        self.texts = only(trimmed, ~as_mask(pc.is_in(pc.ascii_lower(trimmed), pc.ascii_lower(nulls))))
        self.spellings: Spellings = (
            Numerals(self.texts, arrow_type(column), column.unit)
            if column.type in NUMBER_TYPES
            else Moments(self.texts, column, reading)
            if column.type in TIME_TYPES
            else Booleans(self.texts)
        )

    def first_row(self, clue: Clue) -> int:
        return int(pc.index(self._which, clue.at).as_py())

    def read(self, convention: str | None) -> tuple[Converted, Mask]:
        """Return the rows' values, and which rows have one."""
        values, causes = self.spellings.read(convention)
        spread = [(cause, as_mask(pa.array(mask).take(self._which))) for cause, mask in causes if mask.any()]
        return (values.take(self._which), spread), as_mask(self.texts.is_valid().take(self._which))
