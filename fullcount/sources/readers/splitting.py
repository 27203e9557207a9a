"""Divide delimited text into records. This count is made apart from Arrow's, so each checks the other."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from fullcount.errors import DamagedInput
from fullcount.sources.readers.dialect import Dialect
from fullcount.sources.readers.limits import LONGEST_RECORD, MEGABYTE
from fullcount.sources.readers.rows import Blocks, Mask, Numbers, place
from fullcount.sources.readers.text import line_ends, offsets_of

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Records:
    data: bytes
    dialect: Dialect
    ends: Numbers  # the offset after each record
    lines: Numbers  # the line on which each starts
    opens: Numbers  # the offsets of the quotes around fields
    closes: Numbers
    breaks: Numbers  # the offset after each line end that is inside quotes
    has_loose_quotes: bool  # some are neither around a field nor doubled

    @cached_property
    def codes(self) -> np.ndarray:
        return np.frombuffer(self.data, np.uint8)

    @cached_property
    def starts(self) -> Numbers:
        return np.concatenate(([0], self.ends))[:-1]

    @cached_property
    def texts(self) -> pa.Array:
        offsets = pa.py_buffer(np.concatenate(([0], self.ends)).astype(np.int32))
        return pa.Array.from_buffers(pa.string(), len(self.ends), [None, offsets, pa.py_buffer(self.data)])

    @cached_property
    def separators(self) -> Numbers:
        """The offsets of those that divide fields."""
        found = offsets_of(self.data, self.dialect.separator)
        return found[~within(found, self.opens, self.closes)]

    def text(self, record: int) -> bytes:
        return self.data[self.starts[record] : self.ends[record] - 1]

    def cells(self, record: int) -> list[str]:
        return self.dialect.cells(self.text(record))

    def holding(self, offsets: Numbers) -> Numbers:
        return np.searchsorted(self.ends, offsets, "right")


def within(offsets: Numbers, opens: Numbers, closes: Numbers) -> Mask:
    if not len(opens):
        return np.zeros(len(offsets), bool)
    span = np.searchsorted(opens, offsets) - 1
    inside: Mask = (span >= 0) & (offsets < closes[span])
    return inside


def split(blocks: Blocks, dialect: Dialect, name: str, line: int) -> Iterator[Records]:
    rest = b""
    for block, ends in blocks:
        if rest or dialect.is_padded:
            block = _unpadded(rest + block, dialect) if dialect.is_padded else rest + block
            ends = line_ends(block)
        opens, closes, is_loose = _quoted_fields(block, dialect)
        is_inside = within(ends - 1, opens, closes)
        last_lines = np.flatnonzero(~is_inside)
        size = int(ends[last_lines[-1]]) if len(last_lines) else 0
        if size:
            lines = line + np.concatenate(([0], last_lines[:-1] + 1))
            is_whole, breaks = opens < size, ends[is_inside & (ends < size)]
            quotes = opens[is_whole], closes[is_whole]
            yield Records(block[:size], dialect, ends[last_lines], lines, *quotes, breaks, is_loose)
            line += int(last_lines[-1]) + 1
        if len(rest := block[size:]) > LONGEST_RECORD:
            raise _unclosed(name, line, f" within {LONGEST_RECORD // MEGABYTE} MB, the limit of a record")
    if rest:
        raise _unclosed(name, line, "")


def _quoted_fields(block: bytes, dialect: Dialect) -> tuple[Numbers, Numbers, bool]:
    """A quote opens a field only at its start. One that is never closed runs to the end of the block."""
    quote = dialect.quote.encode()
    if not quote or quote not in block:
        return _NONE, _NONE, False
    codes = np.frombuffer(block, np.uint8)
    quotes = offsets_of(block, dialect.quote)
    opens, closes = quotes[::2], quotes[1::2]
    before, after = codes[opens - 1], codes[closes + 1]  # the block ends with a line end, which -1 finds
    is_edge = np.zeros(256, bool)
    is_edge[[ord(quote), ord(dialect.separator), ord("\n")]] = True
    if is_edge[before].all() and is_edge[after].all():
        opens, closes = opens[before != ord(quote)], closes[after != ord(quote)]
        return opens, np.append(closes, len(block))[: len(opens)], False
    pattern = rb'"(?<![^S\n]")(?:[^"]++|"")*+"?'.replace(b'"', quote).replace(b"S", _escaped(dialect))
    spans = np.array([match.span() for match in re.finditer(pattern, block)], np.int64).reshape(-1, 2)
    return spans[:, 0], np.where(spans[:, 1] == len(block), len(block), spans[:, 1] - 1), True


def _unpadded(block: bytes, dialect: Dialect) -> bytes:
    quote, separator = dialect.quote.encode(), _escaped(dialect)
    if not quote or quote not in block:
        return re.sub(rb"(?<=%b) +" % separator, b"", block)
    pattern = rb'(?<![^S\n]) *+("(?:[^"]++|"")*+"?) *+|(?<=S) ++'.replace(b'"', quote).replace(b"S", separator)
    return b"".join(filter(None, re.split(pattern, block)))


def _escaped(dialect: Dialect) -> bytes:
    return rb"\x%02x" % ord(dialect.separator)


def _unclosed(name: str, line: int, limit: str) -> DamagedInput:
    return DamagedInput(
        f"{place(name, line)}: a quote is opened and not closed{limit}. Ask for the file again; "
        "or, if its quotes are ordinary characters or escaped, set `quote: none` or `escape: backslash`."
    )
