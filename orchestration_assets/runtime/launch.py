"""Run a request from the command line, as a Dagster run in this process."""

import uuid
from collections.abc import Callable

from fullcount.ledger.reported import unreported
from fullcount.site import Site
from fullcount.workers.brood import Brood
from fullcount.workers.liveness import dead_runs
from orchestration_assets.engine.asset_build import Progress
from orchestration_assets.engine.build import Build, open_build, pool_for
from orchestration_assets.engine.forecast import survey
from orchestration_assets.engine.steps import Request
from orchestration_assets.runtime.home import known_instance_id, open_instance


def launch(
    site: Site,
    request: Request,
    spare: Brood | None,
    on_start: Callable[[int], None],
    on_progress: Callable[[Progress], None],
) -> Build:
    """Return the finished build. Dagster is not even imported if it has nothing to do and nothing to learn."""
    pool = pool_for(site, spare)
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
    from orchestration_assets.runtime.in_process import execute

    with open_instance(build.site.project) as instance:
        execute(build, selected, instance)
