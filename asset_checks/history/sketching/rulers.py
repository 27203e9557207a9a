"""Find the columns that give rows an order, and read their values as whole numbers."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asset_checks.history.sketch import ALPHABET, LETTERS, Scale
from asset_checks.history.sketching.columns import Column, Sort, as_list
from asset_checks.history.sketching.tallies import Numbers, real_numbers, tally_of, whole_numbers
from fullcount.periods import Interval

_MOST_AXES, _MOST_SERIES = 3, 2
_FEWEST_VALUES, _FEWEST_NUMBERS, _MANY_NUMBERS = 4, 10, 100
_NEARLY_ALL = 0.9
_LEAST_DENSITY = 0.5  # of a running number that is not in order
_DAY = 86_400
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_CLOCK = r"^(?P<hour>[0-2]?\d):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.\d+)?)?$"
_LETTER_OF_BYTE = (np.searchsorted(list(ALPHABET.encode()), list(bytes(range(256)).lower()), "right") - 1).clip(0)

Reader = Callable[[pa.Array], Numbers]


class Ruler(NamedTuple):
    column: str
    scale: Scale | None  # None for a running number
    read: Reader  # leaves out nulls


def rulers_of(columns: Sequence[Column], interval: Interval, zone: ZoneInfo, is_whole: bool) -> list[Ruler]:
    """`columns` hold the partition's first rows, or with `is_whole` all of them."""
    found = [ruler for column in columns for ruler in _rulers(column, interval, zone, is_whole)]
    axes = sorted(
        (ruler for ruler in found if ruler.scale), key=lambda ruler: ruler.scale not in (Scale.TIME, Scale.CLOCK)
    )
    return [*axes[:_MOST_AXES], *[ruler for ruler in found if not ruler.scale][:_MOST_SERIES]]


def _rulers(column: Column, interval: Interval, zone: ZoneInfo, is_whole: bool) -> Iterator[Ruler]:
    if column.sort is Sort.TIME and column.distinct >= (_FEWEST_VALUES if is_whole else 1):
        yield from _time_rulers(column, interval, zone)
    elif column.distinct < _FEWEST_VALUES:
        return
    elif column.sort is Sort.INTEGER:
        yield from _integer_rulers(column, interval)
    elif column.sort is Sort.TEXT:
        yield from _text_rulers(column)
    elif column.sort is Sort.REAL and _is_sorted(column.numbers) and max(-column.values[0], column.values[-1]) < 1e12:
        yield Ruler(column.name, Scale.FRACTION, _thousandths)


def _time_rulers(column: Column, interval: Interval, zone: ZoneInfo) -> Iterator[Ruler]:
    kind, local = column.array.type, interval.start.astimezone(zone)
    if pa.types.is_time(kind):
        yield Ruler(column.name, Scale.CLOCK, partial(_since, 0, _TICKS[kind.unit], 1))
        return
    if pa.types.is_date(kind):
        scale, start, ticks, step = Scale.DATE, (local.date() - date(1970, 1, 1)).days, 1, _DAY
    else:
        offset = local.utcoffset()
        start = int(local.timestamp() + (offset.total_seconds() if offset and not kind.tz else 0))
        scale, ticks, step = Scale.TIME, _TICKS[kind.unit], 1
    # Dates of birth say nothing of the partition's own stretch of time.
    newest = (int(column.values[-1]) // ticks - start) * step
    if abs(newest) <= 7 * _DAY + 2 * (interval.end - interval.start).total_seconds() or _is_sorted(column.numbers):
        yield Ruler(column.name, scale, partial(_since, start, ticks, step))


def _integer_rulers(column: Column, interval: Interval) -> Iterator[Ruler]:
    values, start = column.values, int(interval.start.timestamp())
    low, high, reach = int(values[0]), int(values[-1]), 2 * (interval.end - interval.start).total_seconds() + _DAY
    if high - low >= 2**62:
        return
    for ticks in _TICKS.values() if low > start // 2 > reach else ():
        if start - reach < low // ticks <= high // ticks < start + reach:
            yield Ruler(column.name, Scale.TIME, partial(_since, start, ticks, 1))
            return
    is_sorted = _is_sorted(column.numbers)
    if is_sorted and (digits := _clock_digits(values)):
        yield Ruler(column.name, Scale.CLOCK, partial(_clock_of_number, digits))
        return
    # The series of a long and dense running number says all that its axis would.
    is_dense = column.distinct >= max(_LEAST_DENSITY * (high - low), _MANY_NUMBERS, column.filled)
    if is_sorted and not is_dense:
        yield Ruler(column.name, Scale.NUMBER, whole_numbers)
    if _is_running(values, column.filled, is_sorted):
        yield Ruler(column.name, None, whole_numbers)


def _text_rulers(column: Column) -> Iterator[Ruler]:
    some = as_list(column.texts[: 2 * _FEWEST_VALUES])
    if all(":" in text and re.match(_CLOCK, text) for text in some):
        yield Ruler(column.name, Scale.CLOCK, _clock_of_text)
        return
    if column.distinct >= _FEWEST_NUMBERS and all(text[-1:].isdigit() for text in some):
        numbers = _trailing_number(column.texts)
        values = tally_of(numbers).values
        if len(values) >= _NEARLY_ALL * column.distinct and _is_running(values, column.filled, _is_sorted(numbers)):
            yield Ruler(column.name, None, _trailing_number)
            if not _is_sorted(numbers) or len(values) >= _LEAST_DENSITY * (values[-1] - values[0]):
                return
    probes = [text.lower() for text in some]
    if probes in (sorted(probes), sorted(probes, reverse=True)) and _is_sorted(_first_letters(column.array)):
        yield Ruler(column.name, Scale.TEXT, _first_letters)


def _is_sorted(numbers: Numbers) -> bool:
    """Say whether they nearly always rise, or fall. Rows far apart are compared, as neighbours are often swapped."""
    probes = numbers[:: max(len(numbers) // 48, 1)]
    rises, falls = np.count_nonzero(probes[1:] > probes[:-1]), np.count_nonzero(probes[1:] < probes[:-1])
    return bool(rises + falls >= _FEWEST_VALUES - 1 and max(rises, falls) >= _NEARLY_ALL * (rises + falls))


def _is_running(values: Numbers, rows: int, is_sorted: bool) -> bool:
    """Out of order, only a number that is dense and never repeats can be told from a measurement."""
    if len(values) < _FEWEST_NUMBERS:
        return False
    return is_sorted or (len(values) == rows and rows >= _LEAST_DENSITY * (int(values[-1]) - int(values[0])))


def _clock_digits(values: Numbers) -> int:
    """Return 4 if the numbers are times like 1942, 6 if they are like 194205, and otherwise 0."""
    if len(values) < 2 * _FEWEST_NUMBERS or values[0] < 0 or not 100 < values[-1] <= 240_000:
        return 0
    if (values % 100).max() >= 60:
        return 0
    return 4 if values[-1] <= 2400 else 6 if (values // 100 % 100).max() < 60 else 0


def _since(start: int, ticks: int, step: int, array: pa.Array) -> Numbers:
    return (whole_numbers(array) // ticks - start) * step


def _thousandths(array: pa.Array) -> Numbers:
    thousandths: Numbers = real_numbers(array).clip(-1e15, 1e15) * 1000
    return thousandths.astype(np.int64)


def _clock_of_number(digits: int, array: pa.Array) -> Numbers:
    numbers = whole_numbers(array)
    if digits == 4:
        numbers = numbers * 100
    seconds: Numbers = numbers // 10_000 * 3600 + numbers // 100 % 100 * 60 + numbers % 100
    return seconds


def _clock_of_text(array: pa.Array) -> Numbers:
    parts = pc.extract_regex(array, _CLOCK).drop_null().flatten()
    hour, minute, second = (whole_numbers(pc.utf8_lpad(part, 1, "0").cast(pa.int64())) for part in parts)
    return hour * 3600 + minute * 60 + second


def _trailing_number(array: pa.Array) -> Numbers:
    """Return the number with which each text ends, as in INV-0042."""
    letters, starts, stops = _bytes(array)
    numbers, is_reading = np.zeros(len(stops), np.int64), np.ones(len(stops), bool)
    has_number = ~is_reading
    for place in range(18):
        digits = letters[np.maximum(stops - 1 - place, 0)] - np.uint8(ord("0"))
        is_reading &= (digits <= 9) & (stops - place > starts)
        if not is_reading.any():
            break
        has_number |= is_reading
        numbers += (digits * is_reading).astype(np.int64) * 10**place
    return numbers[has_number]


def _first_letters(array: pa.Array) -> Numbers:
    letters, starts, stops = _bytes(array)
    numbers = np.zeros(len(starts), np.int64)
    for place in range(LETTERS):
        at = starts + place
        numbers = numbers * len(ALPHABET) + _LETTER_OF_BYTE[letters[np.minimum(at, len(letters) - 1)]] * (at < stops)
    return numbers


def _bytes(array: pa.Array) -> tuple[Numbers, Numbers, Numbers]:
    """Return the bytes of the texts that are not null, and where each starts and stops."""
    array = array.drop_null() if array.null_count else array
    _, offsets, data = array.buffers()
    if not len(array) or not data:
        return np.zeros(1, np.uint8), np.empty(0, np.int64), np.empty(0, np.int64)
    bounds = np.frombuffer(offsets, np.int32, len(array) + 1, 4 * array.offset).astype(np.int64)
    return np.frombuffer(data, np.uint8), bounds[:-1], bounds[1:]
