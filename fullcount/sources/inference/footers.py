"""The lines after a table: a total, footnotes, a trailer. Declaring data as one would drop it, so doubt means data."""

import re
from collections import Counter, deque
from collections.abc import Sequence
from os.path import commonprefix
from pathlib import Path
from typing import Any, NamedTuple

from fullcount.project.reading import Reading
from fullcount.sources.inference.samples import Sample, form_of
from fullcount.sources.readers.containers import contents
from fullcount.sources.readers.dialect import plain_blocks
from fullcount.sources.readers.kinds import FIGURES, Row, has_digit, is_prose, kind_of
from fullcount.sources.readers.margins import bare_label
from fullcount.sources.readers.odd_rows import FOOTNOTE
from fullcount.sources.readers.preview import preview
from fullcount.sources.readers.rows import Tally
from fullcount.sources.readers.sum_rows import TOTAL_LABEL
from fullcount.sources.readers.text import text_blocks

_LAST_LINES = 60
_PROSE = re.compile(r"[*#©†※(\[_=¹²³]|--|\d\)|注|出典|資料|[^:\uff1a\d]{1,30}[:\uff1a]|(?s:\S+( \S+){4,}[.!]$)")
_TRAILER = re.compile(r"(?i)(trailer|trl|footer|eof|end|t|z)\b|.*\b(count|rows?|records?|lines|zeilen|lignes)\b")
_SURE_TRAILER = re.compile(r"(?i)trailer|trl|footer|eof")


class Footer(NamedTuple):
    total: str | None = None  # its label
    notes: Sequence[str] = ()  # those that must be declared; the reader lets plain text follow a footnote
    trailer: str | None = None  # the last note, if it states the number of rows
    is_sure: bool = False  # the notes could not be rows, nor a line that was cut
    last_row: Row = ()  # of those that are taken for data


def footer_of(file: Path, sample: Sample, reading: Reading) -> Footer:
    if sample.table.format in ("json", "parquet") or reading.table_until:
        return Footer()
    last, lines = _last_rows(file, sample, reading)
    filled = [[cell.strip() for cell in row if cell.strip()] for row in last]
    start = len(last)
    while start > 1 and _may_be_note(last[start - 1], filled[start - 1], sample):
        start -= 1
    total = None
    if start < len(last) and len(sample.labels) > 1 and _ends_with_its_count(filled, lines):
        return Footer(trailer="{rows}")
    if start > 1 and _is_total(filled[start - 1], sample):
        total = filled[start - 1][0].rstrip("*†")
    else:  # a row with few values is data, until something sets it apart
        has_count = start < len(last) and _trailer(" ".join(filled[-1]), lines - 1)
        end = len(last) - bool(has_count)
        start = next((at for at in range(start, end) if _opens_notes(last[at], sample)), end)
    notes = [row for row in last[start:] if any(map(str.strip, row))]
    rows = lines - (len(last) - start) - bool(total) - sum(not cells for cells in filled[:start])
    texts = [(sample.separator or " ").join(cells).replace("\x1f", " ") for cells in filled[start:] if cells]
    trailer = _trailer(texts[-1], rows) if texts else None
    is_single = [sum(bool(cell.strip()) for cell in row) == 1 < len(sample.labels) for row in notes]
    needed = [text for at, text in enumerate(texts) if at in (0, len(texts) - 1 if trailer else 0) or not is_single[at]]
    is_sure = bool(notes) and bool(total or _is_surely_a_note(notes[0], sample, is_apart=not filled[start]))
    data = [row for row, cells in zip(last[: start - bool(total)], filled, strict=False) if cells]
    return Footer(total, needed, trailer, is_sure, data[-1] if data else ())


def footer_settings(footers: Sequence[Footer]) -> dict[str, Any]:
    """A trailer that is declared must be in every file. Lines that may be rows are notes only if they recur."""
    trailers = Counter(footer.trailer for footer in footers)
    trailer = next((text for text, files in trailers.items() if files * 2 > len(footers)), None)
    alike: dict[str, list[str]] = {}
    sure = set()
    for footer in footers:
        for note in footer.notes[: -1 if trailer and footer.trailer else None]:
            alike.setdefault(opening := " ".join(form_of(note).split()[:2]), []).append(note)
            sure |= {opening} if footer.is_sure else set()
    footnotes = sorted({_beginning(notes) for opening, notes in alike.items() if opening in sure or len(notes) > 1})
    totals = {bare_label(footer.total): footer.total for footer in footers if footer.total}
    total_row = {"label": sorted(totals.values()), "required": False} if totals else None
    settings = {"total_row": total_row, "trailer": trailer, "footnotes": footnotes}
    return {setting: value for setting, value in settings.items() if value}


def _last_rows(file: Path, sample: Sample, reading: Reading) -> tuple[list[list[str]], int]:
    """Return the last rows below the header, and how many there are in all."""
    table = sample.table
    if table.sheet and not table.is_whole:
        table = next(one for one in preview(file, reading.but(sheets=(table.sheet,)), None) if one.name == table.name)
    if table.is_whole or not table.dialect:
        rows = table.rows[sample.last_above + 1 :]
        return rows[-_LAST_LINES:], len(rows)
    last: deque[bytes] = deque(maxlen=_LAST_LINES)
    count = 0
    for name, stream, _ in contents(file, reading, tally := Tally()):
        blocks = plain_blocks(text_blocks(stream, name, reading.encoding, tally), name, reading, tally)
        for block, ends in blocks if name == table.name else ():
            last.extend(block[:-1].rsplit(b"\n", _LAST_LINES))
            count += len(ends)
    if b"".join(last).count(b'"') % 2 or any(line.count(b'"') % 2 for line in list(last)[-1:]):
        return [], 0  # the last value spans lines, and its end is no note
    return [*map(table.dialect.cells, last)], count - table.lines[sample.last_above + 1] + 1


def _may_be_note(row: Row, filled: list[str], sample: Sample) -> bool:
    width = len(sample.labels)
    if not filled or _SURE_TRAILER.fullmatch(filled[0]) or len(filled) == 1 < width:
        return True
    is_sparse = len(row) < width or (is_prose(row) and not all(map(is_prose, sample.profile.rows))) or width == 1
    is_named = len(filled) == 2 < width and bool(_PROSE.match(filled[0]))
    return (is_sparse or is_named or bool(FOOTNOTE.match(filled[0]))) and (
        not sample.profile.fits(row) or _is_marked(row, sample)
    )


def _ends_with_its_count(filled: list[list[str]], lines: int) -> bool:
    used = [cells for cells in filled if cells]
    return bool(used) and used[-1] == [str(lines - (len(filled) - len(used)) - 1)]


def _is_total(filled: list[str], sample: Sample) -> bool:
    """Where Total is one category among others, it recurs."""
    is_labelled = len(filled) > 1 and TOTAL_LABEL.fullmatch(bare_label(filled[0])) and has_digit("".join(filled))
    return bool(is_labelled) and sum(filled[0] in row for row in sample.rows) < 2


def _opens_notes(row: Row, sample: Sample) -> bool:
    return (not any(map(str.strip, row)) and len(sample.labels) > 1) or _is_marked(row, sample)


def _is_surely_a_note(row: Row, sample: Sample, *, is_apart: bool) -> bool:
    """Directly below the rows, a sign or a colon may as well be part of a name."""
    text = " ".join(row).strip()
    if is_apart:
        return _is_marked(row, sample) or len(text.split()) > 4
    is_sentence = len(sample.labels) > 1 and len(text.split()) > 4 and text.endswith(".")
    return is_sentence or bool(FOOTNOTE.match(text) or sample.profile.clashes(row) or _SURE_TRAILER.match(text))


def _is_marked(row: Row, sample: Sample) -> bool:
    """Say whether a line reads like a note, and unlike the rows."""
    at, text = next(((at, cell.strip()) for at, cell in enumerate(row) if cell.strip()), (0, ""))
    if FOOTNOTE.match(text) or _SURE_TRAILER.fullmatch(text):
        return True
    profile, words = sample.profile, re.split(r"[\s,;|]+", " ".join(row).strip())
    if sum(kind_of(word) in FIGURES for word in words) >= max(len(profile.figures) / 2, 2):
        return False  # a row whose separators were lost
    is_word = len(words) > 2 or (len(sample.labels) > 1 and not has_digit(text))
    if is_word and at in profile.clashes(row) and profile.is_pure(at):
        return True
    above = [cell for cell in profile.columns.get(at, ()) if cell != text]
    return bool(_PROSE.match(",".join(row).strip(", "))) and not any(map(_PROSE.match, above))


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
