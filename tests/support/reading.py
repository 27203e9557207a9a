"""Read a file as a feed would, and make files of each format."""

import io
import zipfile
from collections import Counter
from dataclasses import dataclass

import openpyxl
import pytest

from fullcount.project.feed import Feed
from fullcount.sources.readers import text
from fullcount.sources.readers.files import read_file
from fullcount.sources.readers.rows import Tally

COLUMNS = {"id": "text", "n": "integer"}
ROWS = [("a", 1), ("b", 2), ("c", 3)]
CLEAN = "id,n\na,1\nb,2\nc,3\n"


@dataclass
class Read:
    rows: list
    lines: list
    faults: list  # (line, column, cause)
    rejected: list  # (line, cause)
    tally: Tally

    @property
    def clean(self):
        assert (self.faults, self.rejected) == ([], [])
        return self.rows

    @property
    def skipped(self):
        return dict(Counter(self.tally.skipped))


@pytest.fixture
def read(tmp_path):
    def read(content, columns=COLUMNS, name="f.csv", block=None, **settings):
        path, tally = tmp_path / name, Tally()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        feed = Feed.model_validate({"files": "f", "timezone": "UTC", "columns": columns, **settings})
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(text, "BLOCK_SIZE", block or text.BLOCK_SIZE)
            batches = list(read_file(path, feed, tally))
        found = Read(
            [tuple(row.values()) for batch in batches for row in batch.table.to_pylist()],
            [line for batch in batches for line in batch.lines.tolist()],
            sorted((int(b.lines[row]), f.column, f.cause) for b in batches for f in b.faults for row in f.rows),
            [(record.line, record.cause) for batch in batches for record in batch.rejected],
            tally,
        )
        assert tally.records == len(found.rows) + len(found.rejected) + tally.skipped.total()
        return found

    return read


def xlsx(*sheets, edit=None):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book)
    book.save(out)
    return out.getvalue()


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()
