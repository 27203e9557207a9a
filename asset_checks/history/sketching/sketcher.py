"""Take a partition's batches, and give its sketch. Equal rows give an equal sketch, however they were batched."""

from collections.abc import Collection
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from asset_checks.history.sketch import Scale, Sketch
from asset_checks.history.sketching.columns import Column
from asset_checks.history.sketching.looks import look_of
from asset_checks.history.sketching.marks import Marks
from asset_checks.history.sketching.rosters import LONGEST_NAME, RosterCount, roster_columns
from asset_checks.history.sketching.rulers import Ruler, rulers_of
from fullcount.periods import Interval
from fullcount.sources.readers.arrays import in_one_piece

MOST_COLUMNS = 512
_HEAD_ROWS, _HEAD_CELLS = 16_384, 1_000_000
_SAMPLE_ROWS = 4096
_GOLDEN = np.uint32(0x9E3779B9)  # its multiples spread evenly, and fall in step with no pattern of rows


class Sketcher:
    """The first rows decide which columns are followed through all rows. The looks come from a sample."""

    def __init__(self, interval: Interval, zone: ZoneInfo, segments: Collection[str]) -> None:
        self._interval, self._zone, self._segments = interval, zone, segments
        self._head: list[pa.Table] = []
        self._rows = 0
        self._is_started = False
        self._marks: dict[Ruler, Marks] = {}
        self._rosters: dict[str, RosterCount] = {}
        self._sample, self._last = _Sample(), pa.table({})

    def add(self, table: pa.Table) -> None:
        if not table.num_rows:
            return
        table = table.select(range(MOST_COLUMNS)) if table.num_columns > MOST_COLUMNS else table
        self._rows, self._last = self._rows + table.num_rows, table
        if not self._is_started:
            self._head.append(table)
            enough = min(_HEAD_ROWS, _HEAD_CELLS // table.num_columns)
            if self._rows <= enough:
                return
            table, self._head = pa.concat_tables(self._head), []
            self._start(_columns(table.slice(0, enough)), is_whole=False)
        self._sample.add(table)
        self._follow(table, {})

    def sketch(self, delivered: Collection[str]) -> Sketch:
        if not self._rows:
            return Sketch()
        if self._is_started:
            columns = _columns(self._sample.table())
        else:
            table = pa.concat_tables(self._head) if len(self._head) > 1 else self._head[0]
            columns = _columns(table)
            self._start(columns, is_whole=True)
            self._follow(table, columns)
        marks = self._marks.items()
        axes = {ruler.column: axis for ruler, own in marks if ruler.scale and (axis := own.axis(ruler.scale))}
        series = {ruler.column: found for ruler, own in marks if not ruler.scale and (found := own.series())}
        counters = {name for name, found in series.items() if 2 * found.distinct > found.length}
        counts = self._rosters
        rosters = {name: roster for name, own in counts.items() if (roster := own.roster(len(counts), columns[name]))}
        looks = {name: look_of(column, name in counters) for name, column in columns.items() if name in delivered}
        return Sketch(looks, axes, series, rosters, self._last_row())

    def _start(self, columns: dict[str, Column], is_whole: bool) -> None:
        self._is_started, some = True, list(columns.values())
        self._marks = {ruler: Marks() for ruler in rulers_of(some, self._interval, self._zone, is_whole)}
        self._rosters = {name: RosterCount() for name in roster_columns(some, self._segments, is_whole)}

    def _follow(self, table: pa.Table, columns: dict[str, Column]) -> None:
        for ruler, marks in self._marks.items():
            marks.add(ruler.read(columns[ruler.column].array if columns else in_one_piece(table[ruler.column])))
        for name, roster in self._rosters.items():
            if roster.is_open:
                roster.add(columns.get(name) or Column(name, in_one_piece(table[name])))

    def _last_row(self) -> dict[str, str | int | None]:
        row: dict[str, str | int | None] = {}
        for name in (*self._rosters, *(ruler.column for ruler in self._marks if ruler.scale is Scale.TEXT)):
            value = self._last[name][-1].as_py()
            row[name] = None if value is None else str(value)[:LONGEST_NAME]
        for ruler in self._marks:
            if ruler.scale and ruler.column not in row:
                row[ruler.column] = next(iter(ruler.read(in_one_piece(self._last[ruler.column])[-1:]).tolist()), None)
        return row


class _Sample:
    """Keeps the rows whose number draws a low ticket. The longer the table, the lower it must be."""

    def __init__(self) -> None:
        self._parts: list[pa.Table] = []
        self._tickets = np.empty(0, np.uint32)
        self._seen = 0

    def add(self, table: pa.Table) -> None:
        tickets = np.arange(self._seen, self._seen + table.num_rows).astype(np.uint32) * _GOLDEN
        self._seen += table.num_rows
        drawn = (tickets <= self._highest()).nonzero()[0]
        self._parts.append(table.take(drawn))
        self._tickets = np.concatenate([self._tickets, tickets[drawn]])
        if len(self._tickets) > 4 * _SAMPLE_ROWS:
            self.table()

    def table(self) -> pa.Table:
        kept = (self._tickets <= self._highest()).nonzero()[0]
        self._parts, self._tickets = [pa.concat_tables(self._parts).take(kept)], self._tickets[kept]
        return self._parts[0]

    def _highest(self) -> int:
        return (2**32 - 1) * _SAMPLE_ROWS // max(self._seen, _SAMPLE_ROWS)


def _columns(table: pa.Table) -> dict[str, Column]:
    return {
        name: Column(name, in_one_piece(cells)) for name, cells in zip(table.column_names, table.columns, strict=True)
    }
