"""An outside dead-man's switch, by the Healthchecks protocol. It notices the loss of this whole host."""

import http.client
import math
import time
import urllib.request
from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

from fullcount.errors import UsageError
from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.project.base import expand_variables
from fullcount.project.graph import Project
from fullcount.project.loader import refusal

_SECONDS_BETWEEN = 30  # Healthchecks may drop more than five pings a minute
_TIMEOUT = 10


def check_switch(project: Project) -> None:
    """Refuse a `ping` that cannot be used, with its line."""
    try:
        _url_of(project)
    except UsageError as error:
        raise refusal(project, ("watchdog", "ping"), str(error)) from None


def bad_switch(project: Project) -> list[Condition]:
    try:
        _url_of(project)
    except UsageError as error:
        condition = Condition(
            kind=Trouble.PING,
            title="the dead-man's switch cannot be pinged",
            lines=(f"`watchdog.ping` cannot be used. {error}", "The watchdog goes on, but nothing watches it."),
            action="Correct the URL, or set the variable and restart `fullcount watchdog`.",
            recovery="the dead-man's switch can be pinged again",
        )
        return [condition]
    return []


def _url_of(project: Project) -> SplitResult | None:
    if not (text := project.settings.watchdog.ping):
        return None
    expanded = expand_variables(text)
    with suppress(ValueError):
        if (url := urlsplit(expanded)).scheme in ("http", "https") and url.hostname:
            return url
    raise UsageError("This must be an http:// or https:// URL.")


class Switch:
    def __init__(self) -> None:
        self._pinged_at = -math.inf

    def ping(self, project: Project, is_well: bool) -> str | None:
        """Return what went wrong, if anything did. It does not show the URL, which is the switch's only secret."""
        try:
            url = _url_of(project)
        except UsageError:  # the pass has raised an alert
            return None
        if not url or time.monotonic() - self._pinged_at < _SECONDS_BETWEEN:
            return None
        self._pinged_at = time.monotonic()
        url = url if is_well else url._replace(path=f"{url.path.rstrip('/')}/fail")
        try:
            with urllib.request.urlopen(url.geturl(), data=b"", timeout=_TIMEOUT) as reply:
                # An unknown check may be answered with 200 and "OK (not found)".
                is_taken = reply.read(100).strip() in (b"OK", b"Created")
        except (OSError, ValueError, http.client.HTTPException) as error:
            return f"The dead-man's switch was not reached ({getattr(error, 'code', type(error).__name__)})."
        return None if is_taken else "The dead-man's switch did not answer OK. Check `watchdog.ping`."
