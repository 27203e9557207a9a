"""Execute a build that the command line has begun as a Dagster run, and bring its errors back out."""

import dagster as dg

from fullcount.errors import FullcountError
from orchestration_assets.engine.build import Build
from orchestration_assets.runtime.dagster_private import DagsterExecutionInterruptedError
from orchestration_assets.runtime.selection import selection_for
from orchestration_assets.runtime.step import TRIGGER_TAG, project_assets
from sensors.runs import close_dead_runs

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def execute(build: Build, selected: list[str], instance: dg.DagsterInstance) -> None:
    close_dead_runs(build.site, instance)
    if not selected:
        return
    assets, checks = selection_for(build.site.project, selected)
    definitions = dg.Definitions(assets=[project_assets(build.site, build.timeline, build)])
    job = definitions.resolve_implicit_global_asset_job_def()
    try:
        result = job.get_subset(asset_selection=set(assets), asset_check_selection=set(checks)).execute_in_process(
            _QUIET, instance, raise_on_error=False, run_id=build.run_id, tags={TRIGGER_TAG: build.request.trigger}
        )
        if build.error:
            raise build.error
    except DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    finally:
        run = instance.get_run_by_id(build.run_id)
        if run and not run.is_finished:
            instance.report_run_canceled(run)
    if not build.is_complete:
        errors = [event.step_failure_data.error for event in result.all_events if event.is_step_failure]
        causes = " ".join(error.message.strip() for error in errors if error) or "it was interrupted"
        raise FullcountError(f"Dagster could not run the assets: {causes}")
