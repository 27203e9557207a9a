"""Read every file to its end with all columns as text, and gather what each shows."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import pyarrow as pa

from fullcount.digests import digest_of_file
from fullcount.project.columns import Column, ColumnType, folded
from fullcount.project.feed import Feed
from fullcount.project.reading import Reading
from fullcount.records import PARTITION_COLUMN
from fullcount.sources.inference.evidence import KINDS, Context, Evidence
from fullcount.sources.inference.footers import Footer, footer_of
from fullcount.sources.inference.samples import sample_of
from fullcount.sources.readers.files import read_file
from fullcount.sources.readers.rows import Ambiguous, Tally

_ANY_TEXT = Column(type=ColumnType.TEXT, multiline=True)
_OUTLINED = 400  # records


@dataclass
class Scan:
    path: str
    labels: list[str]
    layout: str  # in words, for a comment
    separator: str | None
    sheet: str | None
    header_line: int
    has_units_row: bool
    footer: Footer
    # The rest is filled in by a Scanner.
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by folded label
    rows: int = 0
    content: str = ""  # a digest


def outline(folder: Path, path: str, reading: Reading, known: set[str]) -> Scan:
    """Look at a file's two ends. Raise BadInput if it holds no table.

    `known` holds the folded labels of the file before, and is given this file's.
    """
    sample = sample_of(folder / path, reading, _OUTLINED, known)
    known.clear()
    known.update(map(folded, sample.labels))
    table, footer = sample.table, footer_of(folder / path, sample, reading)
    return Scan(
        path,
        sample.labels,
        sample.layout,
        table.separator,
        table.sheet,
        sample.header_line,
        sample.has_units_row,
        footer,
    )


def name_for(label: str) -> str:
    """A column is named by its label, except for the one name that fullcount uses itself."""
    return label.lstrip("_") if label.lower() == PARTITION_COLUMN else label


class Scanner:
    def __init__(self, folder: Path, reading: Reading, most_misfits: int) -> None:
        """A column is no longer tried as a kind that failed in more than `most_misfits` files."""
        self._folder, self._reading, self._most_misfits = folder, reading, most_misfits
        if reading.total_row and not reading.total_row.label:
            # The reader knows an unlabelled total by its columns of numbers, and here all are text.
            self._reading = reading.but(total_row=None, keep_last_row=True)
        self._misfits: defaultdict[str, Counter[Column]] = defaultdict(Counter)

    def given_up(self, label: str) -> set[Column]:
        return {kind for kind, files in self._misfits[folded(label)].items() if files > self._most_misfits}

    def completed(self, scan: Scan, day: date | None) -> Scan:
        """Raise BadInput if the file cannot be read to its end."""
        try:
            tally = self._read(scan, self._reading, day)
        except Ambiguous as doubt:
            # The table can still be learnt from. The trial will meet the same doubt, and report it.
            answers = {"header_line": scan.header_line, "sheets": (scan.sheet,)}
            if doubt.setting not in answers:
                raise
            tally = self._read(scan, self._reading.but(**{doubt.setting: answers[doubt.setting]}), day)
        if scan.layout == "JSON" and (late := [key for key in tally.ignored_columns if folded(key)]):
            scan.labels += dict.fromkeys(late)  # keys that the first records lack
            tally = self._read(scan, self._reading, day)
        scan.content = tally.content or digest_of_file(self._folder / scan.path)
        for name, evidence in scan.evidence.items():
            self._misfits[name].update(evidence.misfits.keys())
        return scan

    def _read(self, scan: Scan, reading: Reading, day: date | None) -> Tally:
        columns = dict.fromkeys(map(name_for, scan.labels), _ANY_TEXT)
        kinds = {name: set(KINDS) - self.given_up(name) for name in columns}
        feed = Feed.model_construct(**dict(reading), files=scan.path, columns=columns)
        scan.evidence, scan.rows = {folded(name): Evidence() for name in columns}, 0
        tally, context = Tally(), Context(day, presumes_point=scan.separator != ";")
        for batch in read_file(self._folder / scan.path, feed, tally):
            scan.rows += batch.table.num_rows
            for name, values in zip(batch.table.column_names, batch.table.columns, strict=True):
                scan.evidence[folded(name)].add(values, kinds[name], context)
            for typed in batch.raw.schema if scan.layout == "Parquet" else ():
                scan.evidence[folded(typed.name)].has_fraction |= pa.types.is_floating(typed.type)
        return tally
