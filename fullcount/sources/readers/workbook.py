"""The sheets of an .xls or .xlsx file, as rows of Python values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from fnmatch import fnmatchcase
from typing import IO, Any

from python_calamine import CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from fullcount.errors import BadInput, DamagedInput, FullcountError, suggestion
from fullcount.project.columns import folded
from fullcount.sources.readers.layout import Merge
from fullcount.sources.readers.limits import LAST_HEADER_LINE
from fullcount.sources.readers.typed_input import LAST_SURE_INTEGER
from fullcount.sources.readers.xlsx_scan import Package
from fullcount.wording import quoted

_DAY_ZERO = {1900: date(1899, 12, 31), 1904: date(1904, 1, 1)}  # of the two date systems


class Uncomputed:
    """A formula that was saved without its value."""

    value = "=…"


def cell_text(value: Any) -> str:
    """Spell a cell. A number gets the 15 digits that a spreadsheet shows, without the noise of its arithmetic."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) <= LAST_SURE_INTEGER else f"{value:.15g}"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        days, rest = divmod(abs(value), timedelta(days=1))
        clock = (datetime.min + rest).time()  # noqa: DTZ901 - only its time of day is used
        return f"{'-' * (value.days < 0)}{days * 24 + clock.hour:02}{clock.isoformat()[2:]}"
    if isinstance(value, CellError | Uncomputed):
        return value.value
    return "" if value is None else str(value).lower()


def with_long_hours(values: list[Any]) -> list[Any]:
    """A sheet keeps 25:30 as a time on the first day of its calendar. Among hours, such a date is hours too."""
    dates = [value for value in values if isinstance(value, date)]
    early = {value: _since_day_zero(value) for value in dates if value.year in _DAY_ZERO}
    if not early or 2 * sum(value in early for value in dates) < len(dates):
        return values
    has_hours = any(isinstance(value, time | timedelta) and value != time() for value in values)
    if has_hours or (max(early.values()).days < 31 and any(length.seconds for length in early.values())):
        return [early.get(value, value) if isinstance(value, date) else value for value in values]
    return values


def _since_day_zero(value: date) -> timedelta:
    has_false_leap_day = value.year == 1900 and value.month > 2
    days = timedelta(value.toordinal() - _DAY_ZERO[value.year].toordinal() + has_false_leap_day)
    return days + (value - datetime.combine(value, time()) if isinstance(value, datetime) else timedelta())


@dataclass(frozen=True)
class Sheet:
    name: str
    is_hidden: bool
    height: int  # the number of its last row that has a value
    rows: Iterator[list[Any]]  # from row 1 and column A; an empty cell is None
    merges: list[Merge]  # those among which a header may be


def sheets(stream: IO[bytes], name: str, wanted: tuple[str, ...]) -> Iterator[Sheet]:
    stream.seek(0)
    package = Package(stream, name) if stream.read(2) == b"PK" else None
    stream.seek(0)
    with _reading(name):
        book = CalamineWorkbook.from_filelike(stream)
    listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    present = {folded(sheet.name): sheet.name for sheet in listed}
    chosen = [entry for entry in listed if not wanted or is_among(entry.name, wanted)]
    for title in wanted:
        if not chosen or (not is_pattern(title) and folded(title) not in present):
            raise BadInput(f"{name} has no sheet {quoted(title)}. {suggestion(title, present.values())}")
    for entry in chosen:
        uncomputed = package.uncomputed(entry.name) if package else []
        with _reading(name):
            sheet = book.get_sheet_by_name(entry.name, load_merged_cells=True)
            merges = [Merge(*start, *end) for start, end in sheet.merged_cell_ranges or ()]
        height = max([sheet.end[0] + 1 if sheet.end else 0, *(row + 1 for row, _ in uncomputed)])
        is_hidden = entry.visible != SheetVisibleEnum.Visible
        highest = [merge for merge in merges if merge.top < LAST_HEADER_LINE]
        yield Sheet(entry.name, is_hidden, height, _rows(sheet, height, merges, uncomputed, name), highest)


def is_pattern(title: str) -> bool:
    """No sheet's name can have these signs."""
    return "*" in title or "?" in title


def is_among(sheet: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(folded(sheet), folded(pattern)) for pattern in patterns)


def _rows(
    sheet: Any, height: int, merged: list[Merge], uncomputed: list[tuple[int, int]], name: str
) -> Iterator[list[Any]]:
    """A cell that is merged downwards gives its value to each of its rows."""
    marks, merges = defaultdict(list), defaultdict(list)
    for row, column in uncomputed:
        marks[row].append(column)
    width = max([sheet.end[1] + 1 if sheet.end else 0, *(column + 1 for _, column in uncomputed)])
    with _reading(name):
        for top, left, bottom, _ in merged:
            if bottom > top and left < width:
                merges[top].append((left, bottom))
        source = sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.end else iter(())
        margin = [None] * (sheet.end[1] + 1 - sheet.width if sheet.end else 0)
        carried: dict[int, tuple[int, Any]] = {}
        for number in range(height):
            cells: list[Any] = next(source, [])
            if len(cells) < width:
                cells = (margin + cells + [None] * width)[:width]
            if marks or merges:
                for column in marks.get(number, ()):
                    cells[column] = Uncomputed()
                carried = {column: merge for column, merge in carried.items() if merge[0] >= number}
                if any(cell is not None for cell in cells):
                    for column, (_, value) in carried.items():
                        cells[column] = value if cells[column] is None else cells[column]
                carried |= {column: (bottom, cells[column]) for column, bottom in merges.get(number, ())}
            yield cells


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise BadInput(f"{name} is protected by a password. Ask for it without one.") from None
    except (FullcountError, KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise DamagedInput(f"{name} is cut short or corrupt ({quoted(error)}). Ask for the file again.") from None
