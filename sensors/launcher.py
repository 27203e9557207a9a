"""How a sensor asks for a run without piling runs up."""

from collections.abc import Callable
from dataclasses import dataclass

import dagster as dg

from fullcount.project.graph import Project

# The first and the last partition key of a run that builds only a share of what is due.
FROM_TAG, TO_TAG = "fullcount/from", "fullcount/to"
_UNFINISHED = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]


def assets_of(run: dg.DagsterRun) -> set[str]:
    """Return the assets that a run builds, or nothing if it selects all that there are."""
    keys = [check.asset_key for check in run.asset_check_selection or ()] or run.asset_selection or ()
    return {key.to_user_string() for key in keys}


@dataclass(frozen=True)
class Launcher:
    project: Project
    prefix: str  # of the names of one project's sensors
    job_name: str
    tags: dict[str, str]
    run_request: Callable[[list[str], dict[str, str]], dg.RunRequest]  # for some assets, with tags

    def busy_assets(self, instance: dg.DagsterInstance) -> set[str]:
        runs = instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED, job_name=self.job_name))
        return {name for run in runs for name in assets_of(run) or self.project.assets}

    def request(self, names: list[str], tags: dict[str, str] | None = None) -> dg.RunRequest:
        return self.run_request(names, self.tags | (tags or {}))
