"""Alerts for a project that only cron and the command line drive."""

from collections.abc import Iterator
from contextlib import contextmanager

from fullcount.site import Site
from fullcount_cli.output import complain


@contextmanager
def alerting(site: Site) -> Iterator[None]:
    """Refuse a bad channel first, and send what has changed at the end, even after an error."""
    if not site.project.settings.alerts:
        yield
        return
    from fullcount.monitoring.alerts.channels import check_channels
    from fullcount.monitoring.alerts.dispatch import send_alerts

    check_channels(site.project)
    try:
        yield
    finally:
        for failure in send_alerts(site):
            complain(failure)
