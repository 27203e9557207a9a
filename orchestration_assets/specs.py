"""Each asset as the Dagster UI describes it."""

from typing import Any

import dagster as dg

from fullcount.contracts import contract_of
from fullcount.errors import FullcountError
from fullcount.project.columns import Column
from fullcount.project.dataset import Dataset
from fullcount.project.graph import Asset, Kind
from fullcount.site import Site
from fullcount.timeline import Timeline
from orchestration_assets.partitions import mapping_of, partitions_of
from orchestration_assets.tasks.recipes import recipe_of

_GROUPS = {Kind.FEED: "feeds", Kind.DATASET: "datasets", Kind.REPORT: "reports", Kind.EFFECT: "effects"}
_KINDS = {Kind.FEED: "csv", Kind.DATASET: "duckdb", Kind.REPORT: "html", Kind.RELEASE: "mlflow", Kind.EFFECT: "python"}


def asset_spec(site: Site, timeline: Timeline, asset: Asset) -> dg.AssetSpec:
    project = site.project
    contract = contract_of(project, asset)
    metadata: dict[str, Any] = dict(contract)
    try:
        recipe = recipe_of(site, asset)
        code_version, columns = (
            recipe.code_version,
            recipe.spec.columns if asset.kind in (Kind.FEED, Kind.DATASET) else {},
        )
    except FullcountError as error:  # one broken asset must not take the others out of the UI
        code_version, columns, metadata["broken"] = None, asset.columns, str(error)
    if columns:
        metadata["dagster/column_schema"] = dg.TableSchema([_column(name, column) for name, column in columns.items()])
    owner = asset.spec.owner or project.settings.owner
    is_python = isinstance(asset.spec, Dataset) and asset.spec.python
    return dg.AssetSpec(
        asset.name,
        deps=[dg.AssetDep(parent, partition_mapping=mapping_of(timeline, asset, parent)) for parent in asset.parents],
        description=asset.spec.description or contract["output"],
        metadata=metadata,
        skippable=True,
        group_name=asset.spec.group or _GROUPS.get(asset.kind, "models"),
        code_version=code_version,
        owners=[_owner(owner)] if owner else None,
        kinds={"pandas" if is_python else _KINDS.get(asset.kind, "scikitlearn")},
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
