"""Dates and timestamps as people write them."""

import re
from contextlib import suppress
from time import time as now

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullcount.project.columns import Column, ColumnType
from fullcount.project.reading import DateOrder, Reading
from fullcount.sources.readers.arrays import as_mask, bytes_of, matching, only
from fullcount.sources.readers.days import ANY_ORDER, USUAL_LAST_YEAR, days_meant
from fullcount.sources.readers.rows import Mask, Numbers
from fullcount.sources.readers.spellings import Clue, Converted
from fullcount.sources.readers.time_formats import as_iso
from fullcount.sources.readers.zones import DAY, INSTANT, SECOND, localized

HAS_TIME = "has a time of day, so it is not a date"
TOO_FINE = "is finer than a microsecond, and the column does not set `drop_nanoseconds`"
# Converting raises Ambiguous for this cause, as it does for a repeated hour.
WHICH_CENTURY = "has a year of two digits, which may lie decades ahead or in the last century"
_SURELY_NEAR = 20 * 365  # days from today
_PARTS = (
    r"(?i)^(?P<day>.{6,40}?)(?:(?:T|_|:|,? +(?:at +)?)(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,6})(?P<finer>\d*))?)? ?(?:(?P<half>[AP])\.?M\.?)?"
    r" ?(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)?)?$"
)
_COMPACT = r"^(\d{8})[T_ ]?(\d\d)(\d\d)(\d\d)"
_HAS_OFFSET = re.compile(r":\d\d(?:\.\d+)?(?:Z|[+-][\d:]+)$")


def plain_times(texts: pa.Array, column: Column) -> pa.Array | None:
    """Let Arrow convert, if all values are ISO 8601 alike. Timestamps without an offset stay naive."""
    first = texts.drop_null()[:1].to_pylist()
    if column.format or not first or not re.match(r"\d{4}-\d\d-\d\d", first[0]):
        return None
    is_date = column.type is ColumnType.DATE
    with suppress(pa.ArrowInvalid):
        return texts.cast(pa.date32() if is_date else INSTANT if _HAS_OFFSET.search(first[0]) else pa.timestamp("us"))
    return None


class Moments:
    """The day, which has few distinct spellings, is read in Python, and the time of day in Arrow."""

    def __init__(self, texts: pa.Array, column: Column, reading: Reading) -> None:
        self._texts, self._column, self._reading = texts, column, reading
        if not bytes_of(texts).isascii():
            texts = pc.replace_substring_regex(texts, r"\pZ", " ")
        last_year = column.last_year or USUAL_LAST_YEAR
        texts = as_iso(texts, column.format, last_year) if column.format else texts
        texts = pc.replace_substring_regex(texts, _COMPACT, r"\1T\2:\3:\4")
        parts = pc.extract_regex(texts, _PARTS)
        self._parts = {f.name: part.fill_null("") for f, part in zip(parts.type, parts.flatten(), strict=True)}
        days = self._parts["day"].dictionary_encode()
        self._which_day: Numbers = days.indices.to_numpy()
        may_be_year_first = reading.date_order is DateOrder.YEAR_FIRST
        self._days = [days_meant(text, may_be_year_first, last_year) for text in days.dictionary.to_pylist()]

    def clues(self) -> list[Clue]:
        kinds: dict[tuple[frozenset[str], bool], int] = {}
        for at, meant in enumerate(self._days):
            if meant and ANY_ORDER not in meant:
                kinds.setdefault((frozenset(meant), len(set(meant.values())) > 1), at)
        return [Clue(*kind, int((self._which_day == at).argmax())) for kind, at in kinds.items()]

    def read(self, convention: str | None) -> Converted:
        chosen = [meant.get(ANY_ORDER, meant.get(convention or ANY_ORDER)) for meant in self._days]
        days = np.array([day or 0 for day in chosen], np.int64)[self._which_day]
        has_day = np.array([day is not None for day in chosen], bool)[self._which_day]
        could_have = np.array([bool(meant) for meant in self._days], bool)[self._which_day]
        hour, is_half = self._number("hour"), self._has("half")
        is_valid = has_day & (~is_half | ((hour >= 1) & (hour <= 12)))
        hour = np.where(is_half, hour % 12 + 12 * matching(self._parts["half"], "[Pp]"), hour)
        fraction = pc.utf8_rpad(self._parts["fraction"], 6, "0").cast(pa.int64()).to_numpy()
        time = ((hour * 60 + self._number("minute")) * 60 + self._number("second")) * SECOND + fraction
        is_valid &= time <= DAY  # 24:00 is the end of the day
        is_fine = is_valid & matching(self._parts["finer"], r".*[1-9].*") & (not self._column.drop_nanoseconds)
        is_far = self._far_ahead(days)
        is_valid &= ~is_fine & ~is_far
        causes = [
            (WHICH_CENTURY, is_far),
            (f"is not a date with the `date_order` {convention}", could_have & ~has_day),
            (TOO_FINE, is_fine),
            (
                "is a number, not a date. If it counts days or seconds, set `format` to excel, unix or unix_ms",
                ~could_have & matching(self._texts, r"\d{5}(?:[.,].*)?|\d{10}(?:\d{3}|\..*)?"),
            ),
        ]
        if self._column.type is ColumnType.DATE:
            dates = pa.array(days.astype(np.int32), pa.date32())
            return only(dates, is_valid & (time == 0)), [*causes, (HAS_TIME, is_valid & (time != 0))]
        clock, has_offset = days * DAY + time, self._has("utc") | self._has("sign")
        offset = (self._number("hours") * 60 + self._number("minutes")) * 60 * SECOND
        offset = np.where(matching(self._parts["sign"], "-"), -offset, offset)
        local, more = localized(only(pa.array(clock, pa.timestamp("us")), is_valid & ~has_offset), self._reading)
        return pc.coalesce(local, only(pa.array(clock - offset, INSTANT), is_valid & has_offset)), causes + more

    def _far_ahead(self, days: Numbers) -> Mask:
        """Today's date decides only what is held, never a value, and what has passed once passes for good."""
        is_far: Mask = (days > now() * SECOND // DAY + _SURELY_NEAR) & (not self._column.last_year)
        if not is_far.any() or (self._column.format and "%y" not in "".join(self._column.format)):
            return is_far & False
        years = days.astype("datetime64[D]").astype("datetime64[Y]").astype(str)
        for at in np.flatnonzero(is_far):
            is_far[at] = years[at] not in self._texts[at].as_py()
        return is_far

    def _has(self, part: str) -> np.ndarray:
        return as_mask(pc.not_equal(self._parts[part], ""))

    def _number(self, part: str) -> np.ndarray:
        return np.asarray(pc.utf8_lpad(self._parts[part], 1, "0").cast(pa.int64()))
