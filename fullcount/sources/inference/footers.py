"""The lines after a table: a total, footnotes, a trailer. Declaring data as one would drop it, so doubt means data."""

import re
from collections import Counter, deque
from collections.abc import Sequence
from os.path import commonprefix
from pathlib import Path
from typing import Any, NamedTuple

from fullcount.project.reading import Reading
from fullcount.sources.inference.samples import FIGURE, Sample
from fullcount.sources.readers.containers import contents
from fullcount.sources.readers.dialect import Dialect
from fullcount.sources.readers.last_row import FOOTNOTE, TOTAL_LABEL
from fullcount.sources.readers.margins import bare_label
from fullcount.sources.readers.preview import preview
from fullcount.sources.readers.rows import Tally
from fullcount.sources.readers.text import text_blocks

_LAST_LINES = 60
_PROSE = re.compile(r"[*#©†※(\[_=]|--|\d\)|注|出典|資料|[^:\uff1a\d]{1,30}[:\uff1a]|\S+( \S+){5}|\S+( \S+){4}\.$")
_TRAILER = re.compile(r"(?i)(trailer|trl|footer|eof|end|t|z)\b|.*\b(count|rows?|records?|lines|zeilen|lignes)\b")
_SURE_TRAILER = re.compile(r"(?i)trailer|trl|footer|eof")


class Footer(NamedTuple):
    total: str | None = None  # its label
    notes: Sequence[str] = ()  # those that must be declared; the reader lets plain text follow a footnote
    trailer: str | None = None  # the last note, if it states the number of rows
    last_label: str | None = None  # of the last row that is taken for data; empty if it starts with a figure


def footer_of(file: Path, sample: Sample, reading: Reading) -> Footer:
    table, width = sample.table, len(sample.labels)
    if table.format in ("json", "parquet"):
        return Footer()
    last, lines = _last_rows(file, sample, reading)
    filled = [[cell.strip() for cell in row if cell.strip()] for row in last]
    start = len(last)
    while start > 1 and (_is_sparse(last[start - 1], filled[start - 1], width) or _is_trailer(filled[start - 1])):
        start -= 1
    total = None
    if start < len(last) and width > 1 and _ends_with_its_count(filled, lines):
        return Footer(trailer="{rows}")
    if start > 1 and _is_total(filled[start - 1], sample):
        total = filled[start - 1][0]
    else:  # a row with few values is data, until something sets it apart
        start = next((at for at in range(start, len(last)) if _opens_notes(filled[at], sample)), len(last))
    notes = [cells for cells in filled[start:] if cells]
    rows = lines - (len(last) - start) - bool(total) - sum(not cells for cells in filled[:start])
    texts = [(table.separator or " ").join(cells) for cells in notes]
    trailer = _trailer(texts[-1], rows) if texts else None
    needed = [
        text for at, text in enumerate(texts) if at in (0, len(texts) - 1 if trailer else 0) or len(notes[at]) > 1
    ]
    last_label = next((cells[0] for cells in reversed(filled[:start]) if cells), None)
    return Footer(total, needed, trailer, last_label and ("" if FIGURE.fullmatch(last_label) else last_label))


def footer_settings(footers: Sequence[Footer]) -> dict[str, Any]:
    """A total or trailer that is declared must be in every file, and one cut line must not pass for a footnote."""

    total, trailer = usual([footer.total for footer in footers]), usual([footer.trailer for footer in footers])
    noted = [notes for footer in footers if (notes := footer.notes[: -1 if trailer and footer.trailer else None])]
    alike: dict[str, list[str]] = {}
    for note in (note for notes in noted for note in notes) if len(noted) >= min(2, len(footers)) else ():
        alike.setdefault(" ".join(re.sub(r"\d+", "0", note).split()[:2]), []).append(note)
    footnotes = sorted(set(map(_beginning, alike.values())))
    settings = {"total_row": total, "trailer": trailer, "footnotes": footnotes}
    return {setting: value for setting, value in settings.items() if value}


def usual(texts: Sequence[str | None]) -> str | None:
    """Return what more than half of the files have."""
    return next((text for text, files in Counter(texts).items() if files * 2 > len(texts)), None)


def _last_rows(file: Path, sample: Sample, reading: Reading) -> tuple[list[list[str]], int]:
    """Return the last rows below the header, and how many there are in all."""
    table = sample.table
    if table.format == "excel" and not table.is_whole:
        table = next(whole for whole in preview(file, reading, None) if whole.name == table.name)
    if table.is_whole:
        rows = table.rows[sample.last_above + 1 :]
        return rows[-_LAST_LINES:], len(rows)
    last: deque[bytes] = deque(maxlen=_LAST_LINES)
    count = 0
    for name, stream, _ in contents(file, reading, Tally()):
        for block, ends in text_blocks(stream, name, reading.encoding, Tally()) if name == table.name else ():
            last.extend(block[:-1].rsplit(b"\n", _LAST_LINES))
            count += len(ends)
    if b"".join(last).count(b'"') % 2 or any(line.count(b'"') % 2 for line in list(last)[-1:]):
        return [], 0  # the last value spans lines, and its end is no note
    return [*map(Dialect(table.separator or ",", '"').cells, last)], count - sample.header_line - sample.has_units_row


def _is_sparse(row: list[str], filled: list[str], width: int) -> bool:
    return not filled or len(row) < width or len(filled) == 1 < width


def _is_trailer(filled: list[str]) -> bool:
    return bool(filled and _SURE_TRAILER.fullmatch(filled[0]))


def _ends_with_its_count(filled: list[list[str]], lines: int) -> bool:
    used = [cells for cells in filled if cells]
    return bool(used) and used[-1] == [str(lines - (len(filled) - len(used)) - 1)]


def _is_total(filled: list[str], sample: Sample) -> bool:
    """Where Total is one category among others, it recurs."""
    is_labelled = len(filled) > 1 and TOTAL_LABEL.fullmatch(bare_label(filled[0]))
    return bool(is_labelled) and sum(filled[0] in row for row in sample.rows) < 2


def _opens_notes(filled: list[str], sample: Sample) -> bool:
    if not filled:
        return True
    is_prose = _PROSE.match(filled[0]) and not any(_PROSE.match(row[0]) for row in sample.rows if all(row[:2]))
    return bool(is_prose or FOOTNOTE.match(filled[0]) or _TRAILER.match(filled[0]))


def _trailer(text: str, rows: int) -> str | None:
    """Return the line with {rows} for the count, if it states the count."""
    pieces = re.split(r"(\d+)", text)
    counts = [at for at, piece in enumerate(pieces) if at % 2 and piece.lstrip("0") == str(rows).lstrip("0")]
    if not counts or not _TRAILER.match(text):
        return None
    pattern = "".join("{rows}" if at == counts[0] else "*" if at % 2 else piece for at, piece in enumerate(pieces))
    return re.sub(r"\*([-/:.T ]\*)+", "*", pattern)


def _beginning(notes: list[str]) -> str:
    """Return the first few words that the notes share, short of any figure that will change."""
    shared = re.match(r"(\W*\d\W+)?[^\d:\uff1a]{0,24}[:\uff1a]?", commonprefix(notes))  # noqa: RUF071
    return shared[0].strip() if shared and re.search(r"[^\d\s]", shared[0]) else notes[0]
