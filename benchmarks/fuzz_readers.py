"""Fuzz the readers with atheris, which must be installed. Any input must give conserved rows or a clear refusal.

python benchmarks/fuzz_readers.py CORPUS_FOLDER -max_total_time=120
"""

import gzip
import io
import sys
import tempfile
import zipfile
from contextlib import suppress
from datetime import date
from pathlib import Path

import atheris
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import xlwt

with atheris.instrument_imports(include=["fullcount.sources.readers"]):
    from fullcount.errors import BadInput
    from fullcount.project.feed import Feed
    from fullcount.sources.readers import excel, json_lines, text  # noqa: F401 - instrumented only if imported here
    from fullcount.sources.readers.files import read_file
    from fullcount.sources.readers.preview import preview
    from fullcount.sources.readers.rows import Tally

TYPES = {"t": "text", "i": "integer", "f": "float", "m": "decimal", "b": "boolean", "d": "date", "s": "timestamp"}
COLUMNS = {name: {"type": kind, "required": name == "t"} for name, kind in TYPES.items()}
FORMATTED = {
    "d": {"type": "date", "format": ["%d%m%Y", "excel"], "required": False},
    "s": {"type": "timestamp", "format": "unix", "required": False},
    "f": {"type": "float", "unit": "$", "required": False},
}
FEEDS = [
    Feed.model_validate({"files": "f", "timezone": "Europe/London", "columns": COLUMNS, **settings})
    for settings in (
        {},
        {"decimal_mark": ",", "date_order": "year_first", "trim": True, "columns": COLUMNS | FORMATTED},
        {"total_row": "Total", "footnotes": "Note", "date_order": "day_first"},
        {"trailer": "END*{rows}", "quote": "none", "units_row": True, "encoding": "cp1252", "header_line": 1},
        {"escape": "backslash", "total_row": ["* total", ""], "skip_rows": "x", "table_until": "Note"},
        {"widths": "auto", "table_from": "t", "total_row": {"without": "t", "required": False}},
        {"widths": [2, 3, 4], "header_line": 0, "rows_at": "a.*", "count_at": "n"},
    )
]
ROWS = [list(TYPES), ["a", 1, 1.5, 2.25, True, date(2025, 3, 5), "2025-03-05 14:30"], ["#N/A", "=1", "1,5"]]
SHEET = "xl/worksheets/sheet1.xml"
FOLDER = tempfile.TemporaryDirectory()


def workbook() -> dict[str, bytes]:
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in ROWS:
        book.active.append(row)
    book.active.merge_cells("G2:G3")
    book.save(out)
    with zipfile.ZipFile(out) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


PARTS = workbook()


def zipped(parts: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return out.getvalue()


def seeds() -> list[bytes]:
    plain = b't,i,f,m,b,d,s\n"a\n""b""",1,1.5,2.25,yes,2025-03-05,2025-03-05T14:30:00Z\nc,,,,,,\n'
    local = "Title\nt; i; f; m; d; s\né; (1 234); 1.234,5; 1e2; 13.04.25; 5 Mar 2025 2:30:00.5 PM +01:00\n".encode()
    ended = b"t\ti\tf\td\ts\n\tkg\t\t\t\na\t1\t$2\t45721\t1741176000\nTotal\t1\t\t\t\nNote: x\nEND 1"
    records = b'{"t": "a", "i": 1, "f": 1.5, "b": true}\n{"t": [1, {}], "d": "1/2/2025", "m": 1e2}\n'
    document, lined_up = b'{"n": 1, "a": {"b": [{"t": {"u": 1}}]}}', b"t     i    f\n---  --  ---\na b   1  1.5\n"
    stored, old, book = io.BytesIO(), io.BytesIO(), xlwt.Workbook()
    pq.write_table(pa.table({name: [value] for name, value in zip(*ROWS[:2], strict=True)}), stored)
    sheet = book.add_sheet("a")
    for line, row in enumerate(ROWS):
        for at, value in enumerate(row):
            sheet.write(line, at, value)
    book.save(old)
    packed = [gzip.compress(plain), zipped({"a.csv": plain}), stored.getvalue(), old.getvalue(), PARTS[SHEET]]
    return [plain, local, ended, records, b'[{"t": "a"},\n{"t": 2}]', document, lined_up, *packed]


def check(data: bytes) -> None:
    """The first byte chooses the settings. A sheet's XML is packed, since no mutation would survive its CRC."""
    if not data:
        return
    feed, content, path, tally = FEEDS[data[0] % len(FEEDS)], data[1:], Path(FOLDER.name, "f"), Tally()
    text.BLOCK_SIZE = 64 if data[0] & 4 else 1 << 20
    path.write_bytes(zipped(PARTS | {SHEET: content}) if content.startswith(b"<worksheet") else content)
    with suppress(BadInput):
        batches = list(read_file(path, feed, tally))
        for batch in batches:
            batch.table.validate(full=True)
            assert batch.table.num_rows == len(batch.lines)
        rows = sum(len(batch.lines) + len(batch.rejected) for batch in batches)
        # Only Parquet's footer is a count from outside, which may be wrong.
        assert tally.records == rows + tally.skipped.total() or b"PAR1" in content
    if data[0] & 8:
        with suppress(BadInput):
            preview(path, feed)


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        for choice in range(0, 16, 2):
            (corpus / f"seed-{number}-{choice}").write_bytes(bytes([choice]) + seed)
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
