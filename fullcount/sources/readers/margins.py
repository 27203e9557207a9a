"""The rows below a header that are not data: blank, the header again, units, totals, footnotes and the trailer."""

import re
from collections.abc import Sequence

from fullcount.errors import BadInput, DamagedInput
from fullcount.project.columns import NUMBER_TYPES, folded
from fullcount.project.feed import Feed
from fullcount.sources.readers.header import GAP, Header, Names, literal, looks_like_data
from fullcount.sources.readers.kinds import Kind, has_figure, is_prose, kind_of, numbers_columns, words_in
from fullcount.sources.readers.rows import Ambiguous, Tally, WholeRow, place
from fullcount.wording import quoted


def bare_label(cell: str) -> str:
    """Leave out a colon, and the marks that point to footnotes."""
    return folded(cell[:200]).rstrip(":.*†")


def _wildcard(label: str) -> str:
    """Return a pattern for a row's words, each followed by one space, in which * stands for any words."""
    return "".join("(?:.* )?" if word == "*" else rf"{re.escape(word)}\W* " for word in label.split())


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
        self._names = Names.of_feed(feed)
        self._upper_rows = [_comparable(list(row)) for row in header.rows]
        self._words = set(self._labels).union(*self._upper_rows)
        self._titles = {wording for row in header.titles if (wording := _wording(row))} if header.width > 1 else set()
        self.header_line = 0  # of the last repeated header
        self._awaits_units, self._is_past_table = feed.units_row, False
        self._ended_by: tuple[str, int] | None = None
        self._totals: list[WholeRow] = []
        self._trailer = None
        # How the declared rows begin, so that a reader need show only such rows to `skips`.
        self.beginnings = [literal(text.strip()) for text in feed.footnotes]
        self._footnote = re.compile("|".join(self.beginnings), re.IGNORECASE) if feed.footnotes else None
        self._until = re.compile(literal(feed.table_until.strip()), re.IGNORECASE) if feed.table_until else None
        self.beginnings += [self._until.pattern] if self._until else []
        labels = feed.total_row.labels if feed.total_row else ()
        patterns = [label for label in labels if "*" in label.split()]
        self._listed = set(map(bare_label, feed.skip_rows))
        self._total_labels = {bare_label(label) for label in labels if label not in patterns}
        self._total_words = re.compile("|".join(map(_wildcard, patterns)), re.IGNORECASE) if patterns else None
        for label in self._listed | self._total_labels:
            self.beginnings.append("".join(rf"\PL*{re.escape(sign)}" for sign in label) if label else r"[-+($€£]*\d")
        self.beginnings += [f"(?s:.*){re.escape(max(pattern.split(), key=len))}" for pattern in patterns]
        self.beginnings += [""] if feed.total_row and feed.total_row.without else []
        if feed.trailer:
            before, after = (".*".join(map(literal, half.split("*"))) for half in feed.trailer.strip().split("{rows}"))
            self.beginnings.append(rf"{before}\d[\d., ]*{after}{GAP}*$")
            self._trailer = re.compile(rf"{before}(?<![\d.,])(\d{{1,3}}(?:[., ]\d{{3}})+|\d{{1,18}}){after}", re.I)

    @property
    def wants_every_row(self) -> bool:
        return self._awaits_units or self._is_past_table or self._ended_by is not None

    def skips(self, cells: list[str], line: int) -> bool:
        """Count the row under its reason if it is not data. Rows must come in order."""
        if reason := self._reason(cells, line):
            self._tally.skip(reason, place(self._file, line), cells)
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
        if self._is_past_table or (self._until and self._until.match(" ".join(filled))):
            self._is_past_table = True
            return "other table"
        if self._awaits_units:
            is_full = has_figure(cells) and self._is_full(cells) and not numbers_columns(cells)
            if is_full and looks_like_data(cells, self._header, self._feed):
                raise Ambiguous(
                    f"{place(self._file, line)} should give units, and looks like a row of the table. "
                    "If only some files have such a line, list it under `skip_rows`, and remove `units_row`."
                )
            self._awaits_units = False
            return "units"
        if bare_label(filled[0]) in self._listed:
            return "listed"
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
        goes_on = self._ended_by and self._footnote and len(filled) == 1 < self._header.width
        if goes_on or self._is_footnote(cells, filled):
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

    def _is_footnote(self, cells: list[str], filled: list[str]) -> bool:
        """A whole row of figures is data, though its name begins as a footnote does, like *Selby."""
        if not (self._footnote and (match := self._footnote.match(" ".join(filled)))):
            return False
        numbers = sum(kind_of(cell) is Kind.NUMBER for cell in filled[1:])
        is_row = match.end() < len(filled[0]) and numbers > any(map(str.isalpha, match[0])) and not is_prose(cells)
        return not (is_row and self._is_full(cells) and looks_like_data(cells, self._header, self._feed))

    def _is_total(self, cells: list[str], first: str) -> bool:
        if self._feed.total_row is None:
            return False
        words = words_in(cells)
        if ({bare_label(first), bare_label(words)} - {""}) & self._total_labels:
            return True
        if (
            self._total_words
            and has_figure(cells)
            and self._total_words.fullmatch(" ".join([*words[:1000].split(), ""]))
        ):
            return True
        if self._feed.total_row.without is None and "" not in self._total_labels:
            return False
        declared = self._header.declared(cells)
        if has_figure(cells) and not declared.get(self._feed.total_row.without or "", "absent").strip():
            return True
        if "" not in self._total_labels or words:
            return False
        others = [text.strip() for name, text in declared.items() if self._feed.columns[name].type not in NUMBER_TYPES]
        return bool(others) and not any(others)

    def _is_header(self, cells: list[str], line: int) -> bool:
        firsts = [cell for cell in cells if cell.strip()][:3]
        if not any(self._names.of(cell) or self._words.intersection(_comparable([cell])) for cell in firsts):
            return False
        labels = _comparable(cells)
        if labels == self._labels or labels in self._upper_rows:
            return True
        named = [self._names.of(cell) or label for cell, label in zip(cells, labels, strict=False)]
        own = [self._names.of(cell) or label for cell, label in zip(self._header.labels, self._labels, strict=False)]
        if len(self._declared) > 1 and named == own:
            return True
        is_reordered = len(self._declared) > 1 and self._header.positions.keys() <= set(named)
        if is_reordered or sorted(labels) == sorted(self._labels):
            raise Ambiguous(
                f"{place(self._file, line)} is a second header, with other columns or in another order. "
                "Ask for one table in each file."
            )
        return False
