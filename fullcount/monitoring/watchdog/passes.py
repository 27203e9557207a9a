"""One pass of the watchdog: judge the scheduler, the data and the store, and send what has changed."""

from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

from fullcount.destinations.pages import PAGES_FOLDER, refresh_pages
from fullcount.errors import FullcountError, UsageError
from fullcount.freshness.lateness import Lateness
from fullcount.freshness.schedule import promised
from fullcount.ledger.coverage import newest_served
from fullcount.ledger.database import Ledger
from fullcount.ledger.heartbeats import DAEMON, Heartbeat, heartbeat_of
from fullcount.monitoring.alerts.changes import channels_for
from fullcount.monitoring.alerts.channels import check_channels, send
from fullcount.monitoring.alerts.condition import Alert, Condition, Trouble
from fullcount.monitoring.alerts.dispatch import raise_alerts
from fullcount.monitoring.alerts.messages import alarm
from fullcount.monitoring.alerts.outbox import undelivered
from fullcount.monitoring.alerts.survey import observe
from fullcount.monitoring.watchdog.registry import look_at_registry
from fullcount.monitoring.watchdog.scheduler import is_expected, is_starting, scheduler_conditions
from fullcount.monitoring.watchdog.store_probe import store_conditions
from fullcount.monitoring.watchdog.verdict import LEDGER_ERRORS, Health, Verdict
from fullcount.monitoring.watchdog.watched_site import open_watched_site
from fullcount.project.graph import Project
from fullcount.project.loader import load_project
from fullcount.project.monitoring import Severity
from fullcount.site import Site

_OWN_LEDGER = "watchdog.db"  # holds the alert about the project's ledger, which cannot go into that


class Watch:
    """Remembers the last project file that could be read, so that a bad edit does not blind it."""

    def __init__(self, project: Project, clock: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        check_channels(project)
        self.project, self._clock = project, clock
        self._silent_until = clock()

    def look(self, afresh: bool = False) -> Verdict:
        """Make one pass with the project file as it was last read. `afresh` trusts no recent look at the registry."""
        return self._pass([], afresh)

    def look_again(self) -> Verdict:
        try:
            project = load_project(self.project.root)
            check_channels(project)
        except (UsageError, OSError) as error:
            return self._pass([_bad_project_file(error)])
        self.project = project
        return self._pass([])

    def _pass(self, known: list[Condition], afresh: bool = False) -> Verdict:
        try:
            with open_watched_site(self.project) as site:
                verdict = self._judge(site, [*known, *look_at_registry(site, afresh)])
        except Exception as error:  # a record that makes no sense can raise anything, and must not end the watch
            lost = [_unreadable_ledger(error)]
            return Verdict(self.project, self._clock(), [*lost, *known], undelivered=self._about_ledger(lost))
        if (self.project.state_folder / _OWN_LEDGER).exists():
            verdict.undelivered.extend(self._about_ledger([]))
        return verdict

    def _judge(self, site: Site, known: list[Condition]) -> Verdict:
        project, now, beat = site.project, self._clock(), Heartbeat(DAEMON)

        def look() -> list[Condition]:
            nonlocal now, beat
            now, beat = self._clock(), heartbeat_of(site.ledger, DAEMON)
            scheduler = scheduler_conditions(project, beat, now.timestamp())
            return [*scheduler, *store_conditions(site), *observe(site, Lateness(site, now)), *known]

        conditions = raise_alerts(project, site.ledger, look, set(Trouble) - {Trouble.LEDGER})
        published = frozenset(name for name in project.assets if newest_served(site.ledger, name))
        has_deadlines = frozenset(promised(project))
        if has_deadlines and (project.root / PAGES_FOLDER).is_dir():
            # For viewers that run no script. The banner does not depend on it, so nor does the verdict.
            with suppress(OSError, FullcountError):
                refresh_pages(site)

        def health(kind: Trouble, is_watched: object, *alike: Trouble) -> Health:
            is_failing = any(condition.kind in (kind, *alike) for condition in conditions)
            return Health.FAILING if is_failing else Health.OK if is_watched else Health.UNWATCHED

        scheduler = health(Trouble.SCHEDULER, is_expected(project, beat))
        return Verdict(
            project,
            now,
            conditions,
            Health.STARTING if scheduler is Health.OK and is_starting(project, beat, now.timestamp()) else scheduler,
            health(Trouble.LATE, has_deadlines, Trouble.BEHIND),
            health(Trouble.STORE, project.settings.watchdog.sample != 0),
            beat.seen_at,
            undelivered(project, site.ledger),
            published,
            has_deadlines,
        )

    def _about_ledger(self, conditions: list[Condition]) -> list[str]:
        """Raise or resolve the alert about the ledger. Return what could not be delivered."""
        try:
            self.project.state_folder.mkdir(exist_ok=True)
            with closing(Ledger.at(self.project.state_folder / _OWN_LEDGER)) as own:
                raise_alerts(self.project, own, lambda: conditions, {Trouble.LEDGER})
                return undelivered(self.project, own)
        except LEDGER_ERRORS:
            return self._tell_unrecorded(conditions)

    def _tell_unrecorded(self, conditions: list[Condition]) -> list[str]:
        """The disk that has failed the ledger may be this one. Saying so twice is better than not at all."""
        if conditions and self._clock() >= self._silent_until:
            message = alarm(self.project, [Alert(Trouble.LEDGER, conditions[0], 0)], self.project.root.as_uri())
            for channel in channels_for(self.project, conditions[0]):
                with suppress(FullcountError):
                    send(self.project, channel, message)
                    self._silent_until = self._clock() + timedelta(hours=1)
        return [f"Alerts cannot be recorded in {self.project.state_folder}."]


def _unreadable_ledger(error: Exception) -> Condition:
    cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    cause = cause if isinstance(error, LEDGER_ERRORS) else f"{type(error).__name__}: {cause}"
    return Condition(
        kind=Trouble.LEDGER,
        severity=Severity.CRITICAL,
        title="the ledger cannot be read",
        lines=(f"The cause: {cause}", "Nothing can be published or queried, and no deadline is being watched."),
        action="Check the database and the disk. If the ledger is damaged, restore it from a backup.",
        recovery="the ledger can be read again",
    )


def _bad_project_file(error: Exception) -> Condition:
    return Condition(
        kind=Trouble.PROJECT_FILE,
        title="the project file cannot be used",
        lines=(str(error), "No run can start. The watchdog goes by the last version that it could read."),
        action="Correct the file. `fullcount check` tries it.",
        recovery="the project file can be used again",
    )
