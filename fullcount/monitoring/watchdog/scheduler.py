"""Is the scheduler alive? Only a sensor's tick says so, since a process that exists may still be stuck."""

import time

from fullcount.freshness.phrases import local_time
from fullcount.ledger.heartbeats import DAEMON, Heartbeat, heartbeat_of, note_heartbeat
from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.monitoring.alerts.journal import open_alerts
from fullcount.project.graph import Project
from fullcount.project.monitoring import Severity
from fullcount.site import Site

_LEAST_TO_START = 120  # seconds, however short the grace


def is_expected(project: Project, beat: Heartbeat) -> bool:
    declared = project.settings.watchdog.daemon
    return bool(beat.seen_at or beat.started_at) if declared is None else declared


def is_starting(project: Project, beat: Heartbeat, now: float) -> bool:
    patience = max(project.settings.watchdog.grace.total_seconds(), _LEAST_TO_START)
    return beat.started_at is not None and (beat.seen_at or 0) < beat.started_at and now < beat.started_at + patience


def scheduler_conditions(project: Project, beat: Heartbeat, now: float) -> list[Condition]:
    grace, zone = project.settings.watchdog.grace.total_seconds(), project.zone
    if not is_expected(project, beat) or is_starting(project, beat, now):
        return []
    if beat.seen_at is None or now - beat.seen_at > grace:
        title = "the scheduler is dead"
        since = f"since {local_time(beat.seen_at, zone)}" if beat.seen_at else "ever"
        happened = f"Dagster's daemon has not evaluated a sensor {since}."
        action = "Restart it. If it is running, look in Dagster for a code location that fails or a stopped sensor."
    elif beat.stuck_since is not None and beat.seen_at - beat.stuck_since > grace:
        title = "the scheduler starts no runs"
        happened = f"A run has waited to start since {local_time(beat.stuck_since, zone)}, with nothing in its way."
        action = "Look at Dagster's run queue and at the launcher's log. Terminate a run that is stuck in Starting."
    else:
        return []
    return [
        Condition(
            kind=Trouble.SCHEDULER,
            severity=Severity.CRITICAL,
            title=title,
            lines=(happened, "Nothing new is built. Published data is still served, and `fullcount run` still works."),
            action=action,
            recovery="the scheduler is alive again",
        )
    ]


def expect_daemon(site: Site, url: str) -> None:
    """Give a daemon that is being started time for its first tick.

    A start is no recovery, and a daemon that keeps being restarted gets its time only once.
    """
    beat = heartbeat_of(site.ledger, DAEMON)
    is_dead = any(alert.condition.kind is Trouble.SCHEDULER for alert in open_alerts(site.ledger))
    has_had_time = (beat.started_at or 0) > (beat.seen_at or 0)
    note_heartbeat(site.ledger, DAEMON, url=url, started_at=beat.started_at if is_dead or has_had_time else time.time())
