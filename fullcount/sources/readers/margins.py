"""The rows below a header that are not data: blank, the header again, units, totals, footnotes and the trailer."""

import re
from collections.abc import Sequence

from fullcount.errors import BadInput, DamagedInput
from fullcount.project.columns import NUMBER_TYPES, folded
from fullcount.project.feed import Feed
from fullcount.sources.readers.header import Header, Names
from fullcount.sources.readers.rows import Ambiguous, Tally, WholeRow, place
from fullcount.wording import quoted

_GAP = r"""[\s,;|"']"""


def literal(text: str) -> str:
    """Return a pattern, for both `re` and RE2, in which spacing, quotes and separators may differ."""
    return f"{_GAP}+".join(re.escape(word) for word in re.split(f"{_GAP}+", text))


def bare_label(cell: str) -> str:
    return folded(cell[:200]).rstrip(":")


def _comparable(cells: list[str]) -> list[str]:
    labels = [folded(cell[:1000]) or cell.strip() for cell in cells]
    if cells and cells[0].startswith('\ufeff"'):  # the byte order mark of a file that was appended hid this quote
        labels[0] = labels[0].strip('"')
    while labels and not labels[-1]:
        labels.pop()
    return labels


def _wording(cells: Sequence[str]) -> str:
    """Titles differ from page to page by their dates and numbers."""
    return re.sub(r'[\d"]', "", folded("".join(cells)[:1000]))


class Margins:
    def __init__(self, header: Header, file: str, feed: Feed, tally: Tally) -> None:
        self._header, self._file, self._feed, self._tally = header, file, feed, tally
        self._labels = _comparable(header.labels)
        self._declared = {folded(header.labels[at]) for at in header.positions.values()} - {""}
        self._names = Names(feed.columns)
        self._titles = {wording for row in header.titles if (wording := _wording(row))} if header.width > 1 else set()
        self.header_line = 0  # of the last repeated header
        self._awaits_units = feed.units_row
        self._ended_by: tuple[str, int] | None = None
        self._totals: list[WholeRow] = []
        self._trailer = None
        # How the declared rows begin, so that a reader need show only such rows to `skips`.
        self.beginnings = [literal(text.strip()) for text in feed.footnotes]
        self._footnote = re.compile("|".join(self.beginnings), re.IGNORECASE) if feed.footnotes else None
        if feed.total_row and not feed.total_row.label:
            self.beginnings.append(r"[-+($€£]*\d")
        elif feed.total_row:
            self.beginnings.append(r"[\s_-]*".join(map(re.escape, bare_label(feed.total_row.label))))
        if feed.trailer:
            before, after = (".*".join(map(literal, half.split("*"))) for half in feed.trailer.strip().split("{rows}"))
            self.beginnings.append(rf"{before}\d[\d., ]*{after}{_GAP}*$")
            self._trailer = re.compile(rf"{before}(?<![\d.,])(\d{{1,3}}(?:[., ]\d{{3}})+|\d{{1,18}}){after}", re.I)

    @property
    def wants_every_row(self) -> bool:
        return self._awaits_units or self._ended_by is not None

    def skips(self, cells: list[str], line: int) -> bool:
        """Count the row under its reason if it is not data. Rows must come in order."""
        if reason := self._reason(cells, line):
            self._tally.skipped[reason] += 1
        return bool(reason)

    def is_only_header(self, cells: list[str]) -> bool:
        """Say whether the row repeats the header, and bears on no other row."""
        return not self._feed.units_row and _comparable(cells) == self._labels

    def skips_title(self, cells: list[str]) -> bool:
        """Count a row that stands just above a repeated header, if it is one of the titles again."""
        if is_title := bool(self._titles) and _wording(cells) in self._titles and not self._is_full(cells):
            self._tally.skipped["title"] += 1
        return is_title

    def take_totals(self) -> list[WholeRow]:
        totals, self._totals = self._totals, []
        return totals

    def require_trailer(self) -> None:
        if self._trailer and not (self._ended_by and self._ended_by[0] == "trailer"):
            raise DamagedInput(
                f"{self._file} has no trailer like {quoted(self._feed.trailer)}, so its end was probably cut off. "
                "Ask for the file again."
            )

    def _reason(self, cells: list[str], line: int) -> str | None:
        filled = [cell.strip() for cell in cells if cell.strip()]
        if not filled:
            return "blank"
        if self._awaits_units:
            self._awaits_units = False
            return "units"
        if self._is_header(cells, line):
            self._awaits_units, self.header_line = self._feed.units_row, line
            return "repeated header"
        may_be_trailer = self._feed.trailer != "{rows}" or len(filled) == 1 < self._header.width
        if self._trailer and may_be_trailer and (match := self._trailer.fullmatch(" ".join(filled)[:1000])):
            self._tally.stated_rows = (self._tally.stated_rows or 0) + int(re.sub("[., ]", "", match[1]))
            self._ended_by = ("trailer", line)
            return "trailer"
        if self._is_total(cells, filled[0]):
            self._totals.append(WholeRow(line, cells, self._header.declared(cells)))
            return "total"
        is_prose = self._ended_by and self._footnote and len(filled) == 1 < self._header.width
        if is_prose or (self._footnote and self._footnote.match(" ".join(filled))):
            self._ended_by = self._ended_by or ("footnote", line)
            return "footnote"
        if self._ended_by:
            kind, end = self._ended_by
            raise BadInput(
                f"{place(self._file, line)}: {quoted(' '.join(filled))} follows the {kind} on line {end:,}, which "
                "should end the table. If it is a footnote, add its beginning to `footnotes`."
            )
        return None

    def _is_full(self, cells: list[str]) -> bool:
        return sum(bool(cell.strip()) for cell in cells) >= self._header.width

    def _is_total(self, cells: list[str], first: str) -> bool:
        if self._feed.total_row is None:
            return False
        if self._feed.total_row.label:
            return bare_label(first) == bare_label(self._feed.total_row.label)
        declared = self._header.declared(cells).items()
        others = [text.strip() for name, text in declared if self._feed.columns[name].type not in NUMBER_TYPES]
        return bool(others) and not any(others) and not any(map(str.isalpha, first))

    def _is_header(self, cells: list[str], line: int) -> bool:
        labels = _comparable(cells)
        if labels == self._labels:
            return True
        named = [self._names.of(label) or label for label in labels]
        if len(self._declared) > 1 and named == [self._names.of(label) or label for label in self._labels]:
            return True
        is_reordered = len(self._declared) > 1 and self._header.positions.keys() <= set(named)
        if is_reordered or sorted(labels) == sorted(self._labels):
            raise Ambiguous(
                f"{place(self._file, line)} is a second header, with other columns or in another order. "
                "Ask for one table in each file."
            )
        return False
