"""Dagster's SQLite storages, with one engine each and with real batches.

The stock classes build an engine for every connection and commit every event, which costs ten times
as much. The tables and their content are the same.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import dagster as dg
from sqlalchemy import Connection, Engine, bindparam, create_engine, event, func, select

from orchestration_assets.runtime.dagster_private import (
    AssetCheckExecutionsTable,
    ConsolidatedSqliteEventLogStorage,
    SqlEventLogStorageTable,
    SqliteRunStorage,
    serialize_value,
)

_BUSY_SECONDS = 120
_Type = dg.DagsterEventType
_ASSET_EVENTS = (_Type.ASSET_MATERIALIZATION, _Type.ASSET_OBSERVATION, _Type.ASSET_MATERIALIZATION_PLANNED)


def _engine(url: str) -> Engine:
    engine = create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, max_overflow=-1)
    # A power cut may then lose the newest events but corrupts nothing, and the ledger tells them again.
    event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA synchronous=NORMAL"))
    return engine


class RunStorage(SqliteRunStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "RunStorage":
        return cls.from_local(inst_data=inst_data, **config_value)

    @cached_property
    def _kept_engine(self) -> Engine:
        return _engine(self._conn_string)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        with self._kept_engine.begin() as connection:
            yield connection

    def dispose(self) -> None:
        self._kept_engine.dispose()


class EventLogStorage(ConsolidatedSqliteEventLogStorage):
    @cached_property
    def _kept_engine(self) -> Engine:
        return _engine(self._conn_string)

    @cached_property
    def _has_table(self) -> Any:
        return cache(super().has_table)

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        with self._kept_engine.begin() as connection:
            yield connection

    def has_table(self, table_name: str) -> bool:
        return bool(self._has_table(table_name))

    def dispose(self) -> None:
        super().dispose()  # type: ignore[no-untyped-call]
        self._kept_engine.dispose()

    def store_event_batch(self, events: Sequence[dg.EventLogEntry]) -> None:
        kinds = {entry.dagster_event_type for entry in events}
        if not kinds or not kinds <= {*_ASSET_EVENTS, _Type.ASSET_CHECK_EVALUATION}:
            super().store_event_batch(events)
            return
        rows = [self._event_to_row(entry) for entry in events]
        with self._connect() as connection:
            connection.execute(SqlEventLogStorageTable.insert(), rows)
            # The insert holds SQLite's write lock, so its rows have the highest ids, in order.
            last = connection.execute(select(func.max(SqlEventLogStorageTable.c.id))).scalar_one()
            numbered = list(zip(events, range(last - len(events) + 1, last + 1), strict=True))
            self._index_assets(connection, [pair for pair in numbered if pair[0].dagster_event_type in _ASSET_EVENTS])
            self._index_checks(
                connection, [pair for pair in numbered if pair[0].dagster_event_type not in _ASSET_EVENTS]
            )

    def _index_assets(self, connection: Connection, numbered: list[tuple[dg.EventLogEntry, int]]) -> None:
        self._store_asset_event_tags(connection, [entry for entry, _ in numbered], [id_ for _, id_ in numbered])
        # Each event of an asset overwrites what the one before it set, so only the last of each kind counts.
        newest = {
            (entry.get_dagster_event().asset_key, entry.dagster_event_type): (entry, id_) for entry, id_ in numbered
        }
        for entry, id_ in sorted(newest.values(), key=lambda pair: pair[1]):
            self._store_asset_event(connection, entry, id_)

    def _index_checks(self, connection: Connection, numbered: list[tuple[dg.EventLogEntry, int]]) -> None:
        rows = []
        for entry, id_ in numbered:
            result = entry.get_dagster_event().asset_check_evaluation_data
            target = result.target_materialization_data
            rows.append(
                {
                    "asset_key": result.asset_key.to_string(),
                    "check_name": result.check_name,
                    "run_id": entry.run_id,
                    "partition": result.partition,
                    "execution_status": "SUCCEEDED" if result.passed else "FAILED",
                    "evaluation_event": serialize_value(entry),
                    "evaluation_event_timestamp": self._event_insert_timestamp(entry),  # type: ignore[no-untyped-call]
                    "evaluation_event_storage_id": id_,
                    "materialization_event_storage_id": target.storage_id if target else None,
                }
            )
        if rows:
            # A result takes the place of the row that planned it.
            table, names = AssetCheckExecutionsTable, ("asset_key", "check_name", "run_id", "partition")
            same = [table.c[name].is_not_distinct_from(bindparam(name)) for name in names]
            connection.execute(table.delete().where(*same), [{name: row[name] for name in names} for row in rows])
            connection.execute(table.insert(), rows)
