"""Alerts for a project that only cron and the command line drive."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sqlalchemy.exc import SQLAlchemyError

from fullcount.errors import FullcountError, UsageError
from fullcount.monitoring.alerts.channels import faults_of
from fullcount.monitoring.alerts.last_good import last_good, remember
from fullcount.project.graph import Project
from fullcount.project.loader import load_project, root_of
from fullcount.site import Site, open_site
from fullcount_cli.output import complain


@contextmanager
def open_or_alert(command: str) -> Iterator[Site]:
    """Do what `open_site` does, and raise an alert if the project file or the ledger is in the way."""
    try:
        project = load_project()
    except (UsageError, OSError) as error:
        if earlier := last_good(root_of(None)):
            _alert(earlier, command, refusal=error)
        raise
    with ExitStack() as stack:
        try:
            site = stack.enter_context(open_site(project))
        except (SQLAlchemyError, OSError, FullcountError) as error:
            _alert(project, command, failure=error)
            raise
        yield site


@contextmanager
def alerting(site: Site, command: str) -> Iterator[None]:
    """Send what has changed at the end, even after an error."""
    remember(site.project)
    for fault in faults_of(site.project).values():
        complain(fault)
    refusal: Exception | None = None
    failure: Exception | None = None
    try:
        yield
    except UsageError as error:
        refusal = error
        raise
    except (SQLAlchemyError, OSError) as error:
        failure = error
        raise
    finally:
        _alert(site.project, command, refusal, failure)


def _alert(project: Project, command: str, refusal: Exception | None = None, failure: Exception | None = None) -> None:
    if project.settings.alerts:
        from fullcount.monitoring.after_command import alert_after

        for undelivered in alert_after(project, command, refusal, failure):
            complain(undelivered)
