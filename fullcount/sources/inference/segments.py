"""Propose segments: a column whose values have been there in every partition."""

from collections.abc import Mapping

import pyarrow as pa

from fullcount.project.columns import Column, ColumnType
from fullcount.sources.inference.labels import mentions, word_list

_MOST_VALUES = 400
_LEAST_PARTITIONS, _LEAST_FOR_A_LAPSE = 3, 10
# Rows go missing by who sends them, so these make better segments than a status or a kind.
_SENDERS = word_list("""
    lab laboratory site store shop branch office plant depot warehouse hospital station sensor source origin
    region regione regiao state estado uf province provincia country county district area city municipality
    bundesland land kanton canton departement dep wojewodztwo kraj prefecture 都道府県
""")


class SegmentWatch:
    def __init__(self, columns: Mapping[str, Column]) -> None:
        names = [name for name, column in columns.items() if column.type is ColumnType.TEXT and column.required]
        self._now: dict[str, set[str]] = {name: set() for name in names}
        self._before: dict[str, set[str]] = {name: set() for name in names}
        self.lapses: dict[str, list[tuple[str, str]]] = {name: [] for name in names}  # partition, a missing value
        self._partitions = 0

    def add(self, table: pa.Table) -> None:
        for name, values in list(self._now.items()):
            distinct = table[name].unique()
            values.update(distinct[: _MOST_VALUES + 1].to_pylist())
            if distinct.null_count or len(values) > _MOST_VALUES:
                del self._now[name]

    def close(self, partition: str, *, counts: bool) -> None:
        """End a partition. One that has a fault of its own does not count."""
        self._partitions += counts
        for name, values in list(self._now.items()):
            self._now[name] = set()
            if counts:
                self.lapses[name] += [(partition, value) for value in sorted(self._before[name] - values)[:1]]
                self._before[name] |= values
            if len(self.lapses[name]) > 1:
                del self._now[name]

    def best(self) -> str | None:
        """One lapse in a long history is the very fault that segments are there to catch."""
        may_lapse = self._partitions >= _LEAST_FOR_A_LAPSE
        steady = [name for name in self._now if len(self._before[name]) > 1 and (may_lapse or not self.lapses[name])]
        senders = [name for name in steady if mentions(name, _SENDERS)]
        # Failing those, the column that leads the table, if it has a record to stand on.
        leading = [name for name in steady if name == next(iter(self.lapses)) and len(self._before[name]) > 2]
        candidates = senders or [name for name in leading if may_lapse and not self.lapses[name]]
        return candidates[0] if candidates and self._partitions >= _LEAST_PARTITIONS else None
