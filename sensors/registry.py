"""Compare a model's versions and alias with the ledger, and show Dagster what is really there."""

import time

import dagster as dg

from asset_checks.registry_results import registry_events
from fullcount.digests import digest_of
from fullcount.project.graph import Project
from fullcount.releases.findings import read_sighting
from fullcount.releases.managed import managed
from fullcount.releases.resolution import reconcile_model
from fullcount.site import open_site


def registry_sensor(project: Project, prefix: str, name: str) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{prefix}_registry_{name}",
        description=f"Settles the effects of {name}'s releases, repairs late writes, and reports drift.",
        minimum_interval_seconds=int(project.releases[name].poll.total_seconds()),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def registry(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        with open_site(project.root) as site:
            model = managed(site, name)
            with site.ledger.reading() as connection:
                since_probe = time.time() - read_sighting(connection, name).probed_at
            found = reconcile_model(model, probe=since_probe >= model.policy.probe.total_seconds())
            events = list(registry_events(site, name))
        summary = " ".join(finding.message for finding in found) or f"{model.title} is as the ledger has it."
        # The cursor only keeps the same news out of the event log. What is compared never depends on it.
        news = digest_of(repr(events))
        return dg.SensorResult(skip_reason=summary, cursor=news, asset_events=events if news != context.cursor else [])

    return registry
