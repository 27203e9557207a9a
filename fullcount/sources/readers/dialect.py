"""How a delimited file separates and quotes its fields, and where its header is."""

import csv
import json
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from fullcount.project.feed import Feed
from fullcount.project.reading import Reading
from fullcount.sources.readers.escapes import shown, without_escapes
from fullcount.sources.readers.fixed_width import SEPARATOR, separated
from fullcount.sources.readers.header import Header, Names, advice_for_headless, count_margin, lines_to_search
from fullcount.sources.readers.kinds import is_prose
from fullcount.sources.readers.limits import (
    LONGEST_RECORD,
    MOST_COLUMNS,
    MOST_HEADER_ROWS,
    MOST_TITLE_LINES,
    require_few_columns,
)
from fullcount.sources.readers.rows import Blocks, Numbers, Tally, place

_SEPARATORS = ",;\t|"
UNUSUAL_SEPARATORS = "^~#\x01\x1f: "
RULE = r"[-+]*-\+-[-+]*\n"  # as database clients draw it between the labels and the rows
_STATED = re.compile(r'"?sep=([^\w\s"\x80-\U0010ffff]|\t)"?[,;\t]*\n', re.IGNORECASE)
_TALLEST_HEADER = 200  # labels may hold line breaks
csv.field_size_limit(LONGEST_RECORD * 2)


class Record(NamedTuple):
    line: int  # an index
    height: int
    cells: list[str]
    is_sound: bool


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str  # empty if quotes are ordinary characters
    is_padded: bool = False  # spaces follow each separator
    is_escaped: bool = False

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.is_padded,
            strict=strict,
        )

    def cells(self, record: bytes) -> list[str]:
        return self.shown(next(self.reader([record.decode()]), []))

    def shown(self, cells: list[str]) -> list[str]:
        return list(map(shown, cells)) if self.is_escaped else cells

    def records(self, lines: Iterable[str]) -> Iterator[Record]:
        """A line whose quotes do not close properly is read alone, so that a title's quotes do no harm."""
        source, ahead, at = iter(lines), deque[str](), 0
        while ahead or (ahead := deque(islice(source, 1))):
            if self.quote and self.quote in ahead[0]:
                ahead.extend(islice(source, max(_TALLEST_HEADER - len(ahead), 0)))
            reader = self.reader(ahead, strict=True)
            try:
                cells, height, is_sound = next(reader), reader.line_num, True
            except csv.Error:
                cells, height, is_sound = next(self.reader([ahead[0].removesuffix("\n")]), []), 1, False
            is_rule = self.separator == "|" and re.fullmatch(RULE, ahead[0])
            yield Record(at, height, [] if is_rule else self.shown(cells), is_sound)
            at += height
            for _ in range(height):
                ahead.popleft()


def plain_blocks(blocks: Blocks, name: str, reading: Reading, tally: Tally) -> Blocks:
    """Rewrite fixed widths and escapes, so that one parser reads all text."""
    if reading.widths:
        return separated(blocks, reading.widths, tally)
    return without_escapes(blocks, name) if reading.escape else blocks


def candidates(first_line: str, reading: Reading) -> list[Dialect]:
    if reading.widths:
        return [Dialect(SEPARATOR, "")]
    stated = _STATED.fullmatch(first_line)
    separators = stated[1] if stated else reading.separator or _SEPARATORS
    return [Dialect(sign, reading.quote.replace("none", ""), is_escaped=bool(reading.escape)) for sign in separators]


def likeliest(lines: list[str], reading: Reading) -> Dialect:
    """With no declared names to go by, take the separator that gives the most rows one width."""

    def regularity(dialect: Dialect) -> tuple[int, int]:
        count, width = usual_width(lines, dialect) if any(dialect.separator in line for line in lines) else (0, 0)
        return (count, width) if width > 1 else (0, 0)

    dialect = max(candidates(lines[0], reading), key=regularity)
    written = [line for line in lines if line.strip()]
    return replace(dialect, is_padded=2 * sum(_is_padded(line, dialect) for line in written) > len(written))


def usual_width(lines: list[str], dialect: Dialect) -> tuple[int, int]:
    """Return how many rows have the commonest number of fields, and that number."""
    rows = [record.cells for record in dialect.records(lines) if record.cells]
    tight = [row for row in rows if len(row) > 1 and not (is_prose(row) and all(row))]
    widths = Counter(map(len, tight if 4 * len(tight) > len(rows) else rows))
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def find_header(block: bytes, ends: Numbers, name: str, feed: Feed, tally: Tally) -> tuple[Dialect, Header, int]:
    """Return also how many lines the titles and the header take."""
    names = Names.of_feed(feed)

    def lines(start: int, stop: int) -> Iterator[str]:
        return (block[ends[at - 1] if at else 0 : ends[at]].decode() for at in range(start, min(stop, len(ends))))

    def record(at: int, dialect: Dialect) -> tuple[list[str], int, Dialect]:
        line = next(lines(at, at + 1), "")
        if len(line) > MOST_COLUMNS and dialect.quote not in line:
            require_few_columns(line.count(dialect.separator), place(name, at + 1))
        dialect = replace(dialect, is_padded=True) if _is_padded(line, dialect) else dialect
        reader = dialect.reader(lines(at, at + _TALLEST_HEADER))
        return dialect.shown(next(reader, [])), reader.line_num, dialect

    if feed.header_line == 0:
        head = list(lines(0, MOST_TITLE_LINES))
        dialect = likeliest(head, feed)
        return dialect, names.match(names.unlabelled(usual_width(head, dialect)[1]), place(name, 1), tally), 0
    tops = lines_to_search(lines(0, len(ends)), feed, name)[: len(ends)]
    best: tuple[tuple[int, int], int, Dialect] | None = None
    opening = next(lines(0, 1))
    for dialect in sorted(candidates(opening, feed), key=lambda dialect: dialect.separator not in opening):
        at = tops.start + names.find(record(at, dialect)[0] for at in tops)
        labels = record(at, dialect)[0]
        score = (len(names.among(labels)), len(labels))
        if best is None or score > best[0]:
            best = (score, at, dialect)
        if score[0] > 1 and names.are_complete(labels):
            break
    assert best
    labels, height, dialect = record(at := best[1], best[2])
    rows: list[list[str]] = []
    if not names.are_all(labels):
        head = list(lines(tops.start, tops.stop + _TALLEST_HEADER)) if not names.are_complete(labels) else []
        usual = likeliest(head[:_TALLEST_HEADER], feed) if head and best[0][0] < 2 else dialect
        last = tops.stop if head else at + 1
        starts = usual.records(lines(tops.start, last + _TALLEST_HEADER))
        records = list(islice(starts, last - tops.start + 2 * MOST_HEADER_ROWS))
        if found := names.find_joined([one.cells for one in records], range(last - tops.start), labels):
            top, bottom, labels, dialect = records[found.top], records[found.bottom], found.labels, usual
            at, height = tops.start + top.line, bottom.line + bottom.height - top.line
            rows = [one.cells for one in records[found.top : found.bottom + 1]]
    advice = (
        "" if names.are_complete(labels) else _advice(list(lines(0, _TALLEST_HEADER)), names.among(labels), names, feed)
    )
    titles = {one.line + 1: one.cells for one in dialect.records(lines(0, at))}
    header = replace(names.match(labels, place(name, at + 1), tally, advice), titles=[*titles.values()], rows=rows)
    count_margin(titles, header, name, feed, tally, at + 1)
    return dialect, header, at + height


def _advice(lines: list[str], found: set[str], names: Names, feed: Feed) -> str:
    """Name the setting with which the columns would be found, if there is one."""
    if feed.widths == "auto" and found:
        return "If a value has run into the next field, give `widths` as numbers, such as [12, 6, 7]."
    quote, usual = feed.quote.replace("none", ""), likeliest(lines, feed)
    spelled = {" ": "space", "\t": "tab"}
    tries = {'quote: "\'"': replace(usual, quote="'", is_padded=True), """quote: '"'""": replace(usual, quote='"')}
    for sign in _SEPARATORS + UNUSUAL_SEPARATORS:
        setting = f"separator: {spelled.get(sign) or json.dumps(sign)}"
        tries |= {setting: Dialect(sign, quote), f"""{setting}` and `quote: "'\"""": Dialect(sign, "'")}
    for line in lines[: MOST_TITLE_LINES + 1]:
        if "  " in line.strip() and any(names.are_complete(re.split(gap, line.strip())) for gap in (" +", "  +")):
            return "Its fields are lined up with spaces. Set the feed's `widths: auto`."
        for setting, dialect in tries.items():
            if dialect.separator in line and names.are_complete(dialect.cells(line.encode())):
                return f"Set the feed's `{setting}`."
    return advice_for_headless([record.cells for record in usual.records(lines)], found)


def _is_padded(line: str, dialect: Dialect) -> bool:
    separator, line = dialect.separator, line.rstrip(f"\n {dialect.separator}")
    return separator != " " and 0 < line.count(separator) == line.count(f"{separator} ") and not _is_one(line, dialect)


def _is_one(line: str, dialect: Dialect) -> bool:
    """Say whether the line is a single field, with its separators inside quotes."""
    return len(dialect.cells(line.encode())) < 2
