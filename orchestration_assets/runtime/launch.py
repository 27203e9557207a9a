"""Run a request from the command line, as a Dagster run in this process."""

import uuid
from collections.abc import Callable

from fullcount.errors import FullcountError
from fullcount.ledger.reported import unreported
from fullcount.presence import dead_runs
from fullcount.site import Site
from orchestration_assets.building.asset_build import Progress
from orchestration_assets.building.build import Build, open_build, pool_for
from orchestration_assets.building.forecast import survey
from orchestration_assets.building.steps import Request
from orchestration_assets.runtime.home import known_instance_id, open_instance


def launch(
    site: Site, request: Request, on_start: Callable[[int], None], on_progress: Callable[[Progress], None]
) -> Build:
    """Return the finished build. Dagster is not even imported if it has nothing to do and nothing to learn."""
    pool = pool_for(site, request)
    with open_build(site, request, str(uuid.uuid4()), pool) as build:
        due, idle = survey(site, build.timeline, request)
        if due:
            pool.start()
        behind = unreported(site.ledger, known_instance_id(site.project))
        selected = [name for name in request.assets if name in due or name in behind]
        on_start(sum(len(build.timeline.keys(name, request.start, request.end)) for name in request.assets))
        build.on_progress = on_progress
        for progress in idle:
            if progress.asset not in selected:
                build.count(progress)
        build.read_ahead(selected)
        if selected or dead_runs(site):
            _execute(build, selected)
    return build


def _execute(build: Build, selected: list[str]) -> None:
    import dagster as dg

    from orchestration_assets.assets import TRIGGER_TAG, project_assets
    from orchestration_assets.runtime.recovery import close_dead_runs
    from sensors.selection import selection_for

    with open_instance(build.site.project) as instance:
        close_dead_runs(build.site, instance)
        if not selected:
            return
        assets, checks = selection_for(build.site.project, selected)
        result = (
            dg.Definitions(assets=[project_assets(build.site, build.timeline, build)])
            .resolve_implicit_global_asset_job_def()
            .get_subset(asset_selection=set(assets), asset_check_selection=set(checks))
            .execute_in_process(
                run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
                instance=instance,
                raise_on_error=False,
                run_id=build.run_id,
                tags={TRIGGER_TAG: build.request.trigger},
            )
        )
    if build.error:
        raise build.error
    if not build.is_complete:
        failures = [str(event.step_failure_data.error) for event in result.all_events if event.is_step_failure]
        raise FullcountError(f"Dagster could not run the assets: {' '.join(failures)}")
