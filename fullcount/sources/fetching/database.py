"""Fetch many partitions of a table or a query at once, in one snapshot with the database's own count."""

from datetime import date
from typing import Any, cast
from zoneinfo import ZoneInfo

import pyarrow as pa
from sqlalchemy import FromClause, Select, column, func, select, text

from fullcount.digests import digest_of
from fullcount.errors import FullcountError, TransientError
from fullcount.outside.checksums import checksum_of
from fullcount.outside.databases import POSTGRES, family_of, reaching, table_of, url_of
from fullcount.periods import UNPARTITIONED, Cadence, Interval
from fullcount.project.feed import Feed
from fullcount.records import Fetched
from fullcount.sources.fetching.cuts import Cuts
from fullcount.sources.fetching.landing import Landing
from fullcount.sources.fetching.postgres import postgres_snapshot
from fullcount.sources.fetching.protocol import Answer, Order
from fullcount.sources.fetching.snapshot import Expression, Snapshot, snapshot_of
from fullcount.sources.readers.header import Names
from fullcount.sources.readers.rows import Tally
from fullcount.wording import quoted


def fetch(order: Order) -> Answer:
    url = url_of(order.feed.database or "", order.root)
    with reaching(url), (postgres_snapshot if family_of(url) == POSTGRES else snapshot_of)(url) as snapshot:
        return _Reading(snapshot, order, family_of(url)).answer()


def source_of(table: str | None, query: str | None) -> FromClause:
    if table:
        return table_of(table)
    escaped = (query or "").strip().rstrip(";").replace(":", r"\:")  # else SQLAlchemy would see a parameter in ':a'
    return text(f"{escaped}\n").columns().subquery("source")  # the line's end closes a comment


class _Reading:
    def __init__(self, snapshot: Snapshot, order: Order, family: str) -> None:
        self._snapshot, self._order, self._feed, self._family = snapshot, order, order.feed, family
        self._source = source_of(order.feed.table, order.feed.query)
        labels, self._tally = snapshot.labels(self._source), Tally()
        positions = Names(order.feed).match(labels, order.feed.table or "the query", self._tally).positions
        self._columns: dict[str, Expression] = {name: column(labels[at]) for name, at in positions.items()}
        self._sample = self._one_date(order.feed) if order.feed.every else None

    def answer(self) -> Answer:
        order, feed = self._order, self._feed
        stamps = self._stamps(list(order.stamps)) if order.stamps else {}
        keys = [key for key in order.periods if key not in stamps or stamps[key] != order.stamps[key]]
        if not keys:
            return {}
        landing, absent = Landing(order.scratch), tuple(name for name in feed.columns if name not in self._columns)
        self._read(keys, landing)
        answer = {}
        for key in keys:
            undated = self._undated() if feed.every and order.has_newest and key == max(order.periods) else 0
            about = Fetched("", 0, absent, tuple(self._tally.ignored_columns), undated_rows=undated)
            answer[key] = landing.source(key, about, stamps.get(key, ""))
        return answer

    def _read(self, keys: list[str], landing: Landing) -> None:
        snapshot, declared, cuts = self._snapshot, self._feed.columns, self._cuts(keys)
        if self._feed.every and not cuts:
            return
        query = snapshot.exact(
            self._select(cuts, *self._columns.values()), self._columns.get(self._feed.date_column or "")
        )
        ((stated,),), rows = snapshot.rows(self._select(cuts, func.count())), 0
        for batch in snapshot.tables(query, {name: declared[name] for name in self._columns}):
            rows, nulls = rows + batch.num_rows, pa.nulls(batch.num_rows, pa.string())
            whole = pa.table({name: batch[name] if name in self._columns else nulls for name in declared})
            for key, part in cuts.divide(whole, self._feed.date_column or "") if cuts else [(UNPARTITIONED, whole)]:
                landing.add(key, part)
        if rows != stated:
            raise TransientError(f"The database counts {stated:,} rows for these partitions, but sent {rows:,}.")

    def _stamps(self, keys: list[str]) -> dict[str, str]:
        checksum, cuts = checksum_of(self._family, list(self._columns.values())), self._cuts(keys)
        if checksum is None or (self._feed.every and not cuts):
            return {}
        if cuts:
            query = self._select(cuts, cuts.position(), func.count(), checksum).group_by(text("1"))
            found = {cuts.keys[at]: sums for at, *sums in self._snapshot.rows(query)}
        else:
            found = {UNPARTITIONED: list(self._snapshot.rows(self._select(None, func.count(), checksum))[0])}
        return {key: digest_of(list(map(str, found.get(key, ()))))[:32] for key in keys}

    def _undated(self) -> int:
        is_undated = self._snapshot.is_undated(self._columns[self._feed.date_column or ""])
        return int(self._snapshot.rows(self._select(None, func.count()).where(is_undated))[0][0])

    def _cuts(self, keys: list[str]) -> Cuts | None:
        """Return None if the table is not partitioned, or has no dates at all."""
        if self._sample is None:
            return None
        periods = {key: cast(Interval, self._order.periods[key]) for key in keys}
        own = ZoneInfo(self._feed.timezone or "UTC")
        return Cuts(self._columns[self._feed.date_column or ""], self._sample, periods, self._order.zone, own)

    def _one_date(self, feed: Feed) -> date | str | None:
        if (dates := self._columns.get(feed.date_column or "")) is None:
            raise FullcountError(f"The source has no column {feed.date_column}, by which its rows are divided.")
        is_dated = ~self._snapshot.is_undated(dates)
        for condition in (
            (is_dated, dates.is_not(None)) if self._snapshot.keeps_times_as_text else (dates.is_not(None),)
        ):
            for (value,) in self._snapshot.rows(self._select(None, dates).where(condition).limit(1)):
                if not (isinstance(value, date) or condition is is_dated):
                    raise FullcountError(
                        f"{feed.date_column} has the value {quoted(value)}, which the database does not take for a "
                        "date. Convert it in a `query`."
                    )
                if feed.every is Cadence.HOUR and type(value) is date:
                    raise FullcountError(f"{feed.date_column} has no times, so its rows cannot be divided by the hour.")
                return cast(date | str, value)
        return None

    def _select(self, cuts: Cuts | None, *columns: Expression) -> Select[Any]:
        query = select(*columns).select_from(self._source)
        return query.where(cuts.condition()) if cuts else query
