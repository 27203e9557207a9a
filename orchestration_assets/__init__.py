"""Feeds, datasets, models, releases and reports as Dagster assets."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dagster import Definitions


def build_definitions(path: str | Path | None = None) -> "Definitions":
    """Return the assets, checks, schedules and sensors of the project at `path`, to load or to merge."""
    # Worker processes import this package too, and have no use for Dagster.
    from orchestration_assets.definitions import definitions_of

    return definitions_of(path)
