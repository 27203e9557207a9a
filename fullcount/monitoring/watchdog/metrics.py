"""A verdict in Prometheus's text format."""

from collections import Counter

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from fullcount.monitoring.alerts.condition import Trouble
from fullcount.monitoring.watchdog.verdict import Health, Trust, Verdict

_OF_PARTITIONS = (Trouble.LATE, Trouble.HELD, Trouble.FAILED)


def metrics_of(verdict: Verdict) -> bytes:
    registry = CollectorRegistry()

    def gauge(name: str, description: str, *labels: str) -> Gauge:
        return Gauge(f"fullcount_{name}", description, labels, registry=registry)

    gauge("last_pass_timestamp_seconds", "When the watchdog last looked.").set(verdict.at.timestamp())
    gauge("failing_channels", "Alert channels that have not taken a message.").set(len(verdict.undelivered))
    if verdict.heartbeat_at:
        gauge("heartbeat_timestamp_seconds", "When the daemon last evaluated a sensor.").set(verdict.heartbeat_at)
    healthy = gauge("healthy", "1 if it is in order. Absent if it is not watched.", "aspect")
    for aspect, health in verdict.aspects.items():
        if health is not Health.UNWATCHED:
            healthy.labels(aspect).set(health in (Health.OK, Health.STARTING))
    gauge("ok", "1 if /health answers 200.").set(verdict.is_well)
    trusted = gauge("asset_ok", "0 if the asset's newest numbers are in doubt.", "asset")
    for name in verdict.project.assets:
        trusted.labels(name).set(verdict.trust(name) is not Trust.FAILING)
    alerts, counts = gauge("open_alerts", "Open alerts.", "kind"), Counter(c.kind for c in verdict.conditions)
    for kind in Trouble:
        alerts.labels(kind).set(counts[kind])
    partitions = gauge("partitions", "Partitions that are late, held or failed.", "asset", "state")
    troubled = {condition.key: len(condition.items) for condition in verdict.conditions}
    for name in verdict.project.assets if verdict.has_read_ledger else ():
        for kind in _OF_PARTITIONS:
            partitions.labels(name, kind).set(troubled.get((kind, name), 0))
    return generate_latest(registry)
