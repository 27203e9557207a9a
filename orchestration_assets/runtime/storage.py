"""Dagster's SQLite storages, with one engine each and with real batches.

The stock classes load every migration when they open, build an engine for every connection, and commit
every event. The tables and their content are the same.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import dagster as dg
from sqlalchemy import URL, Connection, MetaData, bindparam, create_engine, event, func, inspect, select

from fullcount.ledger.versioning import stamp
from orchestration_assets.runtime.dagster_private import (
    AssetCheckExecutionsTable,
    ConsolidatedSqliteEventLogStorage,
    RunStorageSqlMetadata,
    ScheduleStorageSqlMetadata,
    SqlEventLogStorageMetadata,
    SqlEventLogStorageTable,
    SqliteRunStorage,
    SqliteScheduleStorage,
)

# Dagster's newest migration. Should a later Dagster have more, they test for what they would add.
DAGSTER_REVISION = "29b539ebc72a"
_Storage = TypeVar("_Storage", "RunStorage", "ScheduleStorage")
_BUSY_SECONDS = 120
_Type = dg.DagsterEventType
_ASSET_EVENTS = (_Type.ASSET_MATERIALIZATION, _Type.ASSET_OBSERVATION, _Type.ASSET_MATERIALIZATION_PLANNED)


class _Stored(NamedTuple):
    entry: dg.EventLogEntry
    id: int
    row: dict[str, Any]


class _Database:
    """One of the instance's SQLite files."""

    def __init__(self, folder: str, name: str) -> None:
        self.path = Path(folder, f"{name}.db")
        self.url = f"sqlite:///{self.path}"
        self.engine = create_engine(
            URL.create("sqlite", database=str(self.path)), connect_args={"timeout": _BUSY_SECONDS}, max_overflow=-1
        )
        # A power cut may then lose the newest events but corrupts nothing, and the ledger tells them again.
        event.listen(self.engine, "connect", lambda raw, _: raw.execute("PRAGMA synchronous=NORMAL"))

    def create(self, metadata: MetaData) -> bool:
        """Create the tables if the file is new, and say whether it was."""
        if self.path.exists():
            return False
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.engine.begin() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN")
            metadata.create_all(connection, checkfirst=False)
            stamp(connection, DAGSTER_REVISION)
        return True


class _KeepsItsEngine:
    _database: _Database

    def connect(self) -> Any:
        return self._database.engine.begin()

    def dispose(self) -> None:
        self._database.engine.dispose()


class RunStorage(_KeepsItsEngine, SqliteRunStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "RunStorage":
        return _opened(cls, _Database(config_value["base_dir"], "runs"), RunStorageSqlMetadata, inst_data)


class ScheduleStorage(_KeepsItsEngine, SqliteScheduleStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "ScheduleStorage":
        return _opened(cls, _Database(config_value["base_dir"], "schedules"), ScheduleStorageSqlMetadata, inst_data)


def _opened(kind: type[_Storage], database: _Database, metadata: MetaData, inst_data: Any) -> _Storage:
    storage = kind(database.url, inst_data)
    storage._database = database
    if database.create(metadata):
        storage.migrate()
        storage.optimize()
    return storage


class EventLogStorage(ConsolidatedSqliteEventLogStorage):
    takes_any_batch = True

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._database = _Database(base_dir, "event_log")
        self._has_table = cache(lambda name: inspect(self._database.engine).has_table(name))
        is_new = self._database.create(SqlEventLogStorageMetadata)
        super().__init__(base_dir, inst_data)
        if is_new:
            self.reindex_events()
            self.reindex_assets()

    def _connect(self) -> Any:
        return self._database.engine.begin()

    def _has_asset_key_index_cols_on_connection(self, conn: Connection) -> bool:
        return True  # the stock method reflects the table for every event

    def has_table(self, table_name: str) -> bool:
        return bool(self._has_table(table_name))

    def dispose(self) -> None:
        super().dispose()  # type: ignore[no-untyped-call]
        self._database.engine.dispose()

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
            stored = [_Stored(*each) for each in zip(events, range(last - len(rows) + 1, last + 1), rows, strict=True)]
            self._index_assets(connection, [one for one in stored if one.entry.dagster_event_type in _ASSET_EVENTS])
            self._index_checks(connection, [one for one in stored if one.entry.dagster_event_type not in _ASSET_EVENTS])

    def _index_assets(self, connection: Connection, stored: list[_Stored]) -> None:
        self._store_asset_event_tags(connection, [one.entry for one in stored], [one.id for one in stored])
        # Each event of an asset overwrites what the one before it set, so only the last of each kind counts.
        newest = {(one.row["asset_key"], one.row["dagster_event_type"]): one for one in stored}
        for one in sorted(newest.values(), key=lambda one: one.id):
            self._store_asset_event(connection, one.entry, one.id)

    def _index_checks(self, connection: Connection, stored: list[_Stored]) -> None:
        rows = []
        for entry, id_, row in stored:
            result = entry.get_dagster_event().asset_check_evaluation_data
            target = result.target_materialization_data
            rows.append(
                {
                    "asset_key": result.asset_key.to_string(),
                    "check_name": result.check_name,
                    "run_id": entry.run_id,
                    "partition": result.partition,
                    "execution_status": "SUCCEEDED" if result.passed else "FAILED",
                    "evaluation_event": row["event"],
                    "evaluation_event_timestamp": row["timestamp"],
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
