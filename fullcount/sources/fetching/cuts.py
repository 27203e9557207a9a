"""Divide a table's rows among periods by one column, in the database and again as they arrive."""

from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import case, or_

from fullcount.periods import Interval
from fullcount.sources.fetching.snapshot import Expression

_DAY = timedelta(days=1)


class Cuts:
    def __init__(
        self, column: Expression, sample: date | str, periods: Mapping[str, Interval], zone: ZoneInfo, own: ZoneInfo
    ) -> None:
        """`sample` is one of the column's values. Dates are in `zone`, and times without an offset in `own`."""
        self._column, self._sample, self._zone, self._own = column, sample, zone, own
        self.keys, self._periods = list(periods), list(periods.values())

    def condition(self) -> Expression:
        runs: list[list[datetime]] = []
        for period in self._periods:
            if runs and runs[-1][1] == period.start:
                runs[-1][1] = period.end
            else:
                runs.append([period.start, period.end])
        bounds = ((self._bound(start, -_DAY), self._bound(end, 2 * _DAY)) for start, end in runs)
        return or_(*((self._column >= start) & (self._column < end) for start, end in bounds))

    def position(self, at: range | None = None) -> Expression:
        """Return the place of a row's period among the keys, by halving. The row must meet the condition."""
        at = at or range(len(self.keys))
        if len(at) == 1:
            return case((self._column.is_not(None), at[0]))
        middle = len(at) // 2
        is_before = self._column < self._bound(self._periods[at[middle]].start)
        return case((is_before, self.position(at[:middle])), else_=self.position(at[middle:]))

    def divide(self, table: pa.Table, name: str) -> Iterator[tuple[str, pa.Table]]:
        """A row of no period is left out."""
        values, edges = table[name].combine_chunks(), [end for one in self._periods for end in (one.start, one.end)]
        if pa.types.is_string(values.type):
            distinct = pc.dictionary_encode(values)
            instants = np.array([self._instant(text) for text in distinct.dictionary.to_pylist()])
            found = np.searchsorted([edge.timestamp() for edge in edges], instants, "right")[distinct.indices]
        else:
            bounds = pa.array([self._bound(edge) for edge in edges], values.type)
            found = np.searchsorted(bounds.to_numpy(False), values.to_numpy(False), "right")
        if (found[1:] < found[:-1]).any():
            order = np.argsort(found.astype(np.int16), kind="stable")
            table, found = table.take(order), found[order]
        starts = np.searchsorted(found, np.arange(1, len(edges) + 1))
        for key, start, stop in zip(self.keys, starts[::2], starts[1::2], strict=True):
            if stop > start:
                yield key, table.slice(start, stop - start)

    def _bound(self, moment: datetime, margin: timedelta = timedelta(0)) -> Any:
        """Text is compared by its date alone, with a margin for any offset, and `divide` then cuts it exactly."""
        if isinstance(self._sample, str):
            return str(moment.date() + margin)
        if not isinstance(self._sample, datetime):
            return moment.astimezone(self._zone).date()
        return moment.astimezone(UTC) if self._sample.tzinfo else moment.astimezone(self._own).replace(tzinfo=None)

    def _instant(self, text: str) -> float:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            return float("inf")  # it is among the undated rows
        return moment.replace(tzinfo=moment.tzinfo or (self._own if ":" in text else self._zone)).timestamp()
