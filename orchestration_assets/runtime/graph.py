"""The project's assets, as one subsettable definition of two ops.

One op builds all that a run selects. Dagster runs nothing below a failed step, so with a step for each asset, one
held day would stop the downstream of every other day. For the same reason a second op fails the run in its place,
when a team's step is waiting for an asset that is not the held one.
"""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from fullcount.monitoring.ui_links import ALL_CLEAR, identifier_of
from fullcount.partitions.timeline import Timeline
from orchestration_assets.engine.build import Build
from orchestration_assets.runtime.dagster_private import GraphBackedAssets
from orchestration_assets.runtime.specs import asset_specs, check_specs
from orchestration_assets.runtime.step import BUILD_OP, FAILING_OP, TROUBLE, build_step, failing_step, output_name


def project_assets(timeline: Timeline, started: Build | None = None) -> dg.AssetsDefinition:
    """`started` is a build that the command line has already begun to read files for."""
    project, shared = timeline.site.project, timeline.site.project.settings.shared
    specs = asset_specs(timeline)
    checks = {
        output_name(check.key): check
        for name, asset in project.assets.items()
        for check in check_specs(asset, specs[name].partitions_def)
    }
    above = sorted({dep.asset_key for spec in specs.values() for dep in spec.deps})
    inputs = {f"input_{number}": key for number, key in enumerate(above)}
    makers = dict.fromkeys(specs, BUILD_OP)
    makers |= {output: FAILING_OP if check.name == ALL_CLEAR else BUILD_OP for output, check in checks.items()}
    return GraphBackedAssets(
        node_def=_graph(timeline, list(inputs), makers, started),
        keys_by_input_name=inputs,
        keys_by_output_name={name: spec.key for name, spec in specs.items()},
        specs=list(specs.values()),
        check_specs_by_output_name=checks,
        can_subset=True,
        backfill_policy=dg.BackfillPolicy(shared.partitions_per_run if shared and shared.broker else None),
    )


def _graph(timeline: Timeline, inputs: list[str], makers: dict[str, str], started: Build | None) -> dg.GraphDefinition:
    """`makers` has the op behind each output. Dagster wants every op to lead to one."""
    root, prefix = timeline.site.project.root, identifier_of(timeline.site.project)

    def outputs(op: str, *more: str) -> dict[str, dg.Out]:
        names = [*(output for output, maker in makers.items() if maker == op), *more]
        return {name: dg.Out(dg.Nothing, is_required=False) for name in names}

    # Under the graph's own name for an input, Dagster would look up its partitions, and fail in a run without any.
    @dg.op(
        name=f"{prefix}_{BUILD_OP}",
        description="Brings the selected assets up to date, with a verdict for each partition.",
        ins={f"after_{name}": dg.In(dg.Nothing) for name in inputs},
        out=outputs(BUILD_OP, TROUBLE),
    )
    def build(context: dg.OpExecutionContext) -> Iterator[dg.Output[Any]]:
        yield from build_step(context, root, started)

    @dg.op(
        name=f"{prefix}_{FAILING_OP}",
        description="Fails the run for a held or failed partition, without stopping the steps below the other assets.",
        ins={"trouble": dg.In(dg.Nothing)},
        out=outputs(FAILING_OP),
    )
    def fail(context: dg.OpExecutionContext) -> Iterator[dg.Output[Any]]:
        yield from failing_step(context, root)

    return dg.GraphDefinition(
        name=f"build_{prefix}",
        node_defs=[build, fail],
        dependencies={
            dg.NodeInvocation(build.name, BUILD_OP): {},
            dg.NodeInvocation(fail.name, FAILING_OP): {"trouble": dg.DependencyDefinition(BUILD_OP, TROUBLE)},
        },
        input_mappings=[
            dg.InputMapping(graph_input_name=name, mapped_node_name=BUILD_OP, mapped_node_input_name=f"after_{name}")
            for name in inputs
        ],
        output_mappings=[dg.OutputMapping(output, maker, output) for output, maker in makers.items()],
    )
