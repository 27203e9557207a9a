"""Each asset and its checks, as the Dagster UI describes them."""

import warnings
from typing import Any

import dagster as dg

from fullcount.errors import FullcountError
from fullcount.monitoring.ui_links import ALL_CLEAR
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.columns import Column
from fullcount.project.graph import Project
from fullcount.project.loader import refusal
from orchestration_assets.engine.contracts import contract_of, description_of
from orchestration_assets.kinds import kind_of
from orchestration_assets.runtime.all_clear import IN_WORDS
from orchestration_assets.runtime.dagster_private import with_mappings
from orchestration_assets.runtime.partitions import exact_mapping, partitions_of, shared_mapping
from orchestration_assets.runtime.provenance import code_version_of
from orchestration_assets.runtime.starters import started_by
from orchestration_assets.runtime.ways_out import standing_decisions

_FEATURES_IN_PREVIEW = ".*(allow_nonexistent_upstream_partitions|partitions_def on an AssetCheckSpec)"


def asset_specs(timeline: Timeline) -> dict[str, dg.AssetSpec]:
    project = timeline.site.project
    starters = started_by(project)
    return {name: asset_spec(timeline, asset, starters[name]) for name, asset in project.assets.items()}


def asset_spec(timeline: Timeline, asset: Asset, starters: str = "") -> dg.AssetSpec:
    # A filter that stays, because `catch_warnings` is not safe among a code server's threads.
    warnings.filterwarnings("ignore", _FEATURES_IN_PREVIEW, module=__package__ or "")
    project, kind = timeline.site.project, kind_of(asset)
    metadata: dict[str, Any] = {"started by": starters, "decide": standing_decisions(project, asset)}
    metadata |= contract_of(project, asset)
    try:
        recipe = kind.recipe(timeline.site, asset)
        code_version, columns = code_version_of(recipe), recipe.columns
    except FullcountError as error:  # one broken asset must not take the others out of the UI
        code_version, columns, metadata["broken"] = None, asset.columns, str(error)
    if columns:
        metadata["dagster/column_schema"] = dg.TableSchema([_column(name, column) for name, column in columns.items()])
    owner = asset.spec.owner or project.settings.owner
    ours = [dg.AssetDep(parent, partition_mapping=shared_mapping(timeline, asset, parent)) for parent in asset.parents]
    return _with_exact_mappings(timeline, asset, ours)(
        asset.name,
        deps=[*ours, *_teams_assets_above(project, asset)],
        description=description_of(asset),
        metadata=metadata,
        skippable=True,
        group_name=asset.spec.group or kind.group,
        code_version=code_version,
        owners=[_owner(owner)] if owner else None,
        kinds={kind.icon(asset.spec)},
        partitions_def=partitions_of(timeline, asset.name),
    )


def check_specs(asset: Asset, partitions: dg.PartitionsDefinition[Any] | None) -> list[dg.AssetCheckSpec]:
    own = (
        dg.AssetCheckSpec(name, asset=asset.name, description=description, blocking=True, partitions_def=partitions)
        for name, description in kind_of(asset).checks(asset).items()
    )
    return [dg.AssetCheckSpec(ALL_CLEAR, asset=asset.name, description=IN_WORDS), *own]


def _with_exact_mappings(timeline: Timeline, asset: Asset, deps: list[dg.AssetDep]) -> type[dg.AssetSpec]:
    exact = {dep.asset_key: exact_mapping(timeline, asset, dep.asset_key.to_user_string()) for dep in deps}
    if all(exact[dep.asset_key] == dep.partition_mapping for dep in deps):
        return dg.AssetSpec
    return with_mappings({key: mapping for key, mapping in exact.items() if mapping is not None})


def _teams_assets_above(project: Project, asset: Asset) -> list[dg.AssetKey]:
    """A model's other assets come after it, so they need none."""
    for key in project.assets.keys() & asset.spec.deps:
        message = f"`{key}` is an asset of this project, and `deps` is for your own Dagster assets. Use `inputs`."
        raise refusal(project, (*asset.location, "deps"), message)
    return [dg.AssetKey.from_user_string(key) for key in asset.spec.deps if asset.name == asset.declared_name]


def _owner(owner: str) -> str:
    """Dagster takes an e-mail address, or a team's name."""
    return (
        owner if "@" in owner.strip("@") or owner.startswith("team:") else f"team:{'_'.join(owner.strip('@').split())}"
    )


def _column(name: str, column: Column) -> dg.TableColumn:
    rules = column.model_dump(include={"min", "max", "values", "pattern"}, exclude_none=True)
    constraints = dg.TableColumnConstraints(nullable=column.nullable, other=[f"{k}: {v}" for k, v in rules.items()])
    return dg.TableColumn(name, column.type.value, column.description or None, constraints)
