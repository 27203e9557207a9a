"""Have the registry looked at when the sensor has not done so, or drift would show only while Dagster is alive."""

import subprocess
import sys
import time

from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.releases.standing import alias_standings
from fullcount.site import Site

_PATIENCE_SECONDS, _MISSED_POLLS = 50, 3


def look_at_registry(site: Site, even_if_fresh: bool) -> list[Condition]:
    """What is seen goes into the ledger. Return a condition only if nothing could be seen."""
    names = [
        alias.model
        for alias in alias_standings(site)
        if alias.seen_at
        and (
            even_if_fresh
            or time.time() - alias.seen_at > _MISSED_POLLS * site.project.releases[alias.model].poll.total_seconds()
        )
    ]
    if not names:
        return []
    command = [sys.executable, "-P", "-m", "fullcount.releases.look", str(site.project.root), *names]
    try:
        if not subprocess.run(command, capture_output=True, timeout=_PATIENCE_SECONDS).returncode:
            return []
    except subprocess.TimeoutExpired:
        pass
    return [
        Condition(
            kind=Trouble.REGISTRY,
            title="the watchdog cannot look at the registry",
            lines=(f"Whether the aliases of {', '.join(names)} are as recorded is unknown.",),
            action="`fullcount reconcile` says why.",
            recovery="the watchdog can look at the registry again",
        )
    ]
