"""Which decimal mark or order of day and month each column of a file follows: by its setting, or by its values."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import pyarrow as pa

from fullcount.project.columns import NUMBER_TYPES, TIME_TYPES, Column, ColumnType
from fullcount.project.reading import Reading
from fullcount.sources.readers.arrays import in_one_piece
from fullcount.sources.readers.distinct import Distinct
from fullcount.sources.readers.rows import Ambiguous, Cells, place
from fullcount.sources.readers.typed_input import simplified
from fullcount.wording import quoted

_POINT, _COMMA = frozenset("."), frozenset(",")


class _Witness(NamedTuple):
    allows: frozenset[str]
    text: str
    place: str


def shown_by(texts: pa.Array, column: Column, reading: Reading) -> set[str]:
    """Return the decimal marks or date orders that some value proves. Two mean that the values conflict."""
    clues = Distinct(texts, column, reading).spellings.clues()
    return {str(*clue.allows) for clue in clues if len(clue.allows) == 1}


class Conventions:
    def __init__(
        self, columns: Mapping[str, Column], reading: Reading, look_ahead: Callable[[], Iterator[Cells]] | None
    ) -> None:
        """`look_ahead` reads the file afresh, as text. It is called once at most, and only if it must be."""
        self._columns, self._reading, self._look_ahead = columns, reading, look_ahead
        self._witnesses: dict[str, dict[frozenset[str], _Witness]] = {name: {} for name in columns}
        self._doubts: dict[str, list[_Witness]] = {}
        self._presumed: set[str] = set()
        self._has_comma = False
        self._marks_shown: set[frozenset[str]] = set()

    def takes_point(self, name: str, is_presumed: bool) -> bool:
        if self._reading.decimal_mark:
            return self._reading.decimal_mark == "."
        return _POINT in self._witnesses[name] or (is_presumed and not self._has_comma)

    def note_point(self, name: str) -> None:
        """Record that the column was read with a point, without a look at whether its values prove one."""
        if not self._reading.decimal_mark and _POINT not in self._witnesses[name]:
            self._presumed.add(name)

    def review(self, presumes_point: bool) -> None:
        """Once a comma has turned up among numbers, check the rows that were already read with a point."""
        if not (self._has_comma and self._presumed and self._look_ahead):
            return
        self._survey(self._look_ahead())
        for name in sorted(self._presumed):
            misread = [doubt for doubt in self._doubts.get(name, ()) if "." in doubt.text]
            if self.choose(name, presumes_point) == "," and misread:
                self._add(name, misread[0]._replace(allows=_POINT))

    def learn(self, name: str, distinct: Distinct, cells: Cells) -> None:
        if self._declared(name):
            return
        for clue in distinct.spellings.clues():
            text, line = distinct.texts[clue.at].as_py(), cells.lines[distinct.first_row(clue)]
            witness = _Witness(clue.allows, text, place(cells.file, line))
            self._add(name, witness)
            self._has_comma |= "," in text and self._columns[name].type in NUMBER_TYPES
            if clue.is_doubtful and len(doubts := self._doubts.setdefault(name, [])) < 2:
                doubts += [witness] if all(("," in text) != ("," in other.text) for other in doubts) else []

    def choose(self, name: str, presumes_point: bool) -> str | None:
        if declared := self._declared(name):
            return declared
        if self._unsettled(name, presumes_point) and self._look_ahead:
            self._survey(self._look_ahead())
        allowed = self._allowed(name)
        if doubt := self._unsettled(name, presumes_point):
            raise self._held(name, f"{doubt.place}, column {name}: {quoted(doubt.text)} can be read in two ways")
        if allowed == _POINT | _COMMA:
            self.note_point(name)
            return "."
        return max(allowed, default=None)

    def _declared(self, name: str) -> str | None:
        return self._reading.date_order if self._columns[name].type in TIME_TYPES else self._reading.decimal_mark

    def _allowed(self, name: str) -> frozenset[str]:
        return frozenset.intersection(*self._witnesses[name]) if self._witnesses[name] else frozenset()

    def _unsettled(self, name: str, presumes_point: bool) -> _Witness | None:
        if len(self._allowed(name)) < 2:
            return None
        # 1.234 alone is a fraction where points are usual, but 1,234 alone is never sure.
        # Nor is 1.000 among integers, which is as likely a thousand.
        presumes_point = presumes_point and self._columns[name].type is not ColumnType.INTEGER
        is_usual = _COMMA not in self._marks_shown and (presumes_point or _POINT in self._marks_shown)
        is_lenient = is_usual and self._columns[name].type in NUMBER_TYPES
        return next((doubt for doubt in self._doubts.get(name, ()) if "," in doubt.text or not is_lenient), None)

    def _add(self, name: str, witness: _Witness) -> None:
        witnesses = self._witnesses[name]
        witnesses.setdefault(witness.allows, witness)
        self._marks_shown.add(witness.allows)
        if not self._allowed(name):
            other = min(
                (w for w in witnesses.values() if w is not witness), key=lambda w: len(w.allows & witness.allows)
            )
            finding = f"{quoted(witness.text)} disagrees with {quoted(other.text)} ({other.place})"
            raise self._held(name, f"{witness.place}, column {name}: {finding}")

    def _survey(self, batches: Iterator[Cells]) -> None:
        self._look_ahead = None
        for cells in batches:
            for name in cells.raw.column_names:
                column = self._columns[name]
                is_open = len(self._allowed(name)) != 1 or name in self._presumed
                if is_open and column.type in (*NUMBER_TYPES, *TIME_TYPES):
                    texts = simplified(in_one_piece(cells.raw[name]))
                    if pa.types.is_string(texts.type):
                        self.learn(name, Distinct(texts, column, self._reading), cells)

    def _held(self, name: str, finding: str) -> Ambiguous:
        if self._columns[name].type in TIME_TYPES:
            advice = "Set the feed's `date_order` to day_first, month_first or year_first, or the column's `format`."
            return Ambiguous(f"{finding}. {advice}", "date_order")
        return Ambiguous(f'{finding}. Set the feed\'s `decimal_mark` to "." or ",".', "decimal_mark")
