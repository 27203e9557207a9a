"""Fetch one partition by calling the user's function, which may use the network."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from operator import index
from typing import Any

import pandas as pd
import pyarrow as pa

from fullcount.errors import FullcountError
from fullcount.project.feed import Feed
from fullcount.records import THE_SOURCE, Fetched
from fullcount.sources.fetching.landing import Landing
from fullcount.sources.fetching.objects import column_of
from fullcount.sources.fetching.protocol import Answer, Order
from fullcount.sources.readers.header import Names
from fullcount.sources.readers.rows import Tally
from fullcount.user_code.frames import from_frame
from fullcount.user_code.loader import load
from fullcount.user_code.time_arguments import time_arguments

_RECORDS_AT_ONCE = 20_000


def fetch(order: Order) -> Answer:
    assert order.feed.python
    ((partition, interval),) = order.periods.items()
    function = load(order.root, order.feed.python)
    known = time_arguments(partition, interval, order.zone)
    given = function(**{name: value for name, value in known.items() if name in inspect.signature(function).parameters})
    pages, landing = _Pages(order.feed), Landing(order.scratch)
    for table in pages.tables(given):
        landing.add(partition, table)
    return {partition: landing.source(partition, pages.about())}


class _Pages:
    def __init__(self, feed: Feed) -> None:
        self._columns, self._names = feed.columns, Names(feed)
        self._labels: dict[str, None] = {}
        self._total: int | None = None

    def tables(self, given: Any) -> Iterator[pa.Table]:
        records: list[Mapping[str, Any]] = []
        for page in self._until_its_total(given) if _has_pages(given) else [given]:
            if _is_a_table(page):
                yield self._of_a_table(from_frame(page) if isinstance(page, pd.DataFrame) else pa.table(page))
                continue
            # Copied, since a function may fill the same dict again.
            records += map(self._flat, page if isinstance(page, list | tuple) else [page])
            if len(records) >= _RECORDS_AT_ONCE:
                yield self._of_records(records)
                records = []
        yield self._of_records(records)

    def about(self) -> Fetched:
        """A page may leave out a column that it has no value for. Only all of them together must have it."""
        labels = list(self._labels)
        found = set(filter(None, map(self._names.of, labels)))
        if labels:
            self._names.require(found, labels, THE_SOURCE)
        absent = tuple(name for name in self._columns if labels and name not in found)
        return Fetched("", 0, absent, tuple(label for label in labels if not self._names.of(label)), self._total)

    def _until_its_total(self, pages: Any) -> Iterator[Any]:
        total = yield from pages
        try:
            self._total = None if total is None else int(total) if isinstance(total, str) else index(total)
        except (TypeError, ValueError):
            raise FullcountError(f"The function returned {total!r}. It may only return the total of rows.") from None

    def _flat(self, record: Any, path: str = "") -> dict[str, Any]:
        """A column named like customer.id is looked for inside the record's `customer`."""
        if not isinstance(record, Mapping):
            raise FullcountError(
                f"The function gave {type(record).__name__}. It must yield frames, Arrow tables or lists of dicts."
            )
        if not self._names.parents:
            return dict(record)
        flat: dict[str, Any] = {}
        for name, value in record.items():
            is_opened = isinstance(value, Mapping) and self._names.opens(f"{path}{name}")
            flat |= self._flat(value, f"{path}{name}.") if is_opened else {f"{path}{name}": value}
        return flat

    def _of_records(self, records: list[Mapping[str, Any]]) -> pa.Table:
        labels = self._matched(dict.fromkeys(label for record in records for label in record))
        return pa.table(
            {name: column_of(_values(records, labels.get(name, [])), column) for name, column in self._columns.items()}
        )

    def _of_a_table(self, table: pa.Table) -> pa.Table:
        labels = self._matched(table.column_names)
        if twice := next((found for found in labels.values() if found[1:]), None):
            self._names.match(twice, THE_SOURCE, Tally())
        nulls = pa.nulls(table.num_rows, pa.string())
        return pa.table({name: table[labels[name][0]] if name in labels else nulls for name in self._columns})

    def _matched(self, labels: Iterable[Any]) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        for label in labels:
            self._labels[str(label)] = None
            found.setdefault(self._names.of(str(label)) or "", []).append(label)
        found.pop("", None)
        return found


def _values(records: list[Mapping[str, Any]], labels: list[Any]) -> list[Any]:
    """Records may use different aliases of a column, but none may use two."""
    if len(labels) == 1:
        return [record.get(labels[0]) for record in records]
    given = [[record[label] for label in labels if record.get(label) is not None] for record in records]
    if any(value != values[0] for values in given for value in values[1:]):
        raise FullcountError(f"A row has different values for {' and '.join(map(str, labels))}, which are one column.")
    return [values[0] if values else None for values in given]


def _is_a_table(page: Any) -> bool:
    return hasattr(page, "__arrow_c_stream__") or hasattr(page, "__arrow_c_array__")


def _has_pages(given: Any) -> bool:
    return isinstance(given, Iterable) and not (isinstance(given, Mapping | str | bytes) or _is_a_table(given))
