"""How a sensor asks for a run without piling runs up."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import dagster as dg

from fullcount.ledger.reported import assets_at_work
from fullcount.ledger.runs import open_runs
from fullcount.project.graph import Project
from fullcount.site import Site

# The first and the last partition key of a run that builds only a share of what is due.
FROM_TAG, TO_TAG = "fullcount/from", "fullcount/to"
TRIGGER_TAG = "fullcount/trigger"  # on the runs that fullcount starts itself
_UNFINISHED = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]


def assets_of(run: dg.DagsterRun, project: Project) -> list[str]:
    """Return the project's assets that a run of Dagster's own asset job builds."""
    selection = run.asset_selection
    if selection is None and not run.asset_check_selection:
        return list(project.assets)
    return [name for name in project.assets if dg.AssetKey(name) in (selection or ())]


def teams_checks(definitions: dg.RepositoryDefinition, assets: Collection[dg.AssetKey]) -> Iterator[dg.AssetCheckSpec]:
    """Yield a team's checks on some of our assets, but for those that have their own automation or need more."""
    for key, checks in definitions.asset_checks_defs_by_key.items():
        spec = checks.get_spec_for_check_key(key)
        kin = {(other.asset_key in assets, other.partitions_def) for other in checks.check_specs}
        can_run_alone = checks.can_subset or (not checks.keys and kin == {(True, spec.partitions_def)})
        is_theirs = key.asset_key not in checks.keys
        if key.asset_key in assets and is_theirs and can_run_alone and spec.automation_condition is None:
            yield spec


@dataclass(frozen=True)
class Launcher:
    project: Project
    prefix: str  # of the names of one project's sensors
    job_name: str
    tags: dict[str, str]
    run_request: Callable[[list[str], dict[str, str], dg.RepositoryDefinition | None], dg.RunRequest]

    @property
    def selection(self) -> dg.AssetSelection:
        """A sensor that names its assets is shown on their pages."""
        return dg.AssetSelection.assets(*self.project.assets)

    def busy_assets(self, instance: dg.DagsterInstance, site: Site) -> set[str]:
        """A run that a team has started may stay in its own steps for hours, so it counts only until then."""
        at_work = {run.id for run in open_runs(site.ledger)}
        runs = [
            run
            for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED, job_name=self.job_name))
            if run.run_id in at_work
            or run.status is not dg.DagsterRunStatus.STARTED
            or not _is_mixed(run, site.project)
        ]
        return {name for run in runs for name in assets_of(run, self.project)} | assets_at_work(site.ledger, at_work)

    def request(
        self, names: list[str], tags: dict[str, str] | None = None, definitions: dg.RepositoryDefinition | None = None
    ) -> dg.RunRequest:
        """With `definitions`, a team's checks on those assets come along."""
        return self.run_request(names, self.tags | (tags or {}), definitions)


def _is_mixed(run: dg.DagsterRun, project: Project) -> bool:
    return run.asset_selection is None or len(run.asset_selection) > len(assets_of(run, project))
