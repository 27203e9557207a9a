"""Execute a build that the command line has begun as a Dagster run, and bring its errors back out."""

from datetime import timedelta

import dagster as dg

from fullcount.errors import FullcountError
from orchestration_assets.engine.build import Build
from orchestration_assets.runtime.dagster_private import as_if_launched_from
from orchestration_assets.runtime.graph import project_assets
from orchestration_assets.runtime.home import LOCATION
from orchestration_assets.runtime.selection import selection_for
from orchestration_assets.runtime.step import FORCE_TAG
from sensors.launcher import FROM_TAG, TO_TAG, TRIGGER_TAG
from sensors.runs import close_dead_runs

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def execute(build: Build, selected: list[str], instance: dg.DagsterInstance) -> None:
    close_dead_runs(build.site, instance)
    if not selected:
        return
    assets, checks = selection_for(selected)
    whole = dg.Definitions(assets=[project_assets(build.timeline, build)]).resolve_implicit_global_asset_job_def()
    job = whole.get_subset(asset_selection=set(assets), asset_check_selection=set(checks))
    try:
        with as_if_launched_from(instance, LOCATION, set(assets), set(checks)):
            result = job.execute_in_process(
                _QUIET, instance, raise_on_error=False, run_id=build.run_id, tags=_tags(build)
            )
        if build.error:
            raise build.error
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    finally:
        run = instance.get_run_by_id(build.run_id)
        if run and not run.is_finished:
            instance.report_run_canceled(run)
    if not build.is_complete:
        errors = [event.step_failure_data.error for event in result.all_events if event.is_step_failure]
        causes = " ".join(error.message.strip() for error in errors if error) or "it was interrupted"
        raise FullcountError(f"Dagster could not run the assets: {causes}")


def _tags(build: Build) -> dict[str, str]:
    """With these, a re-execution from the UI asks for the same."""
    request, zone = build.request, build.site.project.zone
    hours = {FROM_TAG: request.start, TO_TAG: request.end and request.end - timedelta(hours=1)}
    tags = {tag: hour.astimezone(zone).isoformat(timespec="minutes") for tag, hour in hours.items() if hour}
    return tags | {TRIGGER_TAG: request.trigger} | ({FORCE_TAG: "true"} if request.force else {})
