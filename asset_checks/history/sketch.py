"""What is inside a partition, in a form of bounded size. Reading one needs no library."""

import json
import re
import zlib
from base64 import b64decode, b64encode
from bisect import bisect_left
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

FORMAT = 1  # raise it when a sketch is made differently, and stored partitions are sketched again
PER_MILLE = 1000
LOG_STEPS = 100  # in which a natural logarithm is stored
ALPHABET = " 0123456789abcdefghijklmnopqrstuvwxyz~"  # of an axis of text; the last stands for any later letter
LETTERS = 8
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,20}")


class Kind(StrEnum):
    NUMBER = "n"
    COUNTER = "c"  # a running number, whose size says nothing
    CALENDAR = "k"  # a few small whole numbers, like the month, or the days of a week
    TEXT = "t"
    OTHER = "o"


class Look(NamedTuple):
    """A column's values in outline. Shares are per mille of all rows."""

    kind: str
    filled: int
    varied: int  # differs from the commonest value
    nonzero: int
    distinct: int  # in a sample
    typical: int  # the mean logarithm of the sizes that are not zero; of text, that of the mean length
    largest: int  # the logarithm of the largest size, strays apart
    negative: int


class Scale(StrEnum):
    TIME = "t"  # seconds since the partition's start
    DATE = "d"  # the same, in whole days
    CLOCK = "c"  # seconds since midnight
    NUMBER = "n"
    FRACTION = "f"  # in thousandths
    TEXT = "x"  # its first letters as one number


class Axis(NamedTuple):
    """How the rows spread along a time, or along a column by which the file is sorted."""

    scale: str
    knots: list[int]  # some of its values, ascending, with the first and the last
    before: list[int]  # the rows with a smaller value than each knot
    on: list[int]  # the rows with that very value
    gaps: list[int]  # the knots after which rows are likeliest to be missing

    @property
    def rows(self) -> int:
        return self.before[-1] + self.on[-1]

    def rows_between(self, low: float, high: float) -> float:
        """Estimate the rows that lie strictly between two values."""
        return max(self._rows_before(high, with_own=False) - self._rows_before(low, with_own=True), 0)

    def _rows_before(self, value: float, with_own: bool) -> float:
        _, knots, before, on, _ = self
        at = bisect_left(knots, value)
        if at == len(knots):
            return before[-1] + on[-1]
        if knots[at] == value:
            return before[at] + on[at] * with_own
        if not at:
            return 0
        start = before[at - 1] + on[at - 1]
        return start + (before[at] - start) * (value - knots[at - 1]) / (knots[at] - knots[at - 1])


class Series(NamedTuple):
    """A running number."""

    first: int
    last: int
    distinct: int
    gap: list[int]  # the numbers on either side of its widest hole

    @property
    def length(self) -> int:
        return self.last - self.first + 1


class Roster(NamedTuple):
    """Who is there, in a column of senders, places or the like."""

    rows: dict[str, int]  # of its commonest values
    others: str  # a bit for the hash of each other value, in hexadecimal
    is_grouped: bool = False  # the rows of each value lie together

    def has(self, value: str) -> bool:
        """A value that is absent is sometimes taken to be there, but never the other way round."""
        if value in self.rows:
            return True
        if not self.others:
            return False
        width = 4 * len(self.others)
        marks, (a, b, c) = int(self.others, 16), bits_of(number_of(value), width)
        return bool(marks >> (width - 1 - a) & marks >> (width - 1 - b) & marks >> (width - 1 - c) & 1)


@lru_cache(maxsize=1 << 14)  # the same values come day after day
def number_of(value: str) -> int:
    """Return 32 bits that stand for a value. A whole number stands for itself, so that many are hashed at once."""
    is_number = value[-1:].isdigit() and _WHOLE_NUMBER.fullmatch(value)
    return int(value) & 0xFFFFFFFF if is_number else zlib.crc32(value.encode())


def bits_of(number: Any, width: int) -> tuple[Any, Any, Any]:
    """Take a number or an array of them. No product has more than 64 bits."""
    mixed = number * 0x9E3779B1 & 0xFFFFFFFF
    mixed = (mixed ^ mixed >> 15) * 0x85EBCA77
    return (mixed >> 12) % width, (mixed >> 26) % width, (mixed >> 40) % width


@dataclass(frozen=True)
class Sketch:
    """Each part goes by column."""

    looks: dict[str, Look] = field(default_factory=dict)
    axes: dict[str, Axis] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)
    rosters: dict[str, Roster] = field(default_factory=dict)
    last_row: dict[str, str | int | None] = field(default_factory=dict)

    def encoded(self) -> str:
        parts = [FORMAT, self.looks, self.axes, self.series, self.rosters, self.last_row]
        text = json.dumps(parts, separators=(",", ":"), check_circular=False)
        return b64encode(zlib.compress(text.encode(), 1)).decode()

    @classmethod
    def decoded(cls, text: str) -> "Sketch":
        """One in another format is as good as none."""
        parts = json.loads(zlib.decompress(b64decode(text))) if text else []
        if parts[:1] != [FORMAT]:
            return cls()
        _, looks, axes, series, rosters, last_row = parts
        return cls(
            {name: Look._make(fields) for name, fields in looks.items()},
            {name: Axis._make(fields) for name, fields in axes.items()},
            {name: Series._make(fields) for name, fields in series.items()},
            {name: Roster(*fields) for name, fields in rosters.items()},
            last_row,
        )
