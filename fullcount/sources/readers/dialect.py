"""How a delimited file separates and quotes its fields, and where its header is."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from fullcount.project.feed import Feed
from fullcount.project.reading import Reading
from fullcount.sources.readers.header import Header, Names, count_titles, distinct_labels
from fullcount.sources.readers.limits import LONGEST_RECORD, MOST_COLUMNS, MOST_TITLE_LINES, require_few_columns
from fullcount.sources.readers.rows import Numbers, Tally, place

_SEPARATORS = ",;\t|"
_STATED = re.compile(r'"?sep=([^\w\s"\x80-\U0010ffff]|\t)"?[,;\t]*\n', re.IGNORECASE)
_TALLEST_HEADER = 200  # labels may hold line breaks
csv.field_size_limit(LONGEST_RECORD * 2)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str  # empty if quotes are ordinary characters
    is_padded: bool = False  # spaces follow each separator

    def reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.is_padded,
        )

    def cells(self, record: bytes) -> list[str]:
        return next(self.reader([record.decode()]), [])


def candidates(first_line: str, reading: Reading) -> list[Dialect]:
    stated = _STATED.fullmatch(first_line)
    separators = stated[1] if stated else reading.separator or _SEPARATORS
    return [Dialect(separator, reading.quote.replace("none", "")) for separator in separators]


def likeliest(lines: list[str], reading: Reading) -> Dialect:
    """With no declared names to go by, take the separator that gives the most rows one width."""

    def regularity(dialect: Dialect) -> tuple[int, int]:
        count, width = _usual_width(lines, dialect)
        return (count, width) if width > 1 else (0, 0)

    dialect = max(candidates(lines[0], reading), key=regularity)
    is_padded = all(_is_padded(line, dialect) for line in lines[-3:] if line.strip())
    return replace(dialect, is_padded=is_padded)


def find_header(block: bytes, ends: Numbers, name: str, feed: Feed, tally: Tally) -> tuple[Dialect, Header, int]:
    """Return also how many lines the titles and the header take. Each title is read alone, so its quotes do no harm."""
    names = Names(feed.columns)
    first = (feed.header_line or 1) - 1
    last = min(len(ends), first + 1 if feed.header_line else MOST_TITLE_LINES + 1)

    def lines(start: int, stop: int) -> Iterator[str]:
        return (block[ends[at - 1] if at else 0 : ends[at]].decode() for at in range(start, min(stop, len(ends))))

    def record(at: int, dialect: Dialect) -> tuple[list[str], int, Dialect]:
        line = next(lines(at, at + 1), "")
        if len(line) > MOST_COLUMNS and dialect.quote not in line:
            require_few_columns(line.count(dialect.separator), place(name, at + 1))
        dialect = replace(dialect, is_padded=True) if _is_padded(line, dialect) else dialect
        reader = dialect.reader(lines(at, at + _TALLEST_HEADER))
        return next(reader, []), reader.line_num, dialect

    if feed.header_line == 0:
        head = list(lines(0, MOST_TITLE_LINES))
        dialect = likeliest(head, feed)
        _, width = _usual_width(head, dialect)
        return dialect, names.match(distinct_labels([""] * width), place(name, 1), tally), 0
    best: tuple[tuple[int, int], int, Dialect] | None = None
    opening = next(lines(0, 1))
    for dialect in sorted(candidates(opening, feed), key=lambda dialect: dialect.separator not in opening):
        at = first + names.find(record(at, dialect)[0] for at in range(first, last))
        labels = record(at, dialect)[0]
        score = (len(names.among(labels)), len(labels))
        if best is None or score > best[0]:
            best = (score, at, dialect)
        if score[0] > 1 and names.are_complete(labels):
            break
    assert best
    labels, height, dialect = record(at := best[1], best[2])
    header = names.match(labels, place(name, at + 1), tally)
    titles = [dialect.cells(line.encode()) for line in lines(0, at)]
    count_titles(titles, header, name, feed, tally)
    return dialect, replace(header, titles=titles), at + height


def _usual_width(lines: list[str], dialect: Dialect) -> tuple[int, int]:
    """Return how many rows have the commonest number of fields, and that number."""
    widths = Counter(len(row) for row in dialect.reader(lines) if row)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _is_padded(line: str, dialect: Dialect) -> bool:
    separator, line = dialect.separator, line.rstrip(f"\n {dialect.separator}")
    return separator != " " and 0 < line.count(separator) == line.count(f"{separator} ") and not _is_one(line, dialect)


def _is_one(line: str, dialect: Dialect) -> bool:
    """Say whether the line is a single field, with its separators inside quotes."""
    return len(dialect.cells(line.encode())) < 2
