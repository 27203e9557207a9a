"""A run as the terminal shows it: a progress bar, then a table and what needs attention."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby

from fullcount.errors import UsageError
from fullcount.ledger.attempts import newest_attempt_id
from fullcount.ledger.coverage import has_heads, last_loaded_at
from fullcount.partitions.timeline import Timeline
from fullcount.periods import interval_of
from fullcount.project.graph import Project
from fullcount.records import Status
from fullcount.releases.findings import DRIFT
from fullcount.releases.overall import look_at_releases
from fullcount.releases.standing import registry_troubles
from fullcount.secrecy import without_secrets
from fullcount.site import Site
from fullcount.sources.strangers import why_unseen
from fullcount.wording import label, listed, some_partitions
from fullcount.workers.brood import Brood
from fullcount_cli.output import complain, print_json, print_table, say
from fullcount_cli.troubles import describe_troubles
from orchestration_assets.engine.asset_build import Progress
from orchestration_assets.engine.build import Build
from orchestration_assets.engine.forecast import forecast
from orchestration_assets.engine.steps import Request
from orchestration_assets.runtime.launch import launch

_COLUMNS = ("built", "reused", "held", "failed", Status.WAITING)


def request_of(project: Project, terms: list[str], first: str | None, last: str | None, force: bool) -> Request:
    start = interval_of(first, project.zone).start if first else None
    end = interval_of(last, project.zone).end if last else None
    if start and end and end <= start:
        raise UsageError("--to is before --from.")
    return Request(tuple(project.select(terms)), start, end, force=force)


def run_and_report(site: Site, request: Request, as_json: bool = False, spare: Brood | None = None) -> bool:
    """Return whether nothing is held, has failed or has drifted."""
    look_at_releases(site, request.assets)
    told = newest_attempt_id(site.ledger)
    with _progress_bar() as (on_start, on_progress):
        build = launch(site, request, spare, on_start, on_progress)
    if as_json:
        print_json(build.counts)
    else:
        rows = [
            (
                name,
                *(
                    f"{n:,}"
                    for n in (
                        *(totals.partitions[what] for what in _COLUMNS),
                        totals.rows_in,
                        totals.rows_out,
                    )
                ),
            )
            for name, totals in build.totals.items()
        ]
        print_table(("asset", *_COLUMNS, "rows in", "rows out"), rows, right=range(1, 8))
    found = registry_troubles(site, request.assets)
    for line in [
        *_notices(build),
        *describe_troubles(site, request.assets, told=told),
        *(f"{f.kind}: {f.message}" for f in found),
    ]:
        complain(line) if as_json else say(f"\n{line}")
    if any(build.timeline.deliveries(name).outage for name in request.assets if name in site.project.settings.feeds):
        return False
    is_halted = any(counts["held"] or counts["failed"] for counts in build.counts.values())
    return not (is_halted or any(finding.kind in DRIFT for finding in found))


def print_forecast(site: Site, request: Request, as_json: bool) -> None:
    steps = list(forecast(site, Timeline(site), request))
    if as_json:
        print_json([{"asset": name, "partition": s.partition, "action": s.action, "why": s.why} for name, s in steps])
        return
    for (name, action, why), alike in groupby(steps, lambda item: (item[0], item[1].action, item[1].why)):
        say(f"{action} {label(name, listed([step.partition for _, step in alike], 3))}: {why}")
    if not steps:
        say("Nothing would be built.")


def _notices(build: Build) -> Iterator[str]:
    for name, totals in build.totals.items():
        asset = build.site.project.assets[name]
        if asset.kind.is_delivered and (pattern := build.site.project.settings.feeds[name].files):
            deliveries = build.timeline.deliveries(name)
            yield from (f"{name}: {notice}" for notice in deliveries.notices[:5])
            if deliveries.outage:
                yield f"{name}: {deliveries.outage}"
            elif unseen := why_unseen(build.site.project, name, last_loaded_at(build.site.ledger, name)):
                yield f"{name}: {unseen}"
            if not (deliveries.outage or deliveries.files or has_heads(build.site.ledger, name)):
                yield f"{name}: no file matches {without_secrets(pattern)}."
        yield from [*totals.notices[:5], *build.timeline.left_out(name)]
        asked = build.timeline.keys(name, build.request.start, build.request.end) if build.request.start else []
        if earlier := [key for key in totals.published if asked and key < asked[0]]:
            yield f"Also built {some_partitions(name, earlier)}, since the partitions that you asked for need them."
        if totals.withdrawn:
            kept = " The rows stay stored, and come back if you undo the edit." if asset.kind.is_delivered else ""
            yield f"Withdrew {some_partitions(name, totals.withdrawn)}, which the project file no longer has.{kept}"
        if totals.ignored_columns:
            yield f"{name}: ignored the undeclared columns {listed(list(totals.ignored_columns), 20)}."


@contextmanager
def _progress_bar() -> Iterator[tuple[Callable[[int], None], Callable[[Progress], None]]]:
    if not sys.stderr.isatty():
        yield (lambda _: None), (lambda _: None)
        return
    from rich import console, progress

    columns = (
        *progress.Progress.get_default_columns()[:2],
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("starting", total=None)

        def advance(done: Progress) -> None:
            bar.update(task, description=done.asset, advance=len(done.recorded) + len(done.kept) + len(done.waiting))

        yield (lambda total: bar.update(task, total=total)), advance
