"""Find a table's header, and match its labels to the declared columns by name and alias."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import ClassVar

import numpy as np
import pyarrow as pa

from fullcount.errors import BadInput
from fullcount.project.columns import NUMBER_TYPES, ColumnType, folded, spaced
from fullcount.project.feed import Feed
from fullcount.project.reading import Reading
from fullcount.project.spelling import Owners
from fullcount.sources.readers.kinds import Kind, Row, filled, has_digit, kind_of
from fullcount.sources.readers.layout import Block, Merge, joined, likely_header, table_among
from fullcount.sources.readers.limits import LAST_HEADER_LINE, MOST_HEADER_ROWS, MOST_TITLE_LINES, require_few_columns
from fullcount.sources.readers.rows import Ambiguous, Tally, place
from fullcount.sources.readers.values import typed_rows
from fullcount.wording import listed, quoted

_LONGEST_LABEL = 1000
_MOST_BLOCKS = 60  # of rows that are tried as the header
GAP = r"""[\s,;|"'\x1f]"""
_RENAMED = "If a column was renamed, add the new name to its `aliases`; if it may be absent, set `required: false`."


@dataclass(frozen=True)
class Header:
    labels: list[str]
    positions: dict[str, int]  # of each declared column that the labels have
    titles: Sequence[Row] = ()  # the rows above it
    rows: Sequence[Row] = ()  # those that join into the labels, if there are several

    @cached_property
    def width(self) -> int:
        """Count the fields up to the last one that has a label or is declared."""
        return max([*self.positions.values(), *(at for at, label in enumerate(self.labels) if label.strip())]) + 1

    def declared(self, cells: Sequence[str]) -> dict[str, str]:
        return {name: cells[at] if at < len(cells) else "" for name, at in self.positions.items()}


def literal(text: str) -> str:
    """Return a pattern, for both `re` and RE2, in which spacing, quotes and separators may differ."""
    return f"{GAP}+".join(re.escape(word) for word in re.split(f"{GAP}+", text))


def distinct_labels(labels: Sequence[str]) -> list[str]:
    """Name the columns that a header does not: the third, if it has no label, is column_3, and a second % is %_2."""
    seen, names, taken = Counter[str](), [], set(labels)
    for position, label in enumerate(labels, 1):
        seen[key := folded(label[:_LONGEST_LABEL]) or label.strip()] += 1
        while key and seen[key] > 1 and f"{label}_{seen[key]}" in taken:
            seen[key] += 1
        names.append(f"column_{position}" if not key else label if seen[key] == 1 else f"{label}_{seen[key]}")
    return names


def lines_to_search(lines: Iterable[str], reading: Reading, file: str) -> range:
    """Return the indexes of the lines at which the header may start."""
    if reading.header_line:
        return range(reading.header_line - 1, reading.header_line)
    if not reading.table_from:
        return range(MOST_TITLE_LINES + 1)
    beginning = re.compile(f"{GAP}*{literal(reading.table_from.strip())}", re.IGNORECASE)
    for at, line in zip(range(LAST_HEADER_LINE), lines, strict=False):
        if beginning.match(line):
            return range(at, at + MOST_TITLE_LINES + 1)
    raise BadInput(f"{file} has no line that begins with {quoted(reading.table_from)}. Check `table_from`.")


class Names:
    """The labels that a feed's columns answer to."""

    _last: ClassVar["Names | None"] = None

    @classmethod
    def of_feed(cls, feed: Feed) -> "Names":
        """A feed's files come one after another, and mostly have the same labels."""
        last = cls._last
        if last is None or last._columns is not feed.columns or last._fewest != feed.min_columns:
            last = cls._last = cls(feed)
        return last

    def __init__(self, feed: Feed) -> None:
        self._columns, self._fewest = feed.columns, feed.min_columns
        self._owners = Owners(feed.columns)
        self._are_words = not any(re.match(r"\d|column\d|$", key) for key in self._owners.folded)
        self._of_each = lru_cache(maxsize=256)(self._match_each)
        self.required = {name for name, column in feed.columns.items() if column.required}

    @cached_property
    def parents(self) -> dict[str, set[str]]:
        """The columns inside each JSON object, by its folded path."""
        parents: dict[str, set[str]] = {}
        for label, name in self._owners.exact.items():
            for dot in re.finditer(r"\.", label):
                parents.setdefault(folded(label[: dot.start()]), set()).add(name)
        return parents

    def opens(self, path: str) -> bool:
        return folded(path) in self.parents

    def of(self, label: str) -> str | None:
        return self._owners.of(label) if len(label) < _LONGEST_LABEL else None

    def among(self, labels: Row) -> set[str]:
        if self._are_words and not any(self.of(label) for label in labels if label and not label[0].isdigit()):
            return set()  # spares rows of figures the closer look
        return set(filter(None, self._of_each(tuple(labels)))) if any(labels) else set()

    def are_complete(self, labels: Row) -> bool:
        found = self.among(labels)
        return len(found) >= self._fewest and found >= self.required

    def score(self, labels: Row) -> tuple[bool, int]:
        return self.are_complete(labels), len(self.among(labels))

    def are_all(self, labels: Row) -> bool:
        return len(self.among(labels)) == len(self._columns)

    def find(self, rows: Iterable[Row]) -> int:
        """Return the row that names the most columns. Of two such rows that touch, the lower is the header."""
        best, most, is_complete = 0, (False, 0), False
        for at, row in enumerate(rows):
            if is_complete and most[1] >= len(row) > 0 and not (self.of(row[0]) or not row[0].strip()):
                break  # it cannot name as many
            score = self.score(row)
            if score > most or (score[1] and score == most and at == best + 1):
                best, most = at, score
                is_complete = score[0] and score[1] >= min(2, len(self._columns))
            elif is_complete:
                break
        return best

    def find_joined(self, rows: Sequence[Row], tops: range, single: Row, merges: Sequence[Merge] = ()) -> Block | None:
        """Return the rows that, joined, name more columns than the best single row does."""
        best, most, found = None, self.score(single), self.among(single)
        lacking = "\n".join(["", *(key for key, name in self._owners.folded.items() if name not in found)])

        def has_piece(row: Row, before: str) -> bool:
            return any(before + piece in lacking for cell in row if (piece := folded(cell[:_LONGEST_LABEL])))

        blocks = (
            (top, bottom)
            for top in tops[: max(len(rows) - tops.start, 0)]
            if has_piece([cell for cell in rows[top] if not (self._are_words and cell[:1].isdigit())], "\n")
            for bottom in range(top + 1, min(top + 2 * MOST_HEADER_ROWS, len(rows)))
            if has_piece(rows[bottom], "")
        )
        for top, bottom in islice(blocks, _MOST_BLOCKS):
            if (score := self.score(labels := joined(rows, top, bottom, merges))) > most:
                best, most = Block(top, bottom, labels), score
                if score[1] == len(filled(labels)):
                    break
        return best

    def unlabelled(self, width: int) -> list[str]:
        """With no header, columns go by names like column_2; or by their order, if none has such a name."""
        labels = distinct_labels([""] * width)
        return labels if self.among(labels) or width != len(self._columns) else list(self._columns)

    def match(self, labels: Row, where: str, tally: Tally, advice: str = "") -> Header:
        require_few_columns(len(labels), where)
        positions: dict[str, int] = {}
        for position, name in enumerate(self._of_each(tuple(labels))):
            if name is None or positions.setdefault(name, position) == position:
                continue
            one, other = labels[positions[name]], labels[position]
            is_exact = [spaced(label) in self._owners.exact for label in (one, other)]
            if folded(one) != folded(other) or is_exact[0] == is_exact[1]:
                raise BadInput(
                    f"{where}: both {quoted(one)} and {quoted(other)} match the column {name}. Ask for a file "
                    f"with only one of them, or declare the second as {quoted(distinct_labels(labels)[position])}."
                )
            positions[name] = position if is_exact[1] else positions[name]
        taken = set(positions.values())
        tally.ignored_columns += [label.strip() for at, label in enumerate(labels) if at not in taken and label.strip()]
        self.require(set(positions), labels, f"{where}: the header", advice)
        return Header(list(labels), positions)

    def require(self, found: set[str], labels: Row, subject: str, advice: str = "") -> None:
        missing = [name for name in self._columns if name not in found and (name in self.required or not found)]
        if missing or len(found) < self._fewest:
            present = listed([quoted(label) for label in labels], 12) or "nothing"
            if missing:
                raise BadInput(f"{subject} lacks {listed(missing)}. It has {present}. {advice or _RENAMED}")
            raise BadInput(
                f"{subject} has only {len(found)} of the declared columns, and `min_columns` is {self._fewest}, so it "
                f"is probably another table. It has {present}. If it belongs to the feed, declare its columns."
            )

    def _match_each(self, labels: Row) -> list[str | None]:
        names, distinct = [self.of(label) if label.strip() else None for label in labels], distinct_labels(labels)
        if distinct != list(labels):
            spelled = {self._owners.exact.get(spaced(label[:_LONGEST_LABEL])) for label in labels}
            for at, label in enumerate(distinct):
                if label != labels[at] and (name := self.of(label)) and name not in spelled:
                    names[at] = name
        return names


def advice_for_headless(rows: Sequence[Row], found: Collection[str]) -> str:
    """Return what to do if the rows may have no header. `found` are the columns that the likeliest one names."""
    block = likely_header(rows) if len(found) < 2 else None
    advice = "If there is no header, set `header_line: 0`, and declare the columns in order"
    if block and block.is_doubtful:
        return f"That line looks like data. {advice}."
    return "" if found else f"{advice}; otherwise declare them by these labels."


def count_margin(titles: Mapping[int, Row], header: Header, file: str, feed: Feed, tally: Tally, line: int) -> None:
    """Account for the header's further rows, and for the lines above it, which may hold neither data nor a table."""
    if titles and not (feed.header_line or feed.table_from):
        rows, labels = [*titles.values()], " ".join((header.rows or [header.labels])[0]).strip()[:200]
        if (at := table_among(rows)) is not None:
            raise Ambiguous(
                f"{place(file, [*titles][at])} starts another table, above the header on line {line:,}. Ask for one "
                "table in each file; or, to read only the lower, set `header_line` or `table_from`.",
                "table_from",
                labels,
            )
        # One such line may be a record that heads the file, and a few pairs like "Year,2024" may stand apart.
        if odd := [number for number, row in titles.items() if looks_like_data(row, header, feed)]:
            raise Ambiguous(
                f"{place(file, odd[0])} is above the header, and looks like a row of the table. "
                "If it is a title, set `header_line`; otherwise ask for the file again.",
                *(("header_line", line) if len(odd) == 1 else ("table_from", labels)),
                is_proven=len(odd) <= 3 and header.width == 2 and not filled(rows[-1]),
            )
    for number, row in titles.items():
        tally.skip("title" if filled(row) else "blank", place(file, number), row)
    for number, row in enumerate(header.rows[1:], line + 1):
        tally.skip("header" if filled(row) else "blank", place(file, number), row)
    tally.records += len(titles) + len(header.rows[1:])


def looks_like_data(row: Row, header: Header, feed: Feed) -> bool:
    used = filled(row)
    if header.width < 2 or len(used) < 2 or len(row) < header.width or used[-1] >= len(header.labels):
        return False
    cells = header.declared(row)
    typed = {name: feed.columns[name] for name in cells if feed.columns[name].type is not ColumnType.TEXT}
    if row[used[0]].rstrip().endswith(":") or used[0] > min(filled(header.labels), default=0):
        return False  # a name and its value, or something that is said of the columns
    if not any(cells[name].strip() for name in typed):
        is_labels = sum(folded(cell) == folded(label) for cell, label in zip(row, header.labels, strict=False))
        return not typed and not is_labels and len(used) == header.width
    numbers = [cells[name] for name, column in typed.items() if column.type in NUMBER_TYPES]
    if not feed.null_values and any(kind_of(cell) is Kind.WORD and not has_digit(cell) for cell in numbers):
        return False
    try:
        return not typed_rows(pa.table({n: [cells[n]] for n in typed}), np.ones(1, np.int64), "", typed, feed).faults
    except Ambiguous:
        return True
