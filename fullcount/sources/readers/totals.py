"""Check how each table of a file ends: a declared total must agree with the rows, and the last row must be data."""

import math
import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.errors import BadInput, DamagedInput, suggestion
from fullcount.project.columns import NUMBER_TYPES, ColumnType
from fullcount.project.feed import Feed
from fullcount.sources.readers.last_row import require_data
from fullcount.sources.readers.rows import Cells, Rows, WholeRow, place
from fullcount.sources.readers.values import Converter
from fullcount.wording import quoted


class Totals:
    """Follows the batches of one file. Each sheet or member of it may have its own total."""

    def __init__(self, feed: Feed, converter: Converter) -> None:
        self._feed, self._converter = feed, converter
        numbers = [name for name, column in feed.columns.items() if column.type in NUMBER_TYPES]
        self._summed = [] if not feed.total_row else numbers if feed.total_row.sums is None else feed.total_row.sums
        for name in self._summed:
            if name not in numbers:
                raise BadInput(f"`total_row` sums `{name}`, which is no column of numbers. {suggestion(name, numbers)}")
        self._file, self._rows = "", 0
        self._sums: dict[str, dict[str, Decimal]] = {name: {} for name in self._summed}
        self._stated: list[WholeRow] = []
        self._last: tuple[WholeRow, Rows] | None = None
        self.count = 0

    def add(self, cells: Cells, rows: Rows) -> None:
        if cells.file != self._file:
            self.end_table()
        self._file, self._rows = cells.file, self._rows + len(cells.lines)
        self._stated += cells.totals
        self.count += len(cells.totals)
        if cells.last_row:
            self._last = (cells.last_row, rows)
        for name, sums in self._sums.items():
            values = rows.table[name]
            total = pc.sum(values.cast(pa.decimal128(38, 0)) if pa.types.is_integer(values.type) else values).as_py()
            sums[cells.file] = sums.get(cells.file, Decimal()) + Decimal(str(total or 0))

    def end_table(self) -> None:
        if self._last and not self._feed.keep_last_row:
            row, rows = self._last
            require_data(row, rows, len(rows.lines) == self._rows)
        if self._stated:
            self._compare(self._stated)
        self._stated, self._last, self._rows = [], None, 0

    def _compare(self, stated: list[WholeRow]) -> None:
        names = [name for name in self._summed if name in stated[0].declared]
        raw = pa.table({name: pa.array([row.declared[name] for row in stated], pa.string()) for name in names})
        totals = self._converter.convert(Cells(raw, np.array([row.line for row in stated]), self._file))
        where, unread = place(self._file, stated[-1].line), {fault.column for fault in totals.faults}
        for name in names:
            figures = [Decimal(str(value)) for value in totals.table[name].to_pylist() if value is not None]
            text, sums = stated[-1].declared[name], self._sums[name]
            if not figures and not (name in unread and re.search(r"\d", text)):
                continue
            # The last may be the total of the sheet or of the whole file; or they may all be subtotals.
            claims = [figures[-1], sum(figures, Decimal())] if figures else []
            found = [sums[self._file], sum(sums.values(), Decimal())]
            if not any(self._agree(name, claim, total) for claim in claims for total in found):
                raise DamagedInput(
                    f"{where}: the total of {name} is {quoted(text)}, but the rows add up to {found[0]:,}. "
                    "Ask for the file again; or, if that figure is no sum, list the columns that are under "
                    "`total_row: {sums: ...}`."
                )

    def _agree(self, name: str, stated: Decimal, found: Decimal) -> bool:
        if self._feed.columns[name].type is ColumnType.INTEGER or not (stated.is_finite() and found.is_finite()):
            return stated == found
        # The total may have been taken before the rows were rounded, and then rounded itself.
        unit = Decimal(1).scaleb(min(int(stated.normalize().as_tuple().exponent), -2))
        return abs(stated - found) <= unit * Decimal(math.sqrt(self._rows)) / 2 + abs(stated) * Decimal("1e-12")
