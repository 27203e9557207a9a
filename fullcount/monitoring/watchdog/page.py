"""The status page, which answers one question: can today's numbers be trusted?"""

from functools import partial
from typing import Any

from fullcount.destinations.templates import html_environment
from fullcount.freshness.lateness import Lateness
from fullcount.freshness.marks import freshness_of
from fullcount.freshness.phrases import local_time
from fullcount.ledger.heartbeats import DAEMON, heartbeat_of
from fullcount.monitoring.alerts.condition import affected_by, owners_of
from fullcount.monitoring.alerts.journal import open_alerts
from fullcount.monitoring.ui_links import ALL_CLEAR
from fullcount.monitoring.watchdog.cards import card_of
from fullcount.monitoring.watchdog.verdict import Trust, Verdict
from fullcount.monitoring.watchdog.watched_site import open_watched_site
from fullcount.releases.standing import alias_standings
from fullcount.site import Site
from fullcount.wording import counted, listed

_RECENT, _IN_FULL = 91, 728  # partitions: whole weeks of days
_UNTROUBLED = list(Trust).index(Trust.EMPTY)  # from here on, assets keep the order of the graph

_environment = html_environment(__package__ or "")
_environment.filters |= {"counted": counted, "listed": listed}


def status_page(verdict: Verdict, asset: str | None = None) -> str:
    """Return the page of the whole project, or that of one asset with more of its past."""
    project = verdict.project
    try:
        with open_watched_site(project) as site:
            details = _details(site, verdict, asset)
    except Exception:  # the pass meets the same error, and the verdict says what it is
        details = None
    return _environment.get_template("status.html.j2").render(
        verdict=verdict,
        conditions=verdict.concerning(asset),
        details=details,
        only=asset,
        all_clear=ALL_CLEAR,
        home="../" if asset else "./",  # links are relative, so that a proxy may serve the page under any path
        local_time=partial(local_time, zone=project.zone),
        affected_by=partial(affected_by, project),
        owners_of=partial(owners_of, project),
    )


def _details(site: Site, verdict: Verdict, asset: str | None) -> dict[str, Any]:
    project, lateness = site.project, Lateness(site)
    freshness = freshness_of(lateness, [asset] if asset else project.assets)
    cards = [card_of(site, lateness, item, _IN_FULL if asset else _RECENT) for item in freshness]
    cards.sort(key=lambda card: min(list(Trust).index(verdict.trust(card.asset.name)), _UNTROUBLED))
    return {
        "calendars": [card for card in cards if card.asset.cadence],
        "others": [card for card in cards if not card.asset.cadence],
        "reports": [card for card in cards if card.asset.kind.is_page and card.freshness.newest is not None],
        "aliases": [] if asset else alias_standings(site),
        "alerts": {alert.condition.key: alert for alert in open_alerts(site.ledger)},
        "dagster": project.settings.watchdog.dagster_url or heartbeat_of(site.ledger, DAEMON).url,
    }
