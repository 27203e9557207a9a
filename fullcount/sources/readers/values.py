"""Convert a column to its declared type: exactly, or not at all."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.project.columns import NUMBER_TYPES, TIME_TYPES, Column, ColumnType
from fullcount.project.reading import Reading
from fullcount.sources.readers.arrays import as_mask, bytes_of, in_one_piece
from fullcount.sources.readers.conventions import Conventions
from fullcount.sources.readers.distinct import NULL_SPELLINGS, Distinct, arrow_type
from fullcount.sources.readers.numbers import plain_numbers
from fullcount.sources.readers.rows import Ambiguous, Cells, Fault, Mask, Numbers, Rejected, Rows, place
from fullcount.sources.readers.spellings import Converted
from fullcount.sources.readers.times import WHICH_CENTURY, plain_times
from fullcount.sources.readers.typed_input import as_text, from_typed, simplified, without_spellings
from fullcount.sources.readers.zones import REPEATED
from fullcount.wording import quoted

__all__ = ["NULL_SPELLINGS", "Converter", "arrow_type", "plainly", "typed_rows"]

_TEXT = pa.string()


def typed_rows(
    raw: pa.Table,
    lines: Numbers,
    file: str,
    columns: Mapping[str, Column],
    reading: Reading,
    rejected: Sequence[Rejected] = (),
) -> Rows:
    """Convert the declared columns, which may come as text or typed. One that `raw` lacks is all null."""
    return Converter(columns, reading).convert(Cells(raw, lines, file, rejected=rejected))


def plainly(texts: pa.Array, column: Column) -> pa.Array | None:
    """Return Arrow's own conversion of canonical spellings, or None if any value needs a closer look."""
    if column.type in NUMBER_TYPES:
        return plain_numbers(texts, arrow_type(column))
    return plain_times(texts, column) if column.type in TIME_TYPES else None


class Converter:
    """Converts the batches of one file, and keeps each column to one convention throughout."""

    def __init__(
        self, columns: Mapping[str, Column], reading: Reading, look_ahead: Callable[[], Iterator[Cells]] | None = None
    ) -> None:
        self._columns, self._reading = columns, reading
        self._conventions = Conventions(columns, reading, look_ahead)

    def convert(self, cells: Cells) -> Rows:
        for name in cells.read_with_point:
            self._conventions.note_point(name)
        given = {
            name: simplified(in_one_piece(values), self._columns[name].type)
            for name, values in zip(cells.raw.column_names, cells.raw.columns, strict=True)
            if name in self._columns
        }
        is_presumed = cells.presumes_point and not any(
            values.type == _TEXT and self._columns[name].type in NUMBER_TYPES and b"," in bytes_of(values)
            for name, values in given.items()
        )
        done, spelled, faults = {}, {}, list(cells.faults)
        for name, values in given.items():
            found = self._convert(name, values, cells, is_presumed, faults)
            if isinstance(found, Distinct):
                spelled[name] = found
                self._conventions.learn(name, found, cells)
            else:
                done[name] = found
        self._conventions.review(cells.presumes_point)
        for name, distinct in spelled.items():
            converted, is_given = distinct.read(self._conventions.choose(name, cells.presumes_point))
            done[name] = converted[0]
            faults += self._faults(name, converted, is_given, cells)
        arrays = [
            done[name] if name in done else pa.nulls(len(cells.lines), arrow_type(column))
            for name, column in self._columns.items()
        ]
        table = pa.Table.from_arrays(arrays, list(self._columns))
        return Rows(table, cells.raw, cells.lines, cells.file, faults, list(cells.rejected))

    def _convert(
        self, name: str, values: pa.Array, cells: Cells, is_presumed: bool, faults: list[Fault]
    ) -> pa.Array | Distinct:
        """Return the converted values, or their spellings if those must wait for the column's convention."""
        column, reading = self._columns[name], self._reading
        target = arrow_type(column)
        if values.type == _TEXT and column.type is not ColumnType.TEXT:
            plain = None if reading.null_values else self._plain(name, values, is_presumed)
            if plain is None:
                return Distinct(values, column, reading)
            values = plain
        elif reading.null_values and column.type is not ColumnType.TEXT:
            values = without_spellings(values, reading.null_values)
        if values.type == target:
            return pc.utf8_normalize(_trimmed(values), "NFC") if reading.trim and target == _TEXT else values
        converted = from_typed(values, column, target, reading)
        if converted is None:
            texts = as_text(values)
            converted = (texts, []) if target == _TEXT else Distinct(texts, column, reading).read(".")[0]
        faults += self._faults(name, converted, as_mask(values.is_valid()), cells)
        return converted[0]

    def _plain(self, name: str, texts: pa.Array, is_presumed: bool) -> pa.Array | None:
        column = self._columns[name]
        has_point = column.type in NUMBER_TYPES and b"." in bytes_of(texts)
        if has_point and not self._conventions.takes_point(name, is_presumed):
            return None
        plain = plainly(texts, column)
        if plain is not None and has_point:
            self._conventions.note_point(name)
        return plain

    def _faults(self, name: str, converted: Converted, is_given: Mask, cells: Cells) -> Iterator[Fault]:
        (values, causes), kind = converted, self._columns[name].type
        if values.null_count == len(values) - np.count_nonzero(is_given):
            return
        failed = is_given & as_mask(values.is_null())
        for fault in cells.faults:
            if fault.column == name:
                failed[fault.rows] = False
        noun = "text" if kind is ColumnType.TEXT else "an integer" if kind is ColumnType.INTEGER else f"a {kind}"
        if kind is ColumnType.DECIMAL:
            noun += f" with at most {self._columns[name].scale} places"
        for cause, mask in [*causes, (f"is not {noun}", failed)]:
            if len(rows := np.flatnonzero(failed & mask)):
                if cause in (REPEATED, WHICH_CENTURY):
                    raise self._doubt(name, cause, cells, int(rows[0]))
                failed = failed & ~mask
                yield Fault(name, cause, rows)

    def _doubt(self, name: str, cause: str, cells: Cells, row: int) -> Ambiguous:
        finding = (
            f"{place(cells.file, cells.lines[row])}, column {name}: {quoted(cells.raw[name][row].as_py())} {cause}"
        )
        if cause == WHICH_CENTURY:
            advice = "Set the column's `last_year` to the latest that it can mean."
            return Ambiguous(f"{finding}. {advice}", "last_year", name)
        advice = "Set the feed's `repeated_hour` to first or second" if cells.file else "Give the timestamp a zone"
        return Ambiguous(f"{finding} in {self._reading.timezone}, when the clocks go back. {advice}.", "repeated_hour")


def _trimmed(texts: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.equal(trimmed, ""), pa.scalar(None, _TEXT), trimmed)
