"""An outside dead-man's switch, by the Healthchecks protocol. It notices the loss of this whole host."""

import http.client
import math
import time
import urllib.request
from urllib.parse import urlsplit

from fullcount.errors import UsageError
from fullcount.project.base import expand_variables
from fullcount.project.graph import Project
from fullcount.project.loader import refusal

_SECONDS_BETWEEN = 30  # Healthchecks may drop more than five pings a minute
_TIMEOUT = 10


class Switch:
    def __init__(self, project: Project) -> None:
        self._pinged_at = -math.inf
        if not (url := project.settings.watchdog.ping):
            self._pinged_at = math.inf  # so that it is never time to ping
            return
        try:
            self._url = urlsplit(expand_variables(url))
        except UsageError as error:
            raise refusal(project, ("watchdog", "ping"), str(error)) from None
        except ValueError:
            self._url = urlsplit("")
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise refusal(project, ("watchdog", "ping"), "This must be an http:// or https:// URL.")

    def ping(self, is_well: bool) -> str | None:
        """Return what went wrong, if anything did. It does not show the URL, which is the switch's only secret."""
        if time.monotonic() - self._pinged_at < _SECONDS_BETWEEN:
            return None
        self._pinged_at = time.monotonic()
        url = self._url if is_well else self._url._replace(path=f"{self._url.path.rstrip('/')}/fail")
        try:
            with urllib.request.urlopen(url.geturl(), data=b"", timeout=_TIMEOUT) as reply:
                # An unknown check may be answered with 200 and "OK (not found)".
                is_taken = reply.read(100).strip() in (b"OK", b"Created")
        except (OSError, ValueError, http.client.HTTPException) as error:
            return f"The dead-man's switch was not reached ({getattr(error, 'code', type(error).__name__)})."
        return None if is_taken else "The dead-man's switch did not answer OK. Check `watchdog.ping`."
