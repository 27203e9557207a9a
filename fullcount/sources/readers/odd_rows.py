"""Notice rows that are unlike the others, and would be loaded as data: more labels, another table, a remark."""

import re
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from functools import reduce

import numpy as np
import pyarrow as pa

from fullcount.project.columns import ColumnType, folded
from fullcount.project.feed import Feed
from fullcount.sources.readers.arrays import as_mask, in_one_piece, matching
from fullcount.sources.readers.kinds import (
    FIGURES,
    Kind,
    Profile,
    Row,
    cell_at,
    filled,
    has_digit,
    has_figure,
    kind_of,
    numbers_columns,
    words_in,
)
from fullcount.sources.readers.layout import continues, counts_up, joined
from fullcount.sources.readers.margins import bare_label
from fullcount.sources.readers.rows import Ambiguous, Cells, Rows, WholeRow, place
from fullcount.sources.readers.sum_rows import (
    TableSums,
    require_no_last_total,
    require_no_named_sums,
    require_no_subtotals,
)
from fullcount.wording import listed, quoted

FOOTNOTE = re.compile(
    r"(sources?|notes?|quelle|fuente|fonte|bron|nota) ?:|[*©†]+ ?\w+ \w|(generated|exported|printed) (on|at|by)\b"
    r"|end of (file|report)|\(?\d+ (rows?|records?)\b|no (matching )?(records|rows|results|data (found|available))\b",
    re.IGNORECASE,
)
_TRAILER_LABEL = re.compile(r"trailer|trl|eof|(row|record)count|total(rows|records)")
_HEADER_RECORDS = ("hdr", "header")
_MOST_APART = 5  # rows that may sum up a table below it
_SENTENCE = 5  # words
_NEIGHBOURS, _MOST_SUSPECTS = 20, 30
_IF_DATA = "if it is data, set `keep_odd_rows: true`."


class Oddity(IntEnum):
    """How sure it is that a row at a table's edge is not data."""

    NONE = 0
    POSSIBLE = 1  # a word among numbers, which may be a category
    LIKELY = 2  # a word among times, or figures that are all written otherwise
    SURE = 3  # both


def oddity(row: Row, profile: Profile, *, is_first: bool) -> Oddity:
    """A word where all other rows have figures counts only if it leads the row, or the row has no figure."""
    words = [at for at in profile.clashes(row) if profile.is_pure(at) and not has_digit(row[at])]
    words = [at for at in words if not re.fullmatch(r"[A-Z]{1,3}", row[at].strip())]  # codes, as X among chromosomes
    if is_first and bare_label(cell_at(row, 0)) in _HEADER_RECORDS and cell_at(row, 0) not in profile.columns[0]:
        return Oddity.LIKELY
    fits, is_led = profile.fits(row), bool(words) and words[0] == filled(row)[0]
    strange = sum(_signs(row[at]) not in map(_signs, profile.columns[at]) for at in fits)
    if is_led and 2 * strange > len(fits):
        return Oddity.SURE
    if strange == len(fits) > 1 and len(profile.rows) > 2 and (is_first or "%" in row[fits[0]]):  # (5) may be a loss
        return Oddity.LIKELY
    if not words or (fits and not is_led) or len(profile.columns[words[0]]) < 3:
        return Oddity.NONE
    return Oddity.LIKELY if is_led and profile.figures[words[0]] is Kind.TIME else Oddity.POSSIBLE


class OddRows:
    """Follows the batches of one file. It reads only a few rows whole: those at an edge, and those that stand out."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._last: tuple[Cells, Rows] | None = None
        self._file: str | None = None
        self._is_all_text = all(column.type is ColumnType.TEXT for column in feed.columns.values())
        self._rows = 0
        self._tables = TableSums()

    def add(self, cells: Cells, rows: Rows) -> Rows:
        """Return the rows, with advice on bad values that may be no data at all."""
        if cells.file != self._file:
            self._end_table(is_last=False)
        is_first, count = not self._rows, len(cells.lines)
        self._file, self._rows = cells.file, self._rows + count
        self._last = (cells, rows) if cells.last_row else self._last
        if not cells.whole or count < 2 or self._feed.keep_odd_rows:
            return rows
        for at in self._suspects(cells, rows):
            _require_same_table(cells, rows, at)
        _require_no_headings(cells, rows)
        if is_first:
            require_no_subtotals(cells, rows)
        advised = _with_edge_checked(cells, rows, 0) if is_first else rows
        advised = _with_edge_checked(cells, advised, count - 1) if _has_fault(rows, count - 1) else advised
        return rows if self._feed.bad_rows else advised  # the quarantine keeps the bare cause

    def end_file(self) -> None:
        self._end_table(is_last=True)
        if len(self._tables) > 2 and not self._feed.keep_odd_rows:
            self._tables.require_no_total()

    def _end_table(self, *, is_last: bool) -> None:
        last, count, self._last, self._rows = self._last, self._rows, None, 0
        if not last:
            return
        cells, rows = last
        assert cells.last_row
        is_whole = len(rows.lines) == count
        if is_whole and (self._tables or not is_last):
            self._tables.add(rows)
        if not self._feed.keep_last_row:
            _require_no_remark(cells.last_row, rows)
            require_no_last_total(cells, rows, is_whole)
        if len(rows.lines) < 2 or self._feed.keep_odd_rows:
            return
        if not self._feed.keep_last_row:
            _with_edge_checked(cells, rows, len(rows.lines) - 1)
            _require_no_summary(cells)
        if is_whole:
            require_no_named_sums(cells, rows, self._feed.keep_last_row)

    def _suspects(self, cells: Cells, rows: Rows) -> list[int]:
        """Return the rows after blank lines, and those that have words where figures belong."""
        found = list(cells.after_blank) if 3 * len(cells.after_blank) <= len(cells.lines) + 3 else []
        if rows.faults:
            found += reduce(np.intersect1d, (fault.rows for fault in rows.faults))[:_MOST_SUSPECTS].tolist()
        elif self._is_all_text:
            found += _rows_of_words(rows.raw)
        return sorted({at for at in found[: 10 * _MOST_SUSPECTS] if at})


def _rows_of_words(texts: pa.Table) -> list[int]:
    is_words, columns = np.ones(texts.num_rows, bool), 0
    for column in texts.columns:
        if pa.types.is_string(column.type) and kind_of(column[0].as_py() or "") in FIGURES:
            is_words &= matching(in_one_piece(column), r"\PN*\pL(?s:.*)") | as_mask(in_one_piece(column).is_null())
            if (columns := columns + 1) > 8 or not is_words.any():
                break
    return [*map(int, np.flatnonzero(is_words)[:_MOST_SUSPECTS])] if columns else []


def _whole(cells: Cells, start: int, end: int) -> Iterator[list[str]]:
    assert cells.whole
    return map(cells.whole, range(max(start, 0), min(end, len(cells.lines))))


def _has_fault(rows: Rows, at: int) -> bool:
    return any(at in fault.rows for fault in rows.faults)


def _with_edge_checked(cells: Cells, rows: Rows, at: int) -> Rows:
    assert cells.whole
    lead = kind_of(cell_at(row := cells.whole(at), 0))
    is_like_next = lead is Kind.WORD and has_figure(row) and _looks(row) == _looks(cells.whole(abs(at - 1)))
    is_like_next = is_like_next and bare_label(row[0]) not in _HEADER_RECORDS
    if is_like_next or (lead in FIGURES and not numbers_columns(row)):
        return rows
    profile = Profile([*_whole(cells, at - _NEIGHBOURS, at), *_whole(cells, at + 1, at + 1 + _NEIGHBOURS)])
    is_labels, odd = not at and continues(cells.labels, row, profile), oddity(row, profile, is_first=not at)
    if not (is_labels or odd):
        return rows
    first, where = row[filled(row)[0]].strip(), place(cells.file, cells.lines[at])
    if _has_fault(rows, at):
        hint = f"; if that row is not data, list {quoted(first)} under `skip_rows`"
        return replace(rows, faults=[f._replace(cause=f.cause + hint) if [*f.rows] == [at] else f for f in rows.faults])
    if is_labels:
        labels = listed([quoted(x) for x in joined([cells.labels, row], 0, 1) if x and x not in cells.labels], 4)
        advice = f"If it is, declare columns by joined labels like {labels}, or set `units_row: true` to skip it"
        raise Ambiguous(f"{where} looks like another row of the header. {advice}; {_IF_DATA}", "units_row", True)
    if odd >= Oddity.LIKELY:
        raise Ambiguous(
            f"{where}, which starts with {quoted(first)}, is unlike the other rows. "
            f"If it is not data, list that under `skip_rows`; {_IF_DATA}",
            "skip_rows",
            (first,),
            is_proven=odd is Oddity.SURE,
        )
    return rows


def _require_same_table(cells: Cells, rows: Rows, at: int) -> None:
    """Hold labels that come after rows of data, and a heading that stands apart."""
    following = [*_whole(cells, at, at + 6)]
    is_apart = at in cells.after_blank
    titles = next((count for count, row in enumerate(following) if len(filled(row)) > 1), None) if is_apart else 0
    if titles is None or (has_figure(following[titles]) and not (titles or _may_be_years(following[titles]))):
        return
    row, below = following[titles], Profile([*_whole(cells, at + titles + 1, at + titles + 1 + _NEIGHBOURS)])
    above = Profile([*_whole(cells, at - _NEIGHBOURS, at)])
    clashes, own = above.clashes(row), set(below.clashes(row))
    is_wordy = len(filled(row)) > 1 and (not above.fits(row) or counts_up(row, below))
    has_other_kinds = bool(own - set(above.figures)) or bool(below.rows and above.figures.keys() - below.figures.keys())
    shares_label = any(folded(row[x][:200]) == folded(cell_at(cells.labels, x)[:200]) for x in filled(row))
    is_even = all(filled(other) == filled(cells.labels) for other in above.rows)
    is_other_width = is_even and bool(below.rows) and filled(row) == filled(below.rows[0]) != filled(cells.labels)
    words = len({row[x].strip() for x in own.union(clashes)})
    signs = min(words, 2) + is_apart + shares_label + (words > 0 and has_other_kinds) + (is_apart and is_other_width)
    signs += is_apart and bool(above.fits(row))
    is_all_labels = words == len(above.figures) > 1 and not any(map(has_digit, row))
    is_bad_row = _has_fault(rows, at) and not (is_apart or is_all_labels)  # and as such it is not loaded anyway
    start = following[0][filled(following[0])[0]].strip() if filled(following[0]) else ""
    where = place(cells.file, cells.lines[at])
    if is_wordy and signs >= 2 + is_bad_row and (below.rows or not _has_fault(rows, at)):
        raise Ambiguous(
            f"{where} seems to start another table, labelled {listed([quoted(row[x]) for x in filled(row)], 4)}. Ask "
            f"for one table in each file; or, to read only the upper, set `table_until: {quoted(start)}`; {_IF_DATA}",
            "table_until",
            start,
        )
    if titles and kind_of(start) is Kind.WORD and sum(len(filled(other)) == 1 for other in above.rows) < 3:
        advice = f"If it is one, list it under `skip_rows`, or set `table_until` if another table follows; {_IF_DATA}"
        raise Ambiguous(f"{where}: {quoted(start)} stands apart, like a heading. {advice}", "skip_rows", (start,))


def _require_no_headings(cells: Cells, rows: Rows) -> None:
    """A row with one value is data, unless that is written unlike the values of the fuller rows around it."""
    assert cells.whole
    table = rows.raw
    if table.num_columns < 2 or sum(not column.null_count for column in table.columns) > 1:
        return
    counts = sum(as_mask(column.is_valid()).astype(int) for column in table.columns[:_NEIGHBOURS])
    lone = {int(at): cells.whole(at) for at in np.flatnonzero(counts == np.ones(1))[:_MOST_SUSPECTS]}
    lone = {at: row for at, row in lone.items() if len(filled(row)) == 1 and words_in(row)}
    for at, row in lone.items():
        if at + 1 in lone or at + 1 == table.num_rows or _has_fault(rows, at):
            continue  # notes at the end, and bad rows, have checks of their own
        others = [other for other in _whole(cells, at - _NEIGHBOURS, at + _NEIGHBOURS) if len(filled(other)) > 1]
        column, profile = filled(row)[0], Profile(others)
        usual = {_style(other[column]) for other in others if cell_at(other, column)}
        leads_groups = 0 in lone and len(lone) > 1 and len({_style(one[filled(one)[0]]) for one in lone.values()}) == 1
        is_marked = (leads_groups or any(_style(row[column])[:2])) and _style(row[column]) not in usual
        is_remark = profile.figures.get(column) is Kind.TIME and profile.is_pure(column)
        if len(others) > 2 and (is_marked or is_remark):
            texts = tuple(dict.fromkeys(map(words_in, lone.values()))) if leads_groups else (words_in(row),)
            raise Ambiguous(
                f"{place(cells.file, cells.lines[at])}: {quoted(words_in(row))} stands alone, like a heading or a "
                f"remark. If it is one, list it under `skip_rows`; {_IF_DATA}",
                "skip_rows",
                texts,
            )


def _style(cell: str) -> tuple[bool, ...]:
    """Return the marks of a remark and of a heading, and then what may set a heading off."""
    return cell.startswith("# "), cell.rstrip().endswith(":"), cell.isupper(), cell[:1].isspace()


def _require_no_summary(cells: Cells) -> None:
    """Hold a few named figures below the only blank line, if no row above fills the same columns."""
    at, count = next(iter(cells.after_blank), 0), len(cells.lines)
    if len(cells.after_blank) > 1 or at < 3 or count - at > _MOST_APART:
        return
    above, below = [set(filled(row)) for row in _whole(cells, at - _NEIGHBOURS, at)], [*_whole(cells, at, count)]
    usual = set.intersection(*above)
    if all(words_in(row) and has_figure(row) and not usual <= set(filled(row)) for row in below):
        start = below[0][filled(below[0])[0]].strip()
        raise Ambiguous(
            f"{place(cells.file, cells.lines[at])}: {quoted(start)} stands apart, and lacks values that the rows above "
            f"have, like a summary. If it is one, set `table_until: {quoted(start)}`; {_IF_DATA}",
            "table_until",
            start,
        )


def _may_be_years(row: Row) -> bool:
    return all(re.fullmatch(r"(19|20)\d\d", cell.strip()) for cell in row if kind_of(cell) in FIGURES)


def _require_no_remark(row: WholeRow, rows: Rows) -> None:
    first, *others = [cell.strip() for cell in row.cells if cell.strip()] or [""]
    if any(map(has_digit, others)) and _TRAILER_LABEL.fullmatch(bare_label(first)):
        kind, setting = "a trailer", "trailer"
    elif not others and len(row.cells) > 1 and (FOOTNOTE.match(first) or _is_remark(first, rows)):
        kind, setting = "a footnote", "footnotes"
    else:
        return
    raise Ambiguous(
        f"{place(rows.file, row.line)}: the last row, which starts with {quoted(first)}, looks like {kind}. "
        f"If it is one, set `{setting}`; if it is data, set `keep_last_row: true`.",
        setting,
    )


def _is_remark(text: str, rows: Rows) -> bool:
    """Say whether lone cells end a table that has no other: as a sentence, or as words after its only blank line."""
    if kind_of(text) is not Kind.WORD or not len(rows.lines):
        return False
    is_full = sum(as_mask(column.is_valid()).astype(int) for column in rows.table.columns) > np.ones(1)
    body = int(np.count_nonzero(is_full))
    if body < 2 or body == len(is_full) or not is_full[:body].all():
        return False
    is_tall = any("\n" in str(value) for value in rows.table.slice(body - 1, 1).to_pylist()[0].values())
    gaps = np.flatnonzero(np.diff(rows.lines[: body + 1]) > 1)
    return (gaps.tolist() == [body - 1] and not is_tall) or (len(text.split()) >= _SENTENCE and text.endswith("."))


def _looks(row: Row) -> list[object]:
    return [_signs(cell) if (kind := kind_of(cell)) is Kind.NUMBER else kind for cell in row]


def _signs(figure: str) -> str:
    """Return what stands around a number, such as brackets or a percent sign."""
    return re.sub(r"[^()%]", "", figure)
