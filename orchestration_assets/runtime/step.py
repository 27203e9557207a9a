"""What the two ops of a run do."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import dagster as dg

from fullcount.ledger.attempts import attempts_by_id, heads_of
from fullcount.monitoring.ui_links import ALL_CLEAR
from fullcount.partitions.timeline import Timeline
from fullcount.periods import interval_of
from fullcount.records import Attempt, Status
from fullcount.site import Site, open_site
from fullcount.wording import label
from fullcount.workers.process import OUTPUT, TRACEBACK
from orchestration_assets.engine.build import Build, open_build
from orchestration_assets.engine.steps import Request
from orchestration_assets.runtime.agreement import disagreements
from orchestration_assets.runtime.all_clear import describe
from orchestration_assets.runtime.dagster_private import ALREADY_ANNOUNCED
from orchestration_assets.runtime.reporter import Reporter
from orchestration_assets.runtime.ways_out import as_metadata, ways_out
from sensors.comparisons import COMPARISON
from sensors.launcher import FROM_TAG, TO_TAG, TRIGGER_TAG
from sensors.record import REPORT_ONLY_TAG
from sensors.runs import close_dead_runs

FORCE_TAG = "fullcount/force"
SENSOR, SCHEDULE = "sensor", "schedule"
BUILD_OP, FAILING_OP = "build", "fail_if_held"
TROUBLE = "_trouble"  # the output that sets off the failing op. No asset's name starts with _.
_MOST_LOGGED, _MOST_IN_FAILURE = 50, 5


def output_name(check: dg.AssetCheckKey) -> str:
    asset = check.asset_key.to_user_string()
    return f"_{asset}" if check.name == ALL_CLEAR else f"_{len(asset)}_{asset}_{check.name}"


def build_step(context: dg.OpExecutionContext, root: Path, started: Build | None) -> Iterator[dg.Output[Any]]:
    reporter, failure = _work(context, root, started)
    for check in sorted(context.selected_asset_check_keys):
        if check.name != ALL_CLEAR:
            yield dg.Output(None, output_name(check))
    below = _steps_below(context)
    # A later step of our own judges each partition itself, so a held day need not stop it.
    passed_on = [name for name, is_theirs in below.items() if reporter.is_whole(name) or not is_theirs]
    can_fail_later = any(check.name == ALL_CLEAR for check in context.selected_asset_check_keys)
    if failure and not (passed_on and can_fail_later and _is_in_run(context, FAILING_OP)):
        raise failure
    for name in passed_on:
        yield dg.Output(None, name, metadata=ALREADY_ANNOUNCED)
    if failure:
        yield dg.Output(None, TROUBLE)


def failing_step(context: dg.OpExecutionContext, root: Path) -> Iterator[dg.Output[Any]]:
    if _is_in_run(context, BUILD_OP):
        with open_site(root) as site:
            timeline, request = Timeline(site), _request(context, site)
            in_range = {name: set(timeline.keys(name, request.start, request.end)) for name in request.assets}
            bad = (
                head for name in in_range for head in heads_of(site.ledger, name, Status.HELD, Status.FAILED).values()
            )
            ids = [head.attempt_id for head in bad if head.partition in in_range[head.asset]]
            raise _failure(timeline, list(attempts_by_id(site.ledger, ids).values()))
    # "Re-execute from failure" runs this op alone.
    _, failure = _work(context, root, None)
    if failure:
        raise failure
    context.log.warning("Dagster does not retry a step that it has skipped. To run those too, re-execute all steps.")
    yield from (dg.Output(None, output_name(c)) for c in context.selected_asset_check_keys if c.name == ALL_CLEAR)


def _work(context: dg.OpExecutionContext, root: Path, build: Build | None) -> tuple[Reporter, dg.Failure | None]:
    with ExitStack() as stack:
        site = build.site if build else stack.enter_context(open_site(root))
        request = _request(context, site)
        if build is None:
            close_dead_runs(site, context.instance)
            build = stack.enter_context(open_build(site, request, context.run.run_id))
        reporter = Reporter(context, build.timeline, request, is_asked=TRIGGER_TAG not in _tags(context))
        checked = {check.asset_key for check in context.selected_asset_check_keys} - context.selected_asset_keys
        with build.keeping_errors():
            if REPORT_ONLY_TAG in _tags(context):
                # All are compared first, since to tell of one asset changes how Dagster sees those below it.
                for name, keys in [(n, disagreements(context.instance, build.timeline, n)) for n in request.assets]:
                    reporter.retell(name, keys)
            else:
                build.run(list(request.assets), reporter)
            reporter.finish()
            for name in (name for name in site.project.assets if dg.AssetKey(name) in checked):
                reporter.tell_checks(name, build.check_again(name))
        for attempt in reporter.troubles[:_MOST_LOGGED]:
            context.log.error(_in_full(attempt))
        return reporter, _failure(build.timeline, reporter.troubles) if reporter.troubles else None


def _tags(context: dg.OpExecutionContext) -> dict[str, str]:
    """A re-execution inherits its parent's tags, but a person has asked for it, who expects it to try again."""
    left_out = (TRIGGER_TAG, REPORT_ONLY_TAG) if context.run.parent_run_id else ()
    return {name: value for name, value in context.run.tags.items() if name not in left_out}


def _request(context: dg.OpExecutionContext, site: Site) -> Request:
    """A run with no partitions builds whatever is due."""
    tags, project = _tags(context), site.project
    first, last = tags.get(FROM_TAG), tags.get(TO_TAG)
    selected = {*context.selected_asset_keys, *(check.asset_key for check in context.selected_asset_check_keys)}
    # If none of ours has partitions, the run's are those of a team's asset, and may be of any kind.
    if (context.has_partition_key or context.has_partition_key_range) and any(
        asset.cadence and dg.AssetKey(name) in selected for name, asset in project.assets.items()
    ):
        first, last = context.partition_key_range
    trigger = tags.get(TRIGGER_TAG, "backfill" if "dagster/backfill" in tags else "dagster")
    return Request(
        tuple(name for name in project.assets if dg.AssetKey(name) in context.selected_asset_keys),
        interval_of(first, project.zone).start if first else None,
        interval_of(last, project.zone).end if last else None,
        trigger,
        force=tags.get(FORCE_TAG) == "true",
        settle=project.settings.arrivals.settle.total_seconds() if trigger in (SENSOR, SCHEDULE, COMPARISON) else 0,
        eager=trigger != SENSOR,
    )


def _steps_below(context: dg.OpExecutionContext) -> dict[str, bool]:
    """Return the assets that other steps of the run wait for, each with whether one of those is a team's."""
    assert context.op_handle.parent
    own, graph = context.op_handle.parent.name, context.assets_def.node_def.name
    below: dict[str, bool] = {}
    for node, inputs in context.job_def.dependencies.items():
        for edge in (edge for dependency in inputs.values() for edge in dependency.get_node_dependencies()):
            if edge.node == own and not edge.output.startswith("_"):
                below[edge.output] = below.get(edge.output, False) or node.name != graph
    return below


def _is_in_run(context: dg.OpExecutionContext, op: str) -> bool:
    steps = context.run.step_keys_to_execute
    return steps is None or f"{context.op_handle.parent}.{op}" in steps


def _in_full(attempt: Attempt) -> str:
    details, whose = attempt.result.details, label(attempt.asset, attempt.partition)
    printed = [f"[{whose}] {line}" for line in details.get(OUTPUT, "").splitlines()]
    return "\n".join(filter(None, [describe(attempt), *printed, details.get(TRACEBACK)]))


def _failure(timeline: Timeline, troubles: list[Attempt]) -> dg.Failure:
    shown, more = troubles[:_MOST_IN_FAILURE], len(troubles) - _MOST_IN_FAILURE
    lines = [*map(_in_full, shown[:1]), *map(describe, shown[1:])]
    lines += [f"…and {more:,} more. See `fullcount status`."] if more > 0 else []
    links: dict[str, Any] = {}
    for name, key in ((attempt.asset, attempt.partition) for attempt in shown):
        links |= as_metadata(ways_out(timeline, name, {key})[key], f"{label(name, key)}: ")
    return dg.Failure("\n".join(lines) or f"See the log of the step {BUILD_OP}.", links, allow_retries=False)
