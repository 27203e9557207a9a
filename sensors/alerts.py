"""Send alerts for what the ledger shows. It is apart from the heartbeat, which a slow receiver must not hold up."""

import dagster as dg

from fullcount.monitoring.alerts.behind import Backlog
from fullcount.monitoring.alerts.dispatch import send_alerts
from fullcount.project.graph import Project
from fullcount.site import open_site


def alerts_sensor(project: Project, prefix: str) -> dg.SensorDefinition:
    backlog = Backlog()

    @dg.sensor(
        name=f"{prefix}_alerts",
        description="Sends what has gone wrong or recovered, and what a channel has not taken yet.",
        minimum_interval_seconds=int(project.settings.watchdog.poll.total_seconds()),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def alerts() -> dg.SkipReason:
        with open_site(project.root) as site:
            return dg.SkipReason(" ".join(send_alerts(site, backlog=backlog)) or "Each alert has been delivered.")

    return alerts
