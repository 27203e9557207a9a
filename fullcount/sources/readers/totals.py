"""A declared total must agree with the rows."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.errors import BadInput, DamagedInput, suggestion
from fullcount.project.columns import NUMBER_TYPES, ColumnType
from fullcount.project.feed import Feed
from fullcount.sources.readers.rows import Cells, Rows, Tally, WholeRow, place
from fullcount.sources.readers.values import Converter
from fullcount.wording import quoted

_PLAIN = re.compile(r"(-?\d{1,18})?")


@dataclass
class _Figures:
    """Of one column, in one table."""

    sum: Decimal = Decimal()
    least: Decimal = Decimal("inf")
    most: Decimal = Decimal("-inf")

    def add(self, values: pa.ChunkedArray) -> None:
        if values.null_count < len(values):
            total = pc.sum(values.cast(pa.decimal128(38, 0)) if pa.types.is_integer(values.type) else values).as_py()
            least, most = (Decimal(str(value)) for value in pc.min_max(values).as_py().values())
            self.least, self.most = min(self.least, least), max(self.most, most)
            self.sum += Decimal(str(total)) if least.is_finite() and most.is_finite() else Decimal("nan")

    def has_as_rate(self, figure: Decimal) -> bool:
        """A rate or a mean lies among the values. So may a sum, if one value is far too large, but not that low."""
        return self.sum.is_finite() and self.least <= figure <= self.most and figure < self.sum - self.most


class Totals:
    """Follows the batches of one file. Each sheet or member of it may have its own total."""

    def __init__(self, feed: Feed, converter: Converter, tally: Tally) -> None:
        self._feed, self._converter, self._tally = feed, converter, tally
        numbers = [name for name, column in feed.columns.items() if column.type in NUMBER_TYPES]
        self._summed = [] if not feed.total_row else numbers if feed.total_row.sums is None else feed.total_row.sums
        for name in self._summed:
            if name not in numbers:
                raise BadInput(f"`total_row` sums `{name}`, which is no column of numbers. {suggestion(name, numbers)}")
        if feed.total_row and (name := feed.total_row.without or "") not in ("", *feed.columns):
            raise BadInput(f"`total_row` names `{name}`, which is no column. {suggestion(name, feed.columns)}")
        self._file, self._rows = "", 0
        self._figures: dict[str, dict[str, _Figures]] = {name: {} for name in self._summed}
        self._stated: list[WholeRow] = []

    def add(self, cells: Cells, rows: Rows) -> None:
        if cells.file != self._file:
            self.end_table()
        self._file, self._rows = cells.file, self._rows + len(cells.lines)
        self._stated += cells.totals
        for name in set(cells.raw.column_names).intersection(self._figures):
            self._figures[name].setdefault(cells.file, _Figures()).add(rows.table[name])

    def end_table(self) -> None:
        if self._stated:
            self._compare(self._stated)
        self._stated, self._rows = [], 0

    def _compare(self, stated: list[WholeRow]) -> None:
        assert self._feed.total_row
        verdicts, rates = {}, set()
        for name, figures in self._read(stated).items():
            # The first or the last may be the total of the sheet or of the whole file; or they may all be subtotals.
            claims = [figures[0], figures[-1], sum(figures, Decimal())] if figures else []
            own, every = self._figures[name][self._file], self._figures[name].values()
            found = [own.sum, sum((one.sum for one in every), Decimal())]
            verdicts[name] = any(self._agree(name, claim, total) for claim in claims for total in found)
            if figures and self._feed.total_row.sums is None and own.has_as_rate(figures[-1]):
                rates.add(name)
        self._tally.sums |= verdicts
        wrong = [name for name, agrees in verdicts.items() if not agrees]
        if name := next((name for name in wrong if name not in rates or len(wrong) == len(verdicts)), ""):
            raise DamagedInput(
                f"{place(self._file, stated[-1].line)}: the total of {name} is {quoted(stated[-1].declared[name])}, "
                f"but the rows add up to {self._figures[name][self._file].sum:,}. Ask for the file again; or, if that "
                "figure is no sum, list the columns that are under `total_row: {sums: ...}`."
            )

    def _read(self, stated: list[WholeRow]) -> dict[str, list[Decimal]]:
        """Return each column's stated figures, and an empty list if there is one that cannot be read."""
        texts = {name: [row.declared[name] for row in stated] for name in self._summed if name in stated[0].declared}
        hard = {name: pa.array(cells, pa.string()) for name, cells in texts.items() if not self._are_plain(cells)}
        rows = self._converter.convert(Cells(pa.table(hard), np.array([row.line for row in stated]), self._file))
        unread, found = {fault.column for fault in rows.faults}, {}
        for name, cells in texts.items():
            values = rows.table[name].to_pylist() if name in hard else [cell or None for cell in cells]
            figures = [Decimal(str(value)) for value in values if value is not None]
            if figures or (name in unread and re.search(r"\d", cells[-1])):
                found[name] = figures
        return found

    def _are_plain(self, cells: list[str]) -> bool:
        return all(_PLAIN.fullmatch(cell) and cell not in self._feed.null_values for cell in cells)

    def _agree(self, name: str, stated: Decimal, found: Decimal) -> bool:
        if self._feed.columns[name].type is ColumnType.INTEGER or not (stated.is_finite() and found.is_finite()):
            return stated == found
        # The total may have been taken before the rows were rounded, and then rounded itself.
        unit = Decimal(1).scaleb(min(int(stated.normalize().as_tuple().exponent), -2))
        return abs(stated - found) <= unit * Decimal(math.sqrt(self._rows)) / 2 + abs(stated) * Decimal("1e-12")
