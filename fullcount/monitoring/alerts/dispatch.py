"""Look, record what has changed together with its messages, then send. Any number of processes may do so at once."""

import time
from collections.abc import Callable, Collection

from fullcount.freshness.lateness import Lateness
from fullcount.ledger.database import Ledger
from fullcount.ledger.heartbeats import WATCHDOG, heartbeat_of
from fullcount.monitoring.alerts.behind import Backlog
from fullcount.monitoring.alerts.changes import changes_between
from fullcount.monitoring.alerts.channels import unusable_ids
from fullcount.monitoring.alerts.condition import WATCHDOG_ONLY, Condition, Trouble
from fullcount.monitoring.alerts.journal import open_alerts, revision_of, save_alerts
from fullcount.monitoring.alerts.last_good import remember, with_working_channels
from fullcount.monitoring.alerts.links import address_of, with_links_to_decide
from fullcount.monitoring.alerts.messages import alarm, all_clear
from fullcount.monitoring.alerts.outbox import deliver, post, undelivered
from fullcount.monitoring.alerts.set_up import bad_channels, with_others_findings
from fullcount.monitoring.alerts.survey import observe
from fullcount.project.graph import Project
from fullcount.site import Site

_MOST_LOOKS = 5


def send_alerts(
    site: Site, command: str = "run", of_the_file: list[Condition] | None = None, backlog: Backlog | None = None
) -> list[str]:
    """Do what a run does at its end, and a sensor at each tick. Return what could not be delivered.

    `of_the_file` is what is wrong with the project file, if the caller has looked.
    """
    kinds = set(Trouble) - WATCHDOG_ONLY | (set() if of_the_file is None else {Trouble.PROJECT_FILE})
    known = of_the_file or []
    raise_alerts(site.project, site.ledger, lambda: [*observe(site, Lateness(site), backlog), *known], kinds, command)
    return undelivered(site.project, site.ledger)


def raise_alerts(
    project: Project,
    ledger: Ledger,
    look: Callable[[], list[Condition]],
    kinds: Collection[Trouble],
    command: str = "watchdog",
) -> list[Condition]:
    """Return all that is wrong. `look` must look for all of `kinds`, except for bad channels."""
    remember(project)
    of_channels = bad_channels(project, command) if Trouble.CHANNEL in kinds else []
    project, unusable = with_working_channels(project), unusable_ids(project)
    for _ in range(_MOST_LOOKS):
        with ledger.reading() as connection:
            revision = revision_of(connection)
        recorded = [alert for alert in open_alerts(ledger) if alert.condition.kind in kinds]
        seen = with_others_findings(project, command, [*look(), *of_channels], (one.condition for one in recorded))
        changes = changes_between(project, recorded, seen, kinds, time.time(), unusable)
        if not changes.alerts:
            break
        link, ui = link_of(project, ledger), address_of(project, ledger)
        with ledger.writing() as connection:
            # Whoever has recorded meanwhile may have seen a later state, which this look must not undo or repeat.
            if revision_of(connection) == revision:
                save_alerts(connection, changes.alerts)
                for wording, by_channel in ((all_clear, changes.resolved), (alarm, changes.raised)):
                    for channel, alerts in by_channel.items():
                        post(
                            connection,
                            channel,
                            wording(project, alerts, with_links_to_decide(project, ui, alerts, link)),
                        )
                break
    deliver(project, ledger, unusable)
    return seen


def link_of(project: Project, ledger: Ledger) -> str:
    """Return the status page's address, or the project's folder if no watchdog has served the page."""
    return project.settings.watchdog.url or heartbeat_of(ledger, WATCHDOG).url or project.root.as_uri()
