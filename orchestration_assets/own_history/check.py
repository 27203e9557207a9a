"""The asset check's definition, and its results in Dagster."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dagster as dg
import pandas as pd
from pydantic import ValidationError

from asset_checks.dagster_results import as_markdown, summaries
from asset_checks.history.forecast import LEAST_HISTORY
from fullcount.errors import UsageError
from fullcount.project.history import Compared
from fullcount.records import Attempt, Status
from fullcount.wording import counted
from orchestration_assets.own_history.comparison import Acceptance, Comparison
from orchestration_assets.own_history.periods import Period, Periods
from orchestration_assets.runtime.provenance import check_target

ACCEPT_TAG, ACCEPT_ONCE_TAG = "fullcount/accept", "fullcount/accept_once"
_OF_THE_PERIOD = {"partition", "start", "end"}
_IN_WORDS = "Its rows are like those of earlier partitions: none are lost, sent twice, emptied or changed in unit."
_WAY_OUT = (
    f"If it is right as it is, run it again with the tag `{ACCEPT_TAG}` and your reason as the value. "
    f"For a one-off, like a holiday, use `{ACCEPT_ONCE_TAG}`."
)


def history_check(
    asset: dg.AssetsDefinition | dg.AssetSpec | dg.AssetKey | str,
    read: Callable[..., object] | None = None,
    *,
    name: str = "history",
    partitions_def: dg.PartitionsDefinition[Any] | None = None,
    every: str = "day",
    timezone: str = "UTC",
    learn_from: int = 60,
    blocking: bool = True,
    **settings: Any,
) -> dg.AssetChecksDefinition:
    """Return a check that compares each partition of your own asset with the earlier ones.

    Args:
        asset: The asset. If you give only its key, give its `partitions_def` too.
        read: Returns or yields one partition's rows. It may ask for `partition`, `start`, `end`, `context`, and any
            resource by name. Without it, the asset's I/O manager loads a pandas frame.
        every: For an asset without partitions, how often it is built, by the clock of `timezone`.
        learn_from: How many earlier partitions to read, if they have not been measured yet.
        blocking: Whether a failure stops the assets below it in the same run.
        settings: As for a feed: `segments`, `holidays`, `history`, `key`, `min_rows` and `columns`.
    """
    named = dg.AssetKey.from_user_string(asset) if isinstance(asset, str) else asset
    key = named if isinstance(named, dg.AssetKey) else named.key
    partitions = partitions_def or getattr(asset, "partitions_def", None)
    wanted = set(inspect.signature(read).parameters) if read else set()
    # A table that is read whole has no past to read, and may rightly be the same as yesterday.
    is_whole = partitions is None and not wanted & _OF_THE_PERIOD
    periods, declared = Periods(partitions, every, timezone), _declared(settings, is_whole)
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        spec = dg.AssetCheckSpec(name, asset=key, description=_IN_WORDS, blocking=blocking, partitions_def=partitions)

    @dg.multi_asset_check(
        name=f"{key.to_python_identifier()}_{name}",
        specs=[spec],
        required_resource_keys=wanted - _OF_THE_PERIOD - {"context"},
    )
    def check(context: dg.AssetCheckExecutionContext) -> Iterator[Any]:
        asked = periods.of_run(context, key)
        earlier = periods.readable_before(context, key, asked[0], learn_from) if asked and not is_whole else []
        rows_of = (
            partial(_read, context, read, wanted) if read else partial(_load, context, key, partitions is not None)
        )
        comparison = Comparison(context, spec.key, declared, periods.calendar, rows_of)
        results = [
            _evaluation(context, spec, period, judged, precedents)
            for period, judged, precedents in comparison.verdicts(earlier, asked, _acceptance(context))
        ]
        yield from sorted(results, key=lambda result: not result.passed)
        if partitions and not (context.has_partition_key or context.has_partition_key_range):
            yield from summaries(results, check_target(context.instance, key, None))
        yield dg.Output(None, next(iter(context.op_execution_context.selected_output_names)))

    return check


def _declared(settings: dict[str, Any], is_whole: bool) -> Compared:
    try:
        declared = Compared.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{step}: " for step in first["loc"])
        raise UsageError(f"history_check: {place}{first.get('ctx', {}).get('error') or first['msg']}") from None
    return declared.but(history=declared.history.but(resent=False)) if is_whole else declared


def _read(
    context: dg.AssetCheckExecutionContext, read: Callable[..., object], wanted: set[str], period: Period
) -> object:
    given = {
        "context": context,
        "partition": period.partition,
        "start": period.interval.start,
        "end": period.interval.end,
    }
    return read(**{name: given[name] if name in given else getattr(context.resources, name) for name in wanted})


def _load(context: dg.AssetCheckExecutionContext, key: dg.AssetKey, is_partitioned: bool, period: Period) -> object:
    partition = period.partition if is_partitioned else None
    return context.op_execution_context.load_asset_value(key, python_type=pd.DataFrame, partition_key=partition)


def _acceptance(context: dg.AssetCheckExecutionContext) -> Acceptance | None:
    tags = context.run.tags
    reason = (tags.get(ACCEPT_ONCE_TAG) or tags.get(ACCEPT_TAG) or "").strip()
    return Acceptance(reason, ACCEPT_ONCE_TAG in tags) if reason else None


def _evaluation(
    context: dg.AssetCheckExecutionContext, spec: dg.AssetCheckSpec, period: Period, judged: Attempt, precedents: int
) -> dg.AssetCheckEvaluation:
    is_held, partition = judged.status is Status.HELD, period.partition if spec.partitions_def else None
    faults = " ".join(problem.message for problem in (judged.problems if is_held else judged.warnings))
    basis = "too few to judge its size by" if precedents < LEAST_HISTORY else "and is like them"
    size, earlier = counted(judged.result.rows_out, "row"), counted(precedents, "earlier partition")
    passed = f"It has {size}. It was compared with {earlier}, {basis}."
    figures = {name: value for name, value in judged.evidence.items() if name in ("expected_rows", "least_rows")}
    return dg.AssetCheckEvaluation(
        asset_key=spec.asset_key,
        check_name=spec.name,
        passed=not faults,
        severity=dg.AssetCheckSeverity.WARN if faults and not is_held else dg.AssetCheckSeverity.ERROR,
        description=as_markdown(faults or judged.note or passed)
        + (f"\n\n{_WAY_OUT}" if judged.can_be_accepted else ""),
        metadata={"rows": judged.result.rows_out, **figures},
        target_materialization_data=check_target(context.instance, spec.asset_key, partition),
        blocking=spec.blocking and is_held,
        partition=partition,
    )
