"""How a sensor asks for a run without piling runs up."""

import time
from dataclasses import dataclass

import dagster as dg

from fullcount.project.graph import Project
from sensors.selection import run_request

_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]
# A run that shows no sign of life for this long no longer holds back the next one.
_GIVE_UP_SECONDS = 600


@dataclass(frozen=True)
class Launcher:
    project: Project
    prefix: str  # of the names of one project's sensors
    job_name: str
    tags: dict[str, str]

    def busy_assets(self, instance: dg.DagsterInstance, alive: set[str]) -> set[str]:
        """Return the assets that an unfinished run has selected. `alive` are the runs that the ledger has open."""
        busy: set[str] = set()
        for record in instance.get_run_records(dg.RunsFilter(statuses=_UNFINISHED, job_name=self.job_name)):
            run = record.dagster_run
            is_recent = time.time() - record.update_timestamp.timestamp() < _GIVE_UP_SECONDS
            if run.run_id in alive or is_recent or run.status is dg.DagsterRunStatus.QUEUED:
                keys = [check.asset_key for check in run.asset_check_selection or ()] or run.asset_selection
                busy.update([key.to_user_string() for key in keys] if keys else self.project.assets)
        return busy

    def request(self, names: list[str], tags: dict[str, str] | None = None) -> dg.RunRequest:
        return run_request(self.project, names, self.tags | (tags or {}))
