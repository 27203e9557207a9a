"""The alert about the ledger, which cannot go into that ledger."""

import time
from contextlib import closing, suppress
from dataclasses import replace

from fullcount.errors import FullcountError
from fullcount.ledger.database import Ledger
from fullcount.monitoring.alerts.changes import channels_for
from fullcount.monitoring.alerts.channels import send, unusable_ids
from fullcount.monitoring.alerts.condition import Alert, Condition, Trouble
from fullcount.monitoring.alerts.dispatch import raise_alerts
from fullcount.monitoring.alerts.last_good import with_working_channels
from fullcount.monitoring.alerts.messages import alarm, all_clear
from fullcount.monitoring.alerts.outbox import undelivered
from fullcount.monitoring.alerts.set_up import LEDGER_ERRORS
from fullcount.project.graph import Project
from fullcount.project.monitoring import Severity

_OWN_LEDGER = "watchdog.db"
_MARKER = "unrecorded.alert"  # empty, so that it fits on a full disk; its time is that of the last message
_REPEAT_SECONDS = 3600
_UNRECORDED = Condition(
    kind=Trouble.LEDGER,
    severity=Severity.CRITICAL,
    title="nothing could be written to the disk",
    lines=(),
    recovery="the disk can be written again",
)


class LastResort:
    """Uses a small ledger of its own. If the disk has failed that too, it sends with no record, once an hour."""

    def __init__(self, command: str) -> None:
        self._command, self._told_at = command, 0.0

    def tell(self, project: Project, conditions: list[Condition]) -> list[str]:
        """Raise the alert, or with no condition resolve it. Return what could not be delivered."""
        marker, file = project.state_folder / _MARKER, project.state_folder / _OWN_LEDGER
        with suppress(OSError):
            self._told_at = max(self._told_at, marker.stat().st_mtime)
        if self._told_at and not conditions and self._send(project, _UNRECORDED, is_over=True):
            self._told_at = 0.0
            with suppress(OSError):
                marker.unlink()
        if not (conditions or file.exists()):
            return []
        if not (self._told_at and conditions):
            with suppress(*LEDGER_ERRORS):
                project.state_folder.mkdir(exist_ok=True)
                with closing(Ledger.at(file)) as own:
                    raise_alerts(project, own, lambda: conditions, {Trouble.LEDGER}, self._command)
                    return undelivered(project, own)
        if conditions and time.time() >= self._told_at + _REPEAT_SECONDS and self._send(project, conditions[0]):
            self._told_at = time.time()
            with suppress(OSError):
                marker.touch()
        return [f"Alerts cannot be recorded in {project.state_folder}."]

    def _send(self, project: Project, condition: Condition, is_over: bool = False) -> bool:
        """Return whether any channel took it."""
        project, is_taken = with_working_channels(project), False
        alert = Alert(f"{project.settings.name}-{Trouble.LEDGER}", condition, self._told_at)
        wording, alert = (all_clear, replace(alert, resolved_at=time.time())) if is_over else (alarm, alert)
        for channel in channels_for(project, condition, unusable_ids(project)):
            with suppress(FullcountError):
                send(project, channel, wording(project, [alert], project.root.as_uri()))
                is_taken = True
        return is_taken
