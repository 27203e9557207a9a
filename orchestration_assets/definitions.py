"""A project's Dagster definitions."""

from pathlib import Path

import dagster as dg

from fullcount.partitions.timeline import Timeline
from fullcount.site import open_site
from orchestration_assets.runtime.automation import schedules_of, sensors_of
from orchestration_assets.runtime.outside import outside_definitions
from orchestration_assets.runtime.step import project_assets


def definitions_of(path: str | Path | None) -> dg.Definitions:
    with open_site(path) as site:
        return definitions_at(Timeline(site))


def definitions_at(timeline: Timeline) -> dg.Definitions:
    site = timeline.site
    if not site.project.assets:
        return dg.Definitions()
    own = dg.Definitions(
        assets=[project_assets(site, timeline)], schedules=schedules_of(site, timeline), sensors=sensors_of(site)
    )
    return dg.Definitions.merge(own, outside_definitions(site.project))
