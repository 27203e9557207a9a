"""Read every file to its end with all columns as text, and gather what each shows."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import pyarrow as pa

from fullcount.digests import digest_of_file
from fullcount.project.columns import Column, ColumnType, folded, spaced
from fullcount.project.feed import Feed
from fullcount.project.reading import Reading, TotalRow
from fullcount.sources.inference.evidence import KINDS, Context, Evidence
from fullcount.sources.inference.footers import Footer, footer_of
from fullcount.sources.inference.samples import Precedent, Sample, sample_of
from fullcount.sources.readers.files import read_file
from fullcount.sources.readers.kinds import Kind, filled, kind_of
from fullcount.sources.readers.odd_rows import oddity
from fullcount.sources.readers.rows import Ambiguous, Tally

_ANY_TEXT = Column(type=ColumnType.TEXT, multiline=True)
_OUTLINED = 400  # records
_MOST_DOUBTS = 6


@dataclass
class Scan:
    path: str
    labels: list[str]
    layout: str  # in words, for a comment
    separator: str | None
    header_line: int
    units: str | None  # the first cell of a row of units
    titles: int  # a hash of the lines above the header, without their dates
    has_short_rows: bool
    footer: Footer
    sheets: list[str]  # those that have the labels
    other_sheets: dict[str, frozenset[str]]  # with their folded labels; none, if they may be rows with no header
    odd_edges: list[str]  # the first cells of a first or last row that alone would make a column text
    # The rest is filled in by a Scanner.
    doubts: list[Ambiguous] = field(default_factory=list)
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by label
    rows: int = 0
    content: str = ""  # a digest

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(map(folded, self.labels))


def outline(folder: Path, path: str, reading: Reading, precedent: Precedent) -> Scan:
    """Look at a file's two ends. Raise BadInput if it holds no table."""
    sample = sample_of(folder / path, reading, _OUTLINED, precedent)
    precedent.follow(sample)
    footer, units = footer_of(folder / path, sample, reading), sample.table.rows[sample.last_above]
    edges = [*sample.body[:1], footer.last_row] if footer.last_row and not reading.keep_odd_rows else []
    titles = sample.table.rows[: max(sample.header.top, 0)]
    alike = [one for one in sample.beside if one.keys == sample.keys and not one.table.is_hidden]
    others = [one for one in sample.beside if one not in alike and (one.is_table or _may_continue(one, sample))]
    return Scan(
        path,
        sample.labels,
        sample.layout,
        sample.separator,
        sample.header_line,
        units[filled(units)[0]].strip() if sample.header.has_units_row and filled(units) else None,
        hash(tuple(cell for row in titles for cell in row if kind_of(cell) is not Kind.TIME)),
        sample.has_short_rows and not reading.widths,
        footer,
        [one.table.sheet for one in (sample, *alike) if one.table.sheet],
        {str(one.table.sheet): one.keys if one.is_table else frozenset() for one in others},
        [
            row[filled(row)[0]].strip()
            for row in edges
            if filled(row) and oddity(row, sample.profile, is_first=row is edges[0])
        ],
    )


def _may_continue(sheet: Sample, table: Sample) -> bool:
    return sheet.header.is_doubtful and len(sheet.labels) == len(table.labels)


class Scanner:
    def __init__(self, folder: Path, reading: Reading, most_misfits: int) -> None:
        """A column is no longer tried as a kind that failed in more than `most_misfits` files."""
        self._folder, self._reading, self._most_misfits = folder, reading, most_misfits
        if reading.total_row:  # here all columns are text, and so have no sums
            self._reading = reading.but(total_row=reading.total_row.but(sums=(), required=False))
        self._misfits: defaultdict[str, Counter[Column]] = defaultdict(Counter)

    def given_up(self, label: str) -> set[Column]:
        return {kind for kind, files in self._misfits[label].items() if files > self._most_misfits}

    def completed(self, scan: Scan, day: date | None) -> Scan:
        """Raise BadInput if the file cannot be read to its end."""
        reading, scan.doubts = self._reading.but(sheets=tuple(scan.sheets), units_row=scan.units is not None), []
        while True:
            try:
                tally = self._read(scan, reading, day)
                late = [spaced(key) for key in tally.ignored_columns if folded(key)]
                if late and (scan.layout == "JSON" or (len(scan.sheets) == 1 and late[0].startswith("column_"))):
                    scan.labels += dict.fromkeys(late)  # the first records have no value there
                    self._read(scan, reading, day)
                break
            except Ambiguous as doubt:
                # The table can still be learnt from. The trial will meet the same doubt, unless it is settled.
                if doubt.answer is None or len(scan.doubts) == _MOST_DOUBTS:
                    raise scan.doubts[0] if scan.doubts else doubt from None
                scan.doubts.append(doubt.with_traceback(None))
                reading = answered(reading, doubt)
        scan.content = tally.content or digest_of_file(self._folder / scan.path)
        for name, evidence in scan.evidence.items():
            self._misfits[name].update(evidence.misfits.keys())
        return scan

    def _read(self, scan: Scan, reading: Reading, day: date | None) -> Tally:
        columns = dict.fromkeys(scan.labels, _ANY_TEXT)
        kinds = {name: set(KINDS) - self.given_up(name) for name in columns}
        feed = Feed.model_construct(**dict(reading), files=scan.path, columns=columns)
        scan.evidence, scan.rows = {name: Evidence() for name in columns}, 0
        tally, context = Tally(), Context(day, presumes_point=scan.separator != ";")
        for batch in read_file(self._folder / scan.path, feed, tally):
            table = _without_odd_edges(batch.table, scan.odd_edges)
            scan.rows += batch.table.num_rows
            for name, values in zip(table.column_names, table.columns, strict=True):
                scan.evidence[name].add(values, kinds[name], context)
            for typed in batch.raw.schema if scan.layout == "Parquet" else ():
                scan.evidence[typed.name].has_fraction |= pa.types.is_floating(typed.type)
                scan.evidence[typed.name].stored = typed.type
        return tally


def answered(reading: Reading, doubt: Ambiguous) -> Reading:
    answer = doubt.answer
    if doubt.setting == "skip_rows":
        answer = tuple(dict.fromkeys([*reading.skip_rows, *answer]))
    elif isinstance(answer, TotalRow):
        known = reading.total_row or answer.but(required=False)
        labels = {label.casefold(): label for label in (*answer.labels, *known.labels)}
        answer = known.but(label=tuple(sorted(labels.values())), without=known.without or answer.without)
    return reading.but(**{doubt.setting: answer})


def _without_odd_edges(table: pa.Table, firsts: list[str]) -> pa.Table:
    """Such a row has no say in the types, so that a run holds it as a bad value."""

    def is_odd(at: int) -> bool:
        cells = (column[at].as_py() or "" for column in table.columns) if table.num_rows > 1 else ()
        return next(filter(None, map(str.strip, cells)), "") in firsts

    return table[is_odd(0) : table.num_rows - is_odd(-1)] if firsts else table
