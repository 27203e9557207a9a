"""Settle the user's own effects whose outcome is unknown."""

import dagster as dg

from fullcount.effects.declared import settle_declared
from fullcount.project.graph import Project
from fullcount.site import open_site


def effects_sensor(project: Project, prefix: str) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{prefix}_effects",
        description="Looks at the outside system for each declared effect whose outcome is unknown. It sends nothing.",
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def effects() -> dg.SensorResult:
        with open_site(project.root) as site:
            settled = settle_declared(site)
        observations = [
            dg.AssetObservation(
                effect.asset,
                description=f"Effect {effect.id} was unknown, and is {effect.state}.",
                partition=effect.partition or None,
            )
            for effect in settled
        ]
        return dg.SensorResult(skip_reason=f"Settled {len(settled)}.", asset_events=observations)

    return effects
