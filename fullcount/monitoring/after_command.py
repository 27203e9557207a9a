"""The alerts at the end of a command, however far it got."""

from fullcount.errors import UsageError
from fullcount.monitoring.alerts.condition import Trouble
from fullcount.monitoring.alerts.dispatch import send_alerts
from fullcount.monitoring.alerts.journal import open_alerts
from fullcount.monitoring.alerts.last_resort import LastResort
from fullcount.monitoring.alerts.set_up import LEDGER_ERRORS, bad_project_file, failed_start, full_disk, unusable_ledger
from fullcount.monitoring.watchdog.watched_site import open_watched_site
from fullcount.project.graph import Project
from fullcount.project.loader import load_project


def alert_after(project: Project, command: str, refusal: Exception | None, failure: Exception | None) -> list[str]:
    """`refusal` is of the project file, and `failure` of the disk or a database. Return what was not delivered."""
    try:
        load_project(project.root)  # it may have been broken during a long run
    except (UsageError, OSError) as error:
        refusal = error
    undelivered: list[str] = []
    try:
        with open_watched_site(project) as site:
            undelivered = send_alerts(site, command, [bad_project_file(refusal)] if refusal else [])
            is_told = any(alert.condition.kind is Trouble.RUN_FAILED for alert in open_alerts(site.ledger))
        # A run that could not begin has left no record for `run_failed` to go by.
        broken = full_disk(project) or ([failed_start(failure, command)] if failure and not is_told else [])
    except LEDGER_ERRORS as error:
        broken = unusable_ledger(project, error)
    return [*undelivered, *LastResort(command).tell(project, broken)]
