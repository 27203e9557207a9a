"""A project's Dagster definitions."""

from pathlib import Path

import dagster as dg

from fullcount.monitoring.ui_links import identifier_of
from fullcount.partitions.timeline import Timeline
from fullcount.site import open_site
from orchestration_assets.runtime.automation import appearance, schedules_of, sensors_of
from orchestration_assets.runtime.decisions import decide_job
from orchestration_assets.runtime.graph import project_assets
from orchestration_assets.runtime.outside import outside_definitions
from orchestration_assets.runtime.partitions import partitions_of
from orchestration_assets.runtime.specs import asset_specs
from sensors.definitions import definitions_sensor


def definitions_of(path: str | Path | None) -> dg.Definitions:
    with open_site(path) as site:
        return definitions_at(Timeline(site))


def definitions_at(timeline: Timeline) -> dg.Definitions:
    project = timeline.site.project
    assets = [project_assets(timeline)] if project.assets else []
    reloading = definitions_sensor(
        project,
        identifier_of(project),
        loaded=appearance(timeline, [spec for definition in assets for spec in definition.specs]),
        current=lambda: _appearance_of(project.root),
        validate=lambda: dg.Definitions.validate_loadable(definitions_of(project.root)),
    )
    if not assets:
        return dg.Definitions(sensors=[reloading])
    own = dg.Definitions(assets, schedules_of(timeline), [*sensors_of(timeline), reloading], [decide_job(project)])
    return dg.Definitions.merge(own, outside_definitions(project))


def partitions_of_asset(path: str | Path | None, name: str) -> dg.TimeWindowPartitionsDefinition | None:
    with open_site(path) as site:
        return partitions_of(Timeline(site), site.project.asset(name).name)


def _appearance_of(root: Path) -> str:
    with open_site(root) as site:
        return appearance(timeline := Timeline(site), asset_specs(timeline).values())
