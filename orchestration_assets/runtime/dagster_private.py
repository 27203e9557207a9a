"""Every private part of Dagster that fullcount relies on, so that an upgrade has one place to look at.

A test fails if another module imports a private name, or if `storage.py` uses a method that is not listed here.

`storage.py` subclasses the SQLite storages, with `_connect`, `_event_to_row`, `_store_asset_event`,
`_has_asset_key_index_cols_on_connection` and `_store_asset_event_tags`. Only fullcount's own instance uses it.

These belong to public classes, but are not in Dagster's API reference:

- of the instance: `add_run_tags`, `report_run_failed`, `report_run_canceled`, `get_latest_storage_id_by_partition`,
  `get_latest_planned_materialization_info` and `get_execution_plan_snapshot`
- of a context: `op_handle`, `repository_def` and `code_location_origin`; of a job: `dependencies` and `get_subset`
"""

import logging
import time
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as CheckTarget,
)
from dagster._core.events import AssetMaterializationPlannedData, StepMaterializationData
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage
from dagster._core.storage.event_log.schema import (
    AssetCheckExecutionsTable,
    SqlEventLogStorageMetadata,
    SqlEventLogStorageTable,
)
from dagster._core.storage.runs import SqliteRunStorage
from dagster._core.storage.runs.schema import RunStorageSqlMetadata
from dagster._core.storage.schedules import SqliteScheduleStorage
from dagster._core.storage.schedules.schema import ScheduleStorageSqlMetadata

__all__ = [
    "AssetCheckExecutionsTable",
    "CheckTarget",
    "ConsolidatedSqliteEventLogStorage",
    "RunStorageSqlMetadata",
    "ScheduleStorageSqlMetadata",
    "SqlEventLogStorageMetadata",
    "SqlEventLogStorageTable",
    "SqliteRunStorage",
    "SqliteScheduleStorage",
]

ASSET_JOB = "__ASSET_JOB"
# On an output, this keeps Dagster from announcing the run's whole range again, under one data version.
ALREADY_ANNOUNCED = {"__source_asset_observation__": True}
DATA_VERSION = "dagster/data_version"
_Type = dg.DagsterEventType


class GraphBackedAssets(dg.AssetsDefinition):
    """A graph that is subsetted as one op is: it stays whole, and asks its context what is selected."""

    unique_id: Any = None  # with an id, the UI does not let its checks be executed alone

    def subset_for(
        self, selected_asset_keys: Set[dg.AssetKey], selected_asset_check_keys: Set[dg.AssetCheckKey] | None
    ) -> "GraphBackedAssets":
        """Dagster's own makes a new graph under the same name, and so fails to split one around a team's assets."""
        keys, checks = self.keys & selected_asset_keys, selected_asset_check_keys
        checks = {one for one in self.check_keys if (one.asset_key in keys if checks is None else one in checks)}
        selection = {"selected_asset_keys": keys, "selected_asset_check_keys": checks, "is_subset": True}
        return self.dagster_internal_init(**self.get_attributes_dict() | selection)

    @staticmethod
    def dagster_internal_init(**attributes: Any) -> "GraphBackedAssets":
        """Dagster makes its copies with this."""
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            return GraphBackedAssets(**attributes)


def with_mappings(mappings: dict[dg.AssetKey, dg.PartitionMapping]) -> type[dg.AssetSpec]:
    """A definition refuses two mappings for one input among its deps. Lineage and backfills ask the spec itself."""
    return type("AssetSpec", (dg.AssetSpec,), {"partition_mappings": mappings})


def instance_id(instance: dg.DagsterInstance) -> str:
    """Return an id that is made with the instance's run storage, and so changes when that is lost."""
    storage: Any = instance.run_storage
    return str(storage.get_run_storage_id())


def data_versions(instance: dg.DagsterInstance, key: dg.AssetKey) -> dict[str, str]:
    """Return that of each partition's newest materialization."""
    found = instance.event_log_storage.get_latest_tags_by_partition(key, _Type.ASSET_MATERIALIZATION, [DATA_VERSION])
    return {partition: tags[DATA_VERSION] for partition, tags in found.items()}


def read_values(instance: dg.DagsterInstance, keys: set[str]) -> Mapping[str, str]:
    """Read from the table in which the daemon keeps its cursors. Every kind of instance has one."""
    return instance.daemon_cursor_storage.get_cursor_values(keys)


def write_value(instance: dg.DagsterInstance, key: str, value: str) -> None:
    instance.daemon_cursor_storage.set_cursor_values({key: value})


def takes_any_batch(instance: dg.DagsterInstance) -> bool:
    return getattr(instance.event_log_storage, "takes_any_batch", False)


def store_plans(context: dg.OpExecutionContext, key: dg.AssetKey, partitions: Collection[str]) -> None:
    """Add partitions to those that the run is expected to materialize."""
    plans = [AssetMaterializationPlannedData(key, partition) for partition in partitions]
    size = len(plans) if takes_any_batch(context.instance) else 1
    for start in range(0, len(plans), size or 1):
        _store(context, _Type.ASSET_MATERIALIZATION_PLANNED, plans[start : start + size])


def store_materializations(context: dg.OpExecutionContext, events: Sequence[dg.AssetMaterialization]) -> None:
    _store(context, _Type.ASSET_MATERIALIZATION, [StepMaterializationData(event) for event in events])


def store_evaluations(context: dg.OpExecutionContext, events: Sequence[dg.AssetCheckEvaluation]) -> None:
    _store(context, _Type.ASSET_CHECK_EVALUATION, events)


def _store(context: dg.OpExecutionContext, kind: dg.DagsterEventType, payloads: Sequence[Any]) -> None:
    now, run, step = time.time(), context.run, str(context.op_handle)
    entries = [
        dg.EventLogEntry(
            error_info=None,
            level=logging.DEBUG,
            user_message="",
            run_id=run.run_id,
            timestamp=now,
            step_key=step,
            job_name=run.job_name,
            dagster_event=dg.DagsterEvent(kind.value, run.job_name, event_specific_data=payload, step_key=step),
        )
        for payload in payloads
    ]
    if len(entries) > 1:
        context.instance.event_log_storage.store_event_batch(entries)
    elif entries:
        context.instance.event_log_storage.store_event(entries[0])


@contextmanager
def as_if_launched_from(
    instance: dg.DagsterInstance, location: str, assets: set[dg.AssetKey], checks: set[dg.AssetCheckKey]
) -> Iterator[None]:
    """Record a run of this process with a code location and its selection, without which the UI cannot repeat it."""
    storage: Any = instance.run_storage
    add_run = storage.add_run
    origin = RemoteJobOrigin(
        RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(location), "__repository__"), ASSET_JOB
    )
    fields = {"remote_job_origin": origin, "asset_selection": assets, "asset_check_selection": checks}
    storage.add_run = lambda run: add_run(run._replace(**fields))
    try:
        yield
    finally:
        del storage.add_run


# What follows is used only in the servers that `fullcount dev` and `fullcount serve` start.


def run_daemon(seconds_between_looks: int) -> None:
    """Dagster has no setting for how often it looks for a new backfill (30 s) or a due sensor (5 s)."""
    from dagster._daemon import cli, controller, sensor

    controller.DEFAULT_DAEMON_INTERVAL_SECONDS = sensor.MIN_INTERVAL_LOOP_TIME = seconds_between_looks
    cli.main()


def count_partitions_back_from_their_end() -> None:
    """Dagster pages back from today even if the partitions have ended, which leaves their plots empty."""
    kind: Any = dg.TimeWindowPartitionsDefinition
    page = kind.get_paginated_partition_keys

    def page_from_the_end(self: Any, context: Any, *arguments: Any, **options: Any) -> Any:
        if self.end and self.end < context.temporal_context.effective_dt:
            context = context.updated(effective_dt=self.end, dynamic_partitions_store=None)
        return page(self, context, *arguments, **options)

    kind.get_paginated_partition_keys = page_from_the_end


def run_webserver(routes: Sequence[Any]) -> None:
    """Serve the UI, with some routes in front of its own."""
    from dagster_webserver import cli
    from dagster_webserver.webserver import DagsterWebserver

    kind: Any = DagsterWebserver
    static_routes = kind.build_static_routes
    kind.build_static_routes = lambda self: [*routes, *static_routes(self)]
    cli.main()


# In the UI's scripts: a partition's panel shows the metadata of its last materialization, or else of its last event.
SCRIPTS = "_next/static/chunks"
PANELS_EVENT = (
    r"(\{latest:([\w$]+),partition:[\w$]+,all:([\w$]+)\}.{,6000}?\{event:)\2(,observations:)",
    r"\1\2||\3[0]||null\4",
)
