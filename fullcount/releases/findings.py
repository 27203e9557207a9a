"""What the reconciler has found, and what it last saw of each model."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, bindparam, func, select

from fullcount.effects.model import Effect
from fullcount.ledger.database import Ledger
from fullcount.ledger.tables import findings, sightings
from fullcount.project.release import release_of


class Found(StrEnum):
    ALIAS_DRIFT = "alias_drift"
    VERSION_DELETED = "version_deleted"
    ARTIFACT_REPLACED = "artifact_replaced"
    NOT_ACCEPTED = "not_accepted"  # another team's alias is not at a version that has passed our gates
    ENDPOINT_DRIFT = "endpoint_drift"
    ENDPOINT_UNREACHABLE = "endpoint_unreachable"
    REGISTRY_UNREACHABLE = "registry_unreachable"
    FILES_UNREACHABLE = "files_unreachable"
    CHAMPION_BROKEN = "champion_broken"
    UNKNOWN_EFFECT = "unknown_effect"
    EFFECT_NOT_APPLIED = "effect_not_applied"
    SOURCE_CHANGED = "source_changed"
    SOURCE_UNREACHABLE = "source_unreachable"
    EXPORT_DRIFT = "export_drift"
    TARGET_UNREACHABLE = "target_unreachable"
    # These tell of something that is over.
    EFFECT_SETTLED = "effect_settled"
    STALE_WRITE = "stale_write"
    DRIFT_RESOLVED = "drift_resolved"
    ROLLED_BACK = "rolled_back"
    CHALLENGER_RESET = "challenger_reset"


DRIFT = (Found.ALIAS_DRIFT, Found.VERSION_DELETED, Found.ARTIFACT_REPLACED, Found.NOT_ACCEPTED)
OF_ENDPOINTS = (Found.ENDPOINT_DRIFT, Found.ENDPOINT_UNREACHABLE)
OF_FILES = (Found.ARTIFACT_REPLACED, Found.CHAMPION_BROKEN, Found.FILES_UNREACHABLE)
_OVER = (Found.EFFECT_SETTLED, Found.STALE_WRITE, Found.DRIFT_RESOLVED, Found.ROLLED_BACK, Found.CHALLENGER_RESET)
_SIGHTING = select(sightings).where(sightings.c.model == bindparam("name"))
_SEEN_AGAIN = sightings.update().where(sightings.c.model == bindparam("name"))
_OPEN = select(findings).where(findings.c.model == bindparam("name"), findings.c.closed_at.is_(None)).order_by("id")


@dataclass(frozen=True)
class Finding:
    kind: Found
    asset: str
    subject: str  # with the kind and the asset, it stays the same while the finding is open
    message: str

    @property
    def needs_person(self) -> bool:
        return self.kind not in _OVER


@dataclass(frozen=True)
class Sighting:
    model: str
    looks: int = 0
    version: int | None = None
    seen_at: float | None = None
    control_plane: bool | None = None  # whether changes can be made
    data_plane: bool | None = None  # whether the champion loads and predicts
    probed_at: float = 0


def settled(effect: Effect) -> Finding:
    message = f"Effect {effect.id} ({effect.kind} {effect.target}) was left open, and is now {effect.state}."
    return Finding(Found.EFFECT_SETTLED, effect.asset, effect.identity, message)


def read_sighting(connection: Connection, model: str) -> Sighting:
    row = connection.execute(_SIGHTING, {"name": model}).mappings().first()
    return Sighting(**row) if row else Sighting(model)


def write_sighting(connection: Connection, sighting: Sighting) -> None:
    """Replace the sighting that was read in this transaction."""
    row = vars(sighting) | {"looks": sighting.looks + 1}
    if sighting.looks:
        connection.execute(_SEEN_AGAIN, row | {"name": sighting.model})
    else:
        connection.execute(sightings.insert(), row)


def read_findings(connection: Connection, model: str) -> list[Finding]:
    """Return a model's open findings."""
    rows = connection.execute(_OPEN, {"name": model})
    return [Finding(Found(row.kind), release_of(model), row.subject, row.message) for row in rows]


def write_findings(connection: Connection, model: str, found: Iterable[Finding]) -> None:
    """Make these a model's open findings. One that tells of something that is over is added as closed."""
    now, columns = time.time(), findings.c
    before = {(finding.kind, finding.subject): finding for finding in read_findings(connection, model)}
    after = {(finding.kind, finding.subject): finding for finding in found}
    for kind, subject in [*before, *(key for key in after if key not in before)]:
        old, new = before.get((kind, subject)), after.get((kind, subject))
        same = columns.model == model, columns.kind == kind, columns.subject == subject, columns.closed_at.is_(None)
        if new and not old:
            row = {"model": model, "kind": kind.value, "subject": subject, "message": new.message, "opened_at": now}
            connection.execute(findings.insert(), row | {"closed_at": None if new.needs_person else now})
        elif new != old:
            change = {"message": new.message} if new else {"closed_at": now}
            connection.execute(findings.update().where(*same), change)


def news_count(ledger: Ledger, model: str) -> int:
    """Return a number that grows whenever one of a model's findings is opened or closed."""
    query = select(func.count() + func.count(findings.c.closed_at)).where(findings.c.model == model)
    with ledger.reading() as connection:
        return connection.scalar(query) or 0
