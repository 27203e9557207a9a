"""What one pass of the watchdog has found."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from fullcount.errors import FullcountError
from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.project.graph import Project
from fullcount.project.monitoring import Severity

LEDGER_ERRORS = (SQLAlchemyError, OSError, FullcountError)
_OF_THE_DATA = (Trouble.HELD, Trouble.FAILED, Trouble.LATE, Trouble.STORE, Trouble.LEDGER, Trouble.DRIFT)
_LONGEST_PASS = timedelta(minutes=1)


class Health(StrEnum):
    OK = "ok"
    FAILING = "failing"
    STARTING = "starting"
    UNWATCHED = "unwatched"  # no daemon is expected, or no deadline is declared, or the store is left alone
    UNKNOWN = "unknown"  # the ledger cannot be read


@dataclass(frozen=True)
class Verdict:
    project: Project
    at: datetime
    conditions: list[Condition]
    scheduler: Health = Health.UNKNOWN
    fresh: Health = Health.UNKNOWN
    readable: Health = Health.FAILING
    heartbeat_at: float | None = None
    undelivered: list[str] = field(default_factory=list)

    @property
    def aspects(self) -> dict[str, Health]:
        return {"scheduler": self.scheduler, "fresh": self.fresh, "readable": self.readable}

    @property
    def is_well(self) -> bool:
        return all(condition.severity is Severity.WARNING for condition in self.conditions)

    @property
    def doubts_data(self) -> bool:
        """A candidate that its gates have held back changes nothing that is served."""
        gates = {name for name, asset in self.project.assets.items() if asset.kind.judges_candidates}
        return any(condition.kind in _OF_THE_DATA and condition.asset not in gates for condition in self.conditions)

    @property
    def is_outdated(self) -> bool:
        """Whether the next pass is long overdue."""
        return datetime.now(UTC) - self.at > 2 * self.project.settings.watchdog.poll + _LONGEST_PASS

    @property
    def can_alert(self) -> bool:
        """Whether silence from this watchdog means that all is well."""
        return self.fresh is not Health.UNKNOWN and not self.undelivered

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
            "ok": self.is_well and not self.is_outdated,
            "checked_at": self.at.isoformat(),
            **self.aspects,
            "alerts": alerts,
            "undelivered": self.undelivered,
        }
