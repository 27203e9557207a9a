"""A partition as one sheet of an .xlsx file. A value that a cell cannot hold exactly is written as text."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from math import isfinite
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook
from xlsxwriter import Workbook

from fullcount.destinations.targets.checksums import Unreadable, difference
from fullcount.destinations.targets.formats import FileFormat
from fullcount.destinations.targets.protocol import Rows, refuse_nested
from fullcount.errors import FullcountError

_MOST_ROWS, _MOST_COLUMNS, _MOST_LETTERS, _DIGITS = 1_048_575, 16_384, 32_767, 15
_FIRST_DAY = date(1900, 3, 1)  # Excel counts the days before it wrongly
_ROWS_AT_ONCE = 10_000
_STYLES = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd"}


class Sheet(FileFormat):
    suffix = ".xlsx"

    def __init__(self, zone: ZoneInfo) -> None:
        self._zone = zone

    def write(self, rows: Rows, path: Path) -> None:
        refuse_nested(rows.schema, "a sheet")
        for size, most, what in ((rows.count, _MOST_ROWS, "rows"), (len(rows.schema), _MOST_COLUMNS, "columns")):
            if size > most:
                raise FullcountError(
                    f"It has {size:,} {what}, and a sheet holds {most:,}, so nothing was written. "
                    "Export it as csv or parquet."
                )
        with Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}) as book:
            sheet, styles = (
                book.add_worksheet(),
                {kind: book.add_format({"num_format": s}) for kind, s in _STYLES.items()},
            )
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(rows.schema) - 1, 19)
            for row, cells in enumerate(self._cells(rows)):
                for column, cell in enumerate(cells):
                    if not isinstance(cell, str):
                        sheet.write(row, column, cell, styles.get(type(cell)))
                    elif len(cell) > _MOST_LETTERS:
                        raise FullcountError(
                            f"Row {row:,} has {len(cell):,} letters in {rows.schema.names[column]}, and a cell holds "
                            f"{_MOST_LETTERS:,}, so nothing was written. Export it as csv or parquet."
                        )
                    elif cell.startswith("<r>") and cell.endswith("</r>"):  # XlsxWriter takes that for its own markup
                        sheet.write_rich_string(row, column, cell[:1], cell[1:2], cell[2:])
                    elif cell:
                        sheet.write_string(row, column, cell)

    def difference(self, rows: Rows, path: Path) -> str | None:
        ours, width = self._cells(rows), len(rows.schema)
        return difference(
            _spelled(islice(ours, 1, None), width), self._read(path, rows.schema.names), rows.schema.names
        )

    def _read(self, path: Path, names: list[str]) -> Iterator[pa.Table]:
        try:
            with CalamineWorkbook.from_path(path) as book:
                found = book.get_sheet_by_index(0, load_merged_cells=False).iter_rows()
                if next(found, [])[: len(names)] != names:
                    raise Unreadable("it has another header")
                yield from _spelled(found, len(names))
        except CalamineError:
            raise Unreadable("its file is damaged") from None

    def _cells(self, rows: Rows) -> Iterator[list[Any]]:
        yield rows.schema.names
        for batch in (part for whole in rows.batches() for part in whole.to_batches(_ROWS_AT_ONCE)):
            yield from map(list, zip(*(map(self._cell, column.to_pylist()) for column in batch.columns), strict=True))

    def _cell(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bool):
            return "" if value is None else value
        if isinstance(value, float):
            return float(f"{value:.{_DIGITS}g}") if isfinite(value) else str(value)
        if isinstance(value, int | Decimal):
            return float(value) if Decimal(f"{float(value):.{_DIGITS}g}") == value else f"{Decimal(value):f}"
        if isinstance(value, datetime):
            local = value.astimezone(self._zone) if value.tzinfo else value
            is_twice = local.utcoffset() != local.replace(fold=1 - local.fold).utcoffset()  # as clocks go back
            is_exact = not (is_twice or local.microsecond % 1000 or local.date() < _FIRST_DAY)
            return local.replace(tzinfo=None) if is_exact else local.isoformat(" ")
        return value if isinstance(value, date) and value >= _FIRST_DAY else str(value)


def _spelled(rows: Iterable[list[Any]], width: int) -> Iterator[pa.Table]:
    """Yield cells as text that keeps their kind. A sheet does not record a row in which all are empty."""
    filled = (row[:width] for row in rows if any(cell != "" for cell in row[:width]))
    while batch := list(islice(filled, _ROWS_AT_ONCE)):
        yield pa.table(
            {str(at): [_spelling(cell) for cell in cells] for at, cells in enumerate(zip(*batch, strict=True))}
        )


def _spelling(cell: Any) -> str:
    if isinstance(cell, date):
        return str(cell if isinstance(cell, datetime) else datetime.combine(cell, time()))
    return repr(float(cell) + 0 if type(cell) in (int, float) else cell)
