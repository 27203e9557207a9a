"""The Dagster selection for a run that builds whatever is due for some assets."""

from collections.abc import Iterator, Sequence

import dagster as dg

from fullcount.monitoring.ui_links import ALL_CLEAR
from sensors.launcher import teams_checks


def selection_for(names: Sequence[str]) -> tuple[list[dg.AssetKey], list[dg.AssetCheckKey]]:
    """Our other checks are evaluated too. If they were selected, Dagster would await a result without a partition."""
    keys = [dg.AssetKey(name) for name in names]
    return keys, [dg.AssetCheckKey(key, ALL_CLEAR) for key in keys]


def run_request(
    names: Sequence[str], tags: dict[str, str], definitions: dg.RepositoryDefinition | None = None
) -> dg.RunRequest:
    assets, checks = selection_for(names)
    checks += _checks_that_come_along(definitions, assets) if definitions else []
    # No run key: a failed run would use it up, and what is due is worked out afresh at each tick.
    return dg.RunRequest(asset_selection=assets, asset_check_keys=checks, tags=tags)


def _checks_that_come_along(
    definitions: dg.RepositoryDefinition, assets: list[dg.AssetKey]
) -> Iterator[dg.AssetCheckKey]:
    """A check with partitions needs a run that has one, which another sensor starts."""
    return (spec.key for spec in teams_checks(definitions, assets) if spec.partitions_def is None)
