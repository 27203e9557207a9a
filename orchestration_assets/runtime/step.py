"""The project's assets, as one subsettable definition.

One step builds all that a run selects. Dagster skips the steps below a failed one, so with a step
for each asset, one held day would stop the downstream of every other day.
"""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import dagster as dg

from fullcount.partitions.timeline import Timeline
from fullcount.periods import interval_of
from fullcount.project.asset import Asset
from fullcount.site import Site, open_site
from orchestration_assets.engine.build import Build, open_build
from orchestration_assets.engine.steps import Request
from orchestration_assets.kinds import kind_of
from orchestration_assets.runtime.reporter import Reporter, describe
from orchestration_assets.runtime.specs import asset_spec
from sensors.launcher import FROM_TAG, TO_TAG
from sensors.record import REPORT_ONLY_TAG
from sensors.runs import close_dead_runs

TRIGGER_TAG, FORCE_TAG = "fullcount/trigger", "fullcount/force"
SENSOR, SCHEDULE = "sensor", "schedule"
_MOST_LOGGED = 50


def project_assets(site: Site, timeline: Timeline, started: Build | None = None) -> dg.AssetsDefinition:
    """`started` is a build that the command line has already begun to read files for."""
    project, root = site.project, site.project.root
    shared = project.settings.shared
    policy = dg.BackfillPolicy(shared.partitions_per_run if shared and shared.broker else None)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.PreviewWarning)  # partitioned checks
        warnings.simplefilter("ignore", dg.BetaWarning)
        specs = {name: asset_spec(site, timeline, asset) for name, asset in project.assets.items()}
        checks = [
            check for name, asset in project.assets.items() for check in _check_specs(asset, specs[name].partitions_def)
        ]

        @dg.multi_asset(
            name=f"build_{identifier_of(project.settings.name)}",
            specs=list(specs.values()),
            check_specs=checks,
            can_subset=True,
            backfill_policy=policy,
        )
        def build(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
            _run(context, root, {name: spec.code_version for name, spec in specs.items()}, started)
            yield from ()

    return build


class _CheckSpec(dg.AssetCheckSpec):
    def get_python_identifier(self) -> str:
        """Dagster names a check's output ASSET_CHECK, which may be the name of an asset. None of ours starts with _."""
        return f"_{len(self.name)}_{super().get_python_identifier()}"


def _check_specs(asset: Asset, partitions: dg.PartitionsDefinition[Any] | None) -> list[dg.AssetCheckSpec]:
    return [
        _CheckSpec(name, asset=asset.name, description=description, blocking=True, partitions_def=partitions)
        for name, description in kind_of(asset).checks(asset).items()
    ]


def identifier_of(name: str) -> str:
    return "".join(character if character.isascii() and character.isalnum() else "_" for character in name)


def _run(
    context: dg.AssetExecutionContext, root: Path, code_versions: dict[str, str | None], build: Build | None
) -> None:
    is_planned = TRIGGER_TAG not in context.run.tags  # by Dagster, which then expects to hear of each partition
    keys = {check.asset_key for check in context.selected_asset_check_keys}
    keys |= context.selected_asset_keys if is_planned else set()
    with ExitStack() as stack:
        site = build.site if build else stack.enter_context(open_site(root))
        names = [name for name in site.project.assets if dg.AssetKey(name) in keys]
        if build is None:
            close_dead_runs(site, context.instance)
            build = stack.enter_context(open_build(site, _request(context, site, names), context.run.run_id))
        reporter = Reporter(context, site, code_versions, is_planned)
        with build.keeping_errors():
            if REPORT_ONLY_TAG in context.run.tags:
                for name in names:
                    reporter.close(name)
            else:
                build.run(names, reporter)

    if troubles := [describe(attempt) for attempt in reporter.troubles]:
        for message in troubles[:_MOST_LOGGED]:
            context.log.error(message)
        more = f"\n…and {len(troubles) - 5:,} more. See `fullcount status`." if len(troubles) > 5 else ""
        raise dg.Failure("\n".join(troubles[:5]) + more, allow_retries=False)


def _request(context: dg.AssetExecutionContext, site: Site, names: list[str]) -> Request:
    """A run with no partitions builds whatever is due."""
    tags, zone = context.run.tags, site.project.zone
    start = interval_of(tags[FROM_TAG], zone).start if FROM_TAG in tags else None
    end = interval_of(tags[TO_TAG], zone).end if TO_TAG in tags else None
    is_ranged = context.has_partition_key or context.has_partition_key_range
    if is_ranged and any(site.project.assets[name].cadence for name in names):
        start, end = context.partition_time_window.start, context.partition_time_window.end
    trigger = tags.get(TRIGGER_TAG, "backfill" if "dagster/backfill" in tags else "dagster")
    return Request(
        tuple(names),
        start,
        end,
        trigger,
        force=tags.get(FORCE_TAG) == "true",
        settle=site.project.settings.arrivals.settle.total_seconds() if trigger in (SENSOR, SCHEDULE) else 0,
        eager=trigger != SENSOR,
    )
