"""What one pass of the watchdog has found."""

import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import Any

from fullcount.monitoring.alerts.condition import Condition, Trouble, doubted_by
from fullcount.project.graph import Project
from fullcount.project.monitoring import Severity

_LONGEST_PASS = timedelta(minutes=1)
# Each alert that can put numbers in doubt is here, so that a red headline always has a red answer under it.
_ASPECTS = {
    "scheduler": (Trouble.SCHEDULER,),
    "fresh": (Trouble.LATE, Trouble.BEHIND),
    "readable": (Trouble.STORE, Trouble.LEDGER),
    "checks": (Trouble.HELD, Trouble.FAILED, Trouble.DRIFT),
}


class Health(StrEnum):
    OK = "ok"
    FAILING = "failing"
    ATTENTION = "attention"  # but not for the newest numbers
    STARTING = "starting"
    UNWATCHED = "unwatched"  # no daemon is expected, or no deadline is declared, or the store is left alone
    UNKNOWN = "unknown"  # the ledger cannot be read, or the watchdog is stuck


class Trust(StrEnum):
    """How far the numbers of an asset, or of the whole project, can be trusted. The worst comes first."""

    FAILING = "failing"
    ATTENTION = "attention"  # an alert is open, which does not touch the newest numbers
    EMPTY = "empty"
    CHECKED = "checked"  # but no deadline would notice if a feed stopped
    TRUSTED = "trusted"


@dataclass(frozen=True)
class Verdict:
    project: Project
    at: datetime
    conditions: list[Condition]
    untroubled: dict[str, Health] = field(default_factory=dict)  # what each aspect is if no alert concerns it
    heartbeat_at: float | None = None
    undelivered: list[str] = field(default_factory=list)
    published: frozenset[str] = frozenset()  # the assets of which readers get something
    promised: frozenset[str] = frozenset()  # those with a deadline of their own
    made_at: float = field(default_factory=time.monotonic)

    @property
    def aspects(self) -> dict[str, Health]:
        return {aspect: self.health(aspect) for aspect in _ASPECTS}

    def health(self, aspect: str) -> Health:
        if self.is_outdated:
            return Health.UNKNOWN
        found = [pair for pair in self._doubts if pair[0].kind in _ASPECTS[aspect]]
        if any(doubted or condition.severity is Severity.CRITICAL for condition, doubted in found):
            return Health.FAILING
        return Health.ATTENTION if found else self.untroubled.get(aspect, Health.UNKNOWN)

    @property
    def has_read_ledger(self) -> bool:
        return bool(self.untroubled)

    @property
    def is_well(self) -> bool:
        return self.trust() not in (Trust.FAILING, Trust.ATTENTION)

    def trust(self, asset: str | None = None) -> Trust:
        conditions = self.concerning(asset)
        if self.is_outdated or any(asset in doubted or (doubted and not asset) for _, doubted in self._doubts):
            return Trust.FAILING
        if any(condition.severity is not Severity.WARNING for condition in conditions):
            return Trust.ATTENTION
        if not (asset in self.published if asset else self.published):
            return Trust.EMPTY
        return Trust.CHECKED if self.unwatched(asset) or not self.promised else Trust.TRUSTED

    def concerning(self, asset: str | None) -> list[Condition]:
        """Return the alerts about an asset, about its upstream or about the whole project, the gravest first."""
        names = {"", *self.project.with_upstream([asset])} if asset else None
        found = (pair for pair in self._doubts if not names or pair[0].asset in names)
        return [condition for condition, _ in sorted(found, key=lambda pair: (not pair[1], -pair[0].severity.rank))]

    def doubted_through(self, asset: str) -> list[str]:
        """Return the other assets whose alerts put this one in doubt."""
        causes = (condition.asset for condition, doubted in self._doubts if asset in doubted)
        return [name for name in dict.fromkeys(causes) if name not in ("", asset)]

    def unwatched(self, asset: str | None = None) -> list[str]:
        """Return the feeds that could stop with no deadline being missed."""
        project, feeds = self.project, self.project.settings.feeds
        covered = {
            other for name in self.promised for other in project.with_upstream([name]) if project.assets[other].cadence
        }
        names = project.with_upstream([asset]) if asset else project.assets
        return [name for name in names if name in feeds and not feeds[name].end and name not in covered | self.promised]

    @cached_property
    def _doubts(self) -> list[tuple[Condition, set[str]]]:
        return [(condition, set(doubted_by(self.project, condition))) for condition in self.conditions]

    @property
    def is_outdated(self) -> bool:
        """Whether the next pass is long overdue."""
        return (
            timedelta(seconds=time.monotonic() - self.made_at) > 2 * self.project.settings.watchdog.poll + _LONGEST_PASS
        )

    @property
    def can_alert(self) -> bool:
        """Whether silence from this watchdog means that all is well."""
        return self.has_read_ledger and not self.undelivered

    def as_json(self) -> dict[str, Any]:
        alerts = [
            {
                "kind": condition.kind,
                "asset": condition.asset or None,
                "severity": condition.severity,
                "title": condition.title,
                "message": " ".join(condition.lines),
                "action": condition.action,
            }
            for condition in self.conditions
        ]
        return {
            "ok": self.is_well,
            "trust": self.trust(),
            "checked_at": self.at.isoformat(),
            **self.aspects,
            "assets": {name: self.trust(name) for name in self.project.assets},
            "unwatched": self.unwatched(),
            "alerts": alerts,
            "undelivered": self.undelivered,
        }
