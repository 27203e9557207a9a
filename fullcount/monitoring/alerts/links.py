"""Where in Dagster's UI the decision that an alert asks for is taken."""

from collections.abc import Iterable

from fullcount.ledger.database import Ledger
from fullcount.ledger.heartbeats import DAEMON, heartbeat_of
from fullcount.monitoring.alerts.condition import Alert, Trouble
from fullcount.monitoring.ui_links import ALL_CLEAR
from fullcount.project.graph import Project

_TO_DECIDE = (Trouble.HELD, Trouble.FAILED, Trouble.WAITING, Trouble.DRIFT, Trouble.EFFECT)


def address_of(project: Project, ledger: Ledger) -> str | None:
    return project.settings.watchdog.dagster_url or heartbeat_of(ledger, DAEMON).url


def with_links_to_decide(project: Project, address: str | None, alerts: Iterable[Alert], text: str) -> str:
    """Put before the text a line for each asset that asks for a decision, with the page on which it is taken."""
    asking = (alert.condition for alert in alerts if address and not alert.resolved_at)
    names = dict.fromkeys(one.asset for one in asking if one.kind in _TO_DECIDE and one.asset in project.assets)
    page = f"?view=checks&checkDetail={ALL_CLEAR}"
    return "\n".join([*(f"Decide in Dagster: {address}/assets/{name}{page}" for name in names), text])
