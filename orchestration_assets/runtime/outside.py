"""The definitions for what lies outside the store: registry aliases and effects."""

from collections.abc import Iterator

import dagster as dg

from asset_checks.registry_results import CHECKS, registry_events, registry_key
from fullcount.monitoring.ui_links import identifier_of
from fullcount.project.graph import Project
from fullcount.project.release import release_of
from fullcount.releases.managed import managed
from fullcount.releases.resolution import reconcile_model
from fullcount.site import open_site
from sensors.effects import effects_sensor
from sensors.registry import registry_sensor


def outside_definitions(project: Project) -> dg.Definitions:
    prefix = identifier_of(project)
    sensors = [registry_sensor(project, prefix, name) for name in project.releases]
    sensors += [effects_sensor(project, prefix)] if project.settings.effects else []
    return dg.Definitions(
        assets=[_alias(project, name) for name in project.releases],
        asset_checks=[_alias_checks(project, name) for name in project.releases],
        sensors=sensors,
    )


def _alias(project: Project, name: str) -> dg.AssetSpec:
    return dg.AssetSpec(
        registry_key(name),
        deps=[release_of(name)],
        description=f"{name}@{project.releases[name].alias} as it is in the registry, whoever has moved it.",
        group_name=project.assets[name].spec.group or "models",
        metadata={"started by": f"nothing: the sensor {identifier_of(project)}_registry_{name} looks at it"},
        kinds={"mlflow"},
    )


def _alias_checks(project: Project, name: str) -> dg.AssetChecksDefinition:
    """The sensor keeps these up to date. To run them is to look right now."""
    specs = [dg.AssetCheckSpec(check, asset=registry_key(name), description=text) for check, text in CHECKS.items()]

    @dg.multi_asset_check(name=f"look_at_{name}", specs=specs, can_subset=True)
    def look(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        with open_site(project.root) as site:
            reconcile_model(managed(site, name, context.run.run_id), probe=True)
            events = list(registry_events(site, name))
        for event in events:
            if (
                isinstance(event, dg.AssetCheckEvaluation)
                and event.asset_check_key in context.selected_asset_check_keys
            ):
                yield dg.AssetCheckResult(
                    passed=event.passed,
                    check_name=event.check_name,
                    severity=event.severity,
                    description=event.description,
                )

    return look
