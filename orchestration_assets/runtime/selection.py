"""The Dagster selection for a run that builds whatever is due for some assets."""

from collections.abc import Sequence

import dagster as dg

from fullcount.project.graph import Project
from orchestration_assets.kinds import kind_of


def selection_for(project: Project, names: Sequence[str]) -> tuple[list[dg.AssetKey], list[dg.AssetCheckKey]]:
    """Return the assets and the checks to select. The run builds just the assets whose checks are selected.

    Dagster refuses a run without partition keys if it leaves out a partitioned input, so those are selected too.
    """
    selected = set(names)
    for name, asset in reversed(project.assets.items()):
        if name in selected:
            selected.update(parent for parent in asset.parents if project.assets[parent].cadence)
    built = (project.assets[name] for name in names)
    checks = [dg.AssetCheckKey(dg.AssetKey(a.name), check) for a in built for check in kind_of(a).checks(a)]
    return [dg.AssetKey(name) for name in sorted(selected)], checks


def run_request(project: Project, names: Sequence[str], tags: dict[str, str]) -> dg.RunRequest:
    assets, checks = selection_for(project, names)
    # No run key: a failed run would use it up, and what is due is worked out afresh at each tick.
    return dg.RunRequest(asset_selection=assets, asset_check_keys=checks, tags=tags)
