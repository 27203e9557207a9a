"""Tell Dagster what the ledger has recorded: one verdict for each partition, in batches.

A result that an asset yields has one verdict for a whole range of partitions, and costs several
commits. So the events are written to the instance's event log directly.
"""

import logging
import time
from collections.abc import Sequence
from typing import Any

import dagster as dg

from asset_checks.dagster_results import evaluation
from fullcount.ledger.attempts import attempts_by_id, heads_of
from fullcount.ledger.reported import mark_reported, unreported
from fullcount.project.asset import Asset
from fullcount.records import Attempt, Status, Work
from fullcount.site import Site
from fullcount.wording import label, listed
from orchestration_assets.engine.asset_build import Progress
from orchestration_assets.kinds import kind_of
from orchestration_assets.runtime.dagster_private import (
    AssetMaterializationPlannedData,
    AssetObservationData,
    CheckTarget,
    StepMaterializationData,
)
from orchestration_assets.runtime.materializations import materialization, observation
from orchestration_assets.runtime.storage import EventLogStorage
from sensors.record import instance_id

_Type = dg.DagsterEventType
_ALWAYS_BATCHED = (_Type.ASSET_MATERIALIZATION, _Type.ASSET_OBSERVATION)  # by PostgreSQL's storage too
_BAD = (Status.HELD, Status.FAILED)


class Reporter:
    def __init__(
        self,
        context: dg.AssetExecutionContext,
        site: Site,
        code_versions: dict[str, str | None],
        is_planned: bool,
    ) -> None:
        """`is_planned` says that Dagster expects to hear of every partition in the run's range."""
        self.troubles: list[Attempt] = []
        self._site, self._code_versions, self._is_planned = site, code_versions, is_planned
        self._log, self._waiting = context.log, dict[str, str]()
        self._run, self._storage = context.run, context.instance.event_log_storage
        self._step_key = context.op_execution_context.get_step_execution_context().step.key
        self._instance_id = instance_id(context.instance)
        self._unreported = unreported(site.ledger, self._instance_id)
        self._told: set[str] = set()
        self._confirmed: dict[str, int] = {}  # by asset, a published attempt that this run found up to date
        self._provenance: dict[str, dict[str, str]] = {}

    def report(self, progress: Progress) -> None:
        self._confirmed |= {head.asset: head.attempt_id for head in progress.kept if head.status == Status.PUBLISHED}
        self._waiting |= progress.waiting
        behind = self._unreported.get(progress.asset, set())
        kept = [head.attempt_id for head in progress.kept if self._is_planned or head.partition in behind]
        attempts = [*attempts_by_id(self._site.ledger, kept).values(), *progress.recorded]
        self._tell(progress.asset, sorted(attempts, key=lambda attempt: attempt.partition))

    def close(self, name: str) -> None:
        """Finish an asset. A check's headline in the UI is its last result, so any failure must come last."""
        if behind := self._unreported.pop(name, None):
            heads = heads_of(self._site.ledger, name)
            self._tell(name, self._load([heads[key].attempt_id for key in behind]))
        held = heads_of(self._site.ledger, name, Status.HELD).values()
        if name not in self._told and name in self._confirmed:
            self._tell(name, self._load([self._confirmed[name]]))  # or its planned checks would show as skipped
        failures = {
            result.check_name: result
            for attempt, target in self._with_targets(name, self._load([head.attempt_id for head in held]))
            for result in self._evaluations(attempt, target)
            if not result.passed
        }
        self._store(_Type.ASSET_CHECK_EVALUATION, list(failures.values()))
        if self._waiting and self._is_planned:
            reason = next(iter(self._waiting.values()))
            self._log.info(f"{label(name, listed(list(self._waiting)))}: not built. {reason}")
        self._waiting.clear()

    def _load(self, ids: list[int]) -> list[Attempt]:
        return sorted(attempts_by_id(self._site.ledger, ids).values(), key=lambda attempt: attempt.partition)

    def _tell(self, name: str, attempts: list[Attempt]) -> None:
        if not attempts:
            return
        asset, key = self._site.project.assets[name], dg.AssetKey(name)
        published = [attempt for attempt in attempts if attempt.status is Status.PUBLISHED]
        others = [attempt for attempt in attempts if attempt.status is not Status.PUBLISHED]
        bad = [attempt for attempt in others if attempt.status in _BAD or self._is_wrongly_green(attempt)]
        # A partition turns red if it was planned, and not materialized, in a run that failed.
        self._store(
            _Type.ASSET_MATERIALIZATION_PLANNED,
            [AssetMaterializationPlannedData(key, a.partition) for a in bad if a.partition],
        )
        self._store(_Type.ASSET_OBSERVATION, [AssetObservationData(observation(attempt)) for attempt in others])
        made = [
            materialization(self._site, asset, a, a.run_id == self._run.run_id, self._tags(asset), a is published[-1])
            for a in published
        ]
        now = self._store(_Type.ASSET_MATERIALIZATION, [StepMaterializationData(event) for event in made])
        targets = [*self._new_targets(key, published, now), *self._with_targets(name, others)]
        self._store(
            _Type.ASSET_CHECK_EVALUATION,
            [result for a, target in targets for result in self._evaluations(a, target)],
        )
        mark_reported(self._site.ledger, self._instance_id, attempts)
        self._unreported.get(name, set()).difference_update(attempt.partition for attempt in attempts)
        self._told.update([name] if published else [])
        self.troubles += bad

    def _evaluations(self, attempt: Attempt, target: Any) -> list[dg.AssetCheckEvaluation]:
        asset = self._site.project.assets[attempt.asset]
        kind = kind_of(asset)
        was_checked = attempt.run_id == self._run.run_id and attempt.work in (Work.BUILT, Work.REAUDITED)
        return [
            evaluation(attempt, check, kind.outcome(check, attempt, was_checked), was_checked, target)
            for check in kind.checks(asset)
        ]

    def _is_wrongly_green(self, attempt: Attempt) -> bool:
        """Dagster cannot take back a materialization, so a partition that was withdrawn is shown as failed."""
        key, partition = dg.AssetKey(attempt.asset), attempt.partition or None
        return attempt.status is Status.ABSENT and self._newest_materialization(key, partition) is not None

    def _tags(self, asset: Asset) -> dict[str, str]:
        """Return what Dagster compares to mark a partition as stale: its code, and how far its inputs had come."""
        tags = {"dagster/code_version": self._code_versions.get(asset.name) or ""}
        for parent in asset.parents:
            if parent not in self._provenance:  # it has had its turn, so this stays true for the run
                newest = self._newest_materialization(dg.AssetKey(parent), None)
                event = newest.asset_materialization if newest else None
                version = (event.tags or {}).get("dagster/data_version", "") if event else "NULL"
                self._provenance[parent] = {
                    f"dagster/input_data_version/{parent}": version,
                    f"dagster/input_event_pointer/{parent}": str(newest.storage_id) if newest else "NULL",
                }
            tags |= self._provenance[parent]
        return tags

    def _new_targets(self, key: dg.AssetKey, published: list[Attempt], now: float) -> list[tuple[Attempt, Any]]:
        """A check's result is shown only if it points at the partition's newest materialization."""
        if not published or not published[0].partition:
            return self._with_targets(key.to_user_string(), published)
        ids = self._storage.get_latest_storage_id_by_partition(
            key, _Type.ASSET_MATERIALIZATION, {a.partition for a in published}
        )
        return [
            (attempt, CheckTarget(storage_id=ids[attempt.partition], run_id=self._run.run_id, timestamp=now))
            for attempt in published
        ]

    def _with_targets(self, name: str, attempts: list[Attempt]) -> list[tuple[Attempt, Any]]:
        checked = [attempt for attempt in attempts if attempt.status in (Status.PUBLISHED, Status.HELD)]
        records = (self._newest_materialization(dg.AssetKey(name), attempt.partition or None) for attempt in checked)
        targets = (
            CheckTarget(storage_id=r.storage_id, run_id=r.run_id, timestamp=r.timestamp) if r else None for r in records
        )
        return list(zip(checked, targets, strict=True))

    def _newest_materialization(self, key: dg.AssetKey, partition: str | None) -> dg.EventLogRecord | None:
        wanted = dg.AssetRecordsFilter(key, asset_partitions=[partition] if partition else None)
        return next(iter(self._storage.fetch_materializations(wanted, limit=1).records), None)

    def _store(self, kind: dg.DagsterEventType, payloads: Sequence[Any]) -> float:
        now, job = time.time(), self._run.job_name
        entries = [
            dg.EventLogEntry(
                error_info=None,
                level=logging.DEBUG,
                user_message="",
                run_id=self._run.run_id,
                timestamp=now,
                step_key=self._step_key,
                job_name=job,
                dagster_event=dg.DagsterEvent(kind.value, job, event_specific_data=payload, step_key=self._step_key),
            )
            for payload in payloads
        ]
        if entries and (kind in _ALWAYS_BATCHED or isinstance(self._storage, EventLogStorage)):
            self._storage.store_event_batch(entries)
        else:
            for entry in entries:
                self._storage.store_event(entry)
        return now


def describe(attempt: Attempt) -> str:
    return f"{label(attempt.asset, attempt.partition)} {attempt.status}: {' '.join(attempt.reasons)}"
