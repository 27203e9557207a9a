"""Feeds, datasets, models, releases and reports as Dagster assets.

Worker processes import this package too, and have no use for Dagster. So each name is loaded when it is asked for.
"""

import importlib
import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dagster import Definitions, TimeWindowPartitionsDefinition

    from orchestration_assets.component import FullcountComponent
    from orchestration_assets.own_history.check import history_check
    from orchestration_assets.resource import FullcountResource

__all__ = ["FullcountComponent", "FullcountResource", "build_definitions", "history_check", "partitions_def"]
_MODULES = {"FullcountComponent": "component", "FullcountResource": "resource", "history_check": "own_history.check"}


def build_definitions(path: str | Path | None = None) -> "Definitions":
    """Return the assets, checks, schedules and sensors of the project at `path`, to load or to merge."""
    _refuse_shadows()
    from orchestration_assets.definitions import definitions_of

    return definitions_of(path)


def partitions_def(path: str | Path | None, asset: str) -> "TimeWindowPartitionsDefinition | None":
    """Return an asset's partitions. Dagster puts two assets into one run only if theirs are the same."""
    _refuse_shadows()
    from orchestration_assets.definitions import partitions_of_asset

    return partitions_of_asset(path, asset)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _refuse_shadows()
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def _refuse_shadows() -> None:
    for package in ("sensors", "asset_checks"):
        found = importlib.util.find_spec(package)
        if found and found.origin and Path(found.origin).parents[1] != Path(__file__).parents[1]:
            raise ImportError(
                f"{found.origin} hides fullcount's own package `{package}`. Rename it, or move it into a package."
            )
