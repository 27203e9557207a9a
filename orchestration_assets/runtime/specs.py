"""Each asset as the Dagster UI describes it."""

from typing import Any

import dagster as dg

from fullcount.errors import FullcountError
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.columns import Column
from fullcount.site import Site
from orchestration_assets.engine.contracts import contract_of
from orchestration_assets.kinds import kind_of
from orchestration_assets.runtime.partitions import mapping_of, partitions_of


def asset_spec(site: Site, timeline: Timeline, asset: Asset) -> dg.AssetSpec:
    project, kind = site.project, kind_of(asset)
    contract = contract_of(project, asset)
    metadata: dict[str, Any] = dict(contract)
    try:
        recipe = kind.recipe(site, asset)
        code_version, columns = recipe.code_version, recipe.columns
    except FullcountError as error:  # one broken asset must not take the others out of the UI
        code_version, columns, metadata["broken"] = None, asset.columns, str(error)
    if columns:
        metadata["dagster/column_schema"] = dg.TableSchema([_column(name, column) for name, column in columns.items()])
    owner = asset.spec.owner or project.settings.owner
    return dg.AssetSpec(
        asset.name,
        deps=[dg.AssetDep(parent, partition_mapping=mapping_of(timeline, asset, parent)) for parent in asset.parents],
        description=asset.spec.description or contract["output"],
        metadata=metadata,
        skippable=True,
        group_name=asset.spec.group or kind.group,
        code_version=code_version,
        owners=[_owner(owner)] if owner else None,
        kinds={kind.icon(asset.spec)},
        partitions_def=partitions_of(timeline, asset.name),
    )


def _owner(owner: str) -> str:
    """Dagster takes an e-mail address, or a team's name."""
    return (
        owner if "@" in owner.strip("@") or owner.startswith("team:") else f"team:{'_'.join(owner.strip('@').split())}"
    )


def _column(name: str, column: Column) -> dg.TableColumn:
    rules = column.model_dump(include={"min", "max", "values", "pattern"}, exclude_none=True)
    constraints = dg.TableColumnConstraints(nullable=column.nullable, other=[f"{k}: {v}" for k, v in rules.items()])
    return dg.TableColumn(name, column.type.value, column.description or None, constraints)
