"""The labels and first rows of a file, before anything is declared about it."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from fullcount.errors import BadInput
from fullcount.project.columns import folded, spaced
from fullcount.project.reading import Reading
from fullcount.sources.readers.fixed_width import SEPARATOR
from fullcount.sources.readers.header import distinct_labels, lines_to_search
from fullcount.sources.readers.kinds import Profile, Row, cell_at, filled, has_figure
from fullcount.sources.readers.layout import Block, likely_header
from fullcount.sources.readers.limits import MOST_TITLE_LINES
from fullcount.sources.readers.preview import Preview, preview
from fullcount.sources.readers.rows import Ambiguous
from fullcount.wording import quoted

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_STRAY_QUOTE = re.compile(r'[^"]*[^\d\s"]"(?:[^"\s][^"]*"?)?|"[^"]*')
_JUDGED_ROWS = 50


@dataclass(frozen=True)
class Sample:
    table: Preview
    header: Block  # its rows are -1 if there is none
    beside: Sequence["Sample"] = ()  # the file's other sheets

    @property
    def last_above(self) -> int:
        """The index, in the table, of the last row above the data."""
        return self.header.bottom + self.header.has_units_row

    @property
    def header_line(self) -> int:
        return self.table.lines[self.header.top] if self.header.top >= 0 else 0

    @cached_property
    def body(self) -> list[list[str]]:
        above = self.table.rows[max(self.header.top, 0) : self.last_above + 1]
        return [row for row in self.table.rows[self.last_above + 1 :] if any(row) and row not in above]

    @cached_property
    def used(self) -> list[int]:
        """The positions of the columns that have a label or a value."""

        def has_values(at: int) -> bool:
            return any(cell_at(row, at) and (len(filled(row)) > 1 or has_figure(row)) for row in self.body)

        return [
            at for at, label in enumerate(self.header.labels) if folded(label) or self.header.top < 0 or has_values(at)
        ]

    @cached_property
    def labels(self) -> list[str]:
        own = [spaced(label) for label in self.header.labels]
        names = distinct_labels(own)
        return [own[at] if folded(own[at]) and own.index(own[at]) == at else names[at] for at in self.used]

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(map(folded, self.labels))

    @cached_property
    def rows(self) -> list[tuple[str, ...]]:
        """Each is as wide as the labels."""
        return [tuple(row[at] if at < len(row) else "" for at in self.used) for row in self.body]

    @cached_property
    def profile(self) -> Profile:
        """Of the rows inside the table, without those at its edges."""
        rows = [*islice((row for row in self.body if len(filled(row)) > 1 or len(self.labels) == 1), _JUDGED_ROWS)]
        return Profile(rows[1:-1] or rows)

    @property
    def separator(self) -> str | None:
        return self.table.dialect.separator if self.table.dialect else None

    @property
    def layout(self) -> str:
        if self.separator == SEPARATOR and not (self.table.dialect and self.table.dialect.quote):
            return "text with fields of fixed width"
        if self.separator:
            return f"text with {_SEPARATOR_NAMES.get(self.separator, self.separator)} between fields"
        return {"excel": "Excel", "json": "JSON", "parquet": "Parquet"}[self.table.format]

    @property
    def columns(self) -> dict[str, list[str]]:
        """The filled cells of each column, by label."""
        return {label: [row[at] for row in self.rows if row[at].strip()] for at, label in enumerate(self.labels)}

    @property
    def has_short_rows(self) -> bool:
        """Say whether rows leave out their last fields, as a habit and with no doubt about which."""
        labels = self.header.labels[: max(self.used, default=0) + 1]
        rows = [row for row in self.body if len(row) > 1]
        short = [row for row in rows if len(row) < len(labels)]
        if len(short) == len(rows):  # then a stray separator may have widened the header instead
            return bool(short) and all(label.strip() and not label.startswith(" ") for label in labels)
        whole = Profile([row for row in rows if len(row) >= len(labels)])
        return len(short) > 2 and not any(map(whole.clashes, short[:_JUDGED_ROWS]))

    @property
    def is_table(self) -> bool:
        return not self.header.is_doubtful and len(self.labels) > 1 and bool(self.body)


@dataclass
class Precedent:
    """What the feed's other files have shown."""

    feed: str = ""
    keys: Set[str] = frozenset()  # the folded labels of a neighbouring file
    rows: Set[Row] = frozenset()  # its first rows
    sheets: set[str] = field(default_factory=set)  # the forms of the names of those that were taken

    def follow(self, sample: Sample) -> None:
        self.keys, self.rows = sample.keys, set(map(tuple, sample.table.rows[: sample.last_above + 3]))
        self.sheets.add(form_of(sample.table.sheet or ""))


def sample_of(file: Path, reading: Reading, records: int = 1000, precedent: Precedent | None = None) -> Sample:
    """Sample the file's main table. Raise BadInput if it has none."""
    precedent = precedent or Precedent()
    samples = [
        Sample(table, header)
        for table in preview(file, reading, records)
        if (header := _header_of(table, reading, precedent)) and header.labels
    ]
    if not samples:
        raise BadInput(f"{file.name} has no row of labels.")
    main = _main_among(samples, precedent) if len(samples) > 1 else samples[0]
    where = f"{main.table.name} line {main.header_line:,}"
    if main.header.is_doubtful:
        advice = f"Give `--set header_line=0` if there are no labels, or else their line, such as {main.header_line}."
        if len(main.labels) == 1 or reading.widths:
            advice += " If fields have fixed widths and no gaps, also give these, as in `--set widths=[12,6,7]`."
        raise Ambiguous(
            f"{where} may be data, with no row of labels above it. {advice}", "header_line", main.header_line
        )
    if main.separator and reading.quote == '"' and (label := next(filter(_STRAY_QUOTE.fullmatch, main.labels), None)):
        raise BadInput(f"{where}: the label {quoted(label)} has a stray quote. Ask for the file again.")
    if reading.header_line is None and _has_rows_in_one_cell(main):
        raise BadInput(
            f"{where} has all its labels in one cell, as each row has its values. Ask for the file with its fields "
            f"apart; or, to load it as one column, give `--set header_line={main.header_line}`."
        )
    return Sample(main.table, main.header, [one for one in samples if one is not main and one.table.sheet])


def _has_rows_in_one_cell(sample: Sample) -> bool:
    """A spreadsheet that was given CSV with another separator than its own saves it so."""
    if len(sample.labels) != 1 or not sample.rows:
        return False
    label = sample.header.labels[sample.used[0]]
    return any(all(cell.count(sign) >= label.count(sign) > 1 for (cell,) in sample.rows) for sign in ",;\t|")


def _header_of(table: Preview, reading: Reading, precedent: Precedent) -> Block | None:
    rows = table.rows
    if table.format in ("json", "parquet"):
        return Block(0, 0, rows[0])
    if reading.header_line == 0:
        return Block(-1, -1, [""] * len(rows[0])) if rows else None
    try:
        first = lines_to_search((" ".join(row) for row in rows), reading, table.name).start
    except BadInput:
        if table.sheet:
            return None
        raise
    if reading.header_line:
        at = next((at for at, line in enumerate(table.lines) if line >= reading.header_line), len(rows))
        header = likely_header(rows[: at + 2 * MOST_TITLE_LINES], table.merges, top=at)
        return Block(at, at, rows[at], has_units_row=True) if header and reading.units_row else header
    end = first + 2 * MOST_TITLE_LINES
    if reading.table_until:
        until = folded(reading.table_until)
        end = next((at for at in range(first + 1, len(rows)) if folded("".join(rows[at])).startswith(until)), end)
    header = likely_header([[]] * first + rows[first:end], table.merges, precedent.rows)
    if header and precedent.keys and likeness(precedent.keys, set(map(folded, header.labels))) < 0.5:
        # A file with few rows or none has too little to go by.
        for at, row in enumerate(rows[:MOST_TITLE_LINES]):
            if set(map(folded, row)) - {""} == precedent.keys:
                return Block(at, at, row)
    return header


def _main_among(samples: list[Sample], precedent: Precedent) -> Sample:
    """Keep to the table that the other files gave. Failing that, take the first that is not dwarfed by another."""
    sizes = [sum(len(row) - row.count("") for row in one.table.rows) for one in samples]

    def merit(at: int) -> tuple[bool, ...]:
        one, name = samples[at], samples[at].table.sheet or ""
        is_like = len(one.keys & precedent.keys) > 0.6 * len(one.keys | precedent.keys)
        is_known = form_of(name) in precedent.sheets
        is_named = bool(precedent.feed) and folded(precedent.feed) == folded(name)
        is_fair = 15 * sizes[at] > max(sizes)
        has_figures = is_fair and one.is_table and bool(one.profile.figures)
        return (
            not one.table.is_hidden,
            is_like,
            is_known,
            is_named,
            has_figures,
            not has_figures and sizes[at] == max(sizes),
        )

    return samples[max(range(len(samples)), key=merit)]


def form_of(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def sample_or_none(file: Path, reading: Reading) -> Sample | None:
    try:
        return sample_of(file, reading)
    except (BadInput, OSError):
        return None


def likeness(some: Set[object], others: Set[object]) -> float:
    """Return the share of the smaller set that the other has too."""
    return len(some & others) / max(min(len(some), len(others)), 1)
