"""One pass of the watchdog: judge the scheduler, the data and the store, and send what has changed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from fullcount.destinations.pages import PAGES_FOLDER, refresh_pages
from fullcount.errors import FullcountError, UsageError
from fullcount.freshness.lateness import Lateness
from fullcount.ledger.coverage import newest_served
from fullcount.ledger.heartbeats import DAEMON, Heartbeat, heartbeat_of
from fullcount.monitoring.alerts.behind import Backlog
from fullcount.monitoring.alerts.channels import usable_channels
from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.monitoring.alerts.dispatch import raise_alerts
from fullcount.monitoring.alerts.last_resort import LastResort
from fullcount.monitoring.alerts.outbox import undelivered
from fullcount.monitoring.alerts.set_up import bad_project_file, full_disk, unusable_ledger
from fullcount.monitoring.alerts.survey import observe
from fullcount.monitoring.watchdog.registry import look_at_registry
from fullcount.monitoring.watchdog.scheduler import is_expected, is_starting, scheduler_conditions
from fullcount.monitoring.watchdog.store_probe import store_conditions
from fullcount.monitoring.watchdog.switch import bad_switch
from fullcount.monitoring.watchdog.verdict import Health, Verdict
from fullcount.monitoring.watchdog.watched_site import open_watched_site
from fullcount.project.graph import Project
from fullcount.project.loader import load_project
from fullcount.site import Site


class Watch:
    """Remembers the last project file that could be read, so that a bad edit does not blind it."""

    def __init__(self, project: Project, clock: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        self.project, self._clock = project, clock
        self._last_resort, self._backlog = LastResort("watchdog"), Backlog()

    def look(self, afresh: bool = False) -> Verdict:
        """Make one pass with the project file as it was last read. `afresh` trusts no recent look at the registry."""
        return self._pass([], afresh)

    def look_again(self, afresh: bool = False) -> Verdict:
        try:
            self.project = load_project(self.project.root)
        except (UsageError, OSError) as error:
            return self._pass([bad_project_file(error)], afresh)
        return self._pass([], afresh)

    def _pass(self, known: list[Condition], afresh: bool = False) -> Verdict:
        known = [*known, *bad_switch(self.project)]
        try:
            with open_watched_site(self.project) as site:
                verdict = self._judge(site, [*known, *look_at_registry(site, afresh)])
            lost = full_disk(self.project)
            verdict = replace(verdict, conditions=[*lost, *verdict.conditions])
        except Exception as error:  # a record that makes no sense can raise anything, and must not end the watch
            lost = unusable_ledger(self.project, error)
            verdict = Verdict(self.project, self._clock(), [*lost, *known])
        verdict.undelivered.extend(self._last_resort.tell(self.project, lost))
        if self.project.settings.alerts and not usable_channels(self.project):
            verdict.undelivered.append("No channel in the project file can be used.")
        return verdict

    def _judge(self, site: Site, known: list[Condition]) -> Verdict:
        project, now, beat = site.project, self._clock(), Heartbeat(DAEMON)
        has_deadlines: frozenset[str] = frozenset()  # a feed has no default one until it has come once

        def look() -> list[Condition]:
            nonlocal now, beat, has_deadlines
            now, beat = self._clock(), heartbeat_of(site.ledger, DAEMON)
            scheduler = scheduler_conditions(project, beat, now.timestamp())
            lateness = Lateness(site, now)
            has_deadlines = frozenset(lateness.schedule.promises)
            return [*scheduler, *store_conditions(site), *observe(site, lateness, self._backlog), *known]

        conditions = raise_alerts(project, site.ledger, look, set(Trouble) - {Trouble.LEDGER})
        published = frozenset(name for name in project.assets if newest_served(site.ledger, name))
        if has_deadlines and (project.root / PAGES_FOLDER).is_dir():
            # For viewers that run no script. The banner does not depend on it, so nor does the verdict.
            with suppress(OSError, FullcountError):
                refresh_pages(site)
        scheduler = Health.OK if is_expected(project, beat) else Health.UNWATCHED
        untroubled = {
            "scheduler": Health.STARTING
            if scheduler is Health.OK and is_starting(project, beat, now.timestamp())
            else scheduler,
            "fresh": Health.OK if has_deadlines else Health.UNWATCHED,
            "readable": Health.UNWATCHED if project.settings.watchdog.sample == 0 else Health.OK,
            "checks": Health.OK if published else Health.UNWATCHED,
        }
        return Verdict(
            project,
            now,
            conditions,
            untroubled,
            beat.seen_at,
            undelivered(project, site.ledger),
            published,
            has_deadlines,
        )
