"""What a model's monitor found in its newest partition."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter
from sqlalchemy import func, select

from fullcount.ledger import tables
from fullcount.ledger.attempts import attempts_by_id
from fullcount.ledger.database import Ledger
from fullcount.project.release import monitor_of
from fullcount.records import Attempt, Status

READING = "reading"  # among a monitor's details
TRAINED_ON = "Every champion at hand was trained on these rows."  # so the monitor has no such partition to show


@dataclass(frozen=True)
class Reading:
    version: int
    passed: dict[str, str] = field(default_factory=dict)  # the evidence in words, by check
    breached: list[str] = field(default_factory=list)  # the checks on metrics that were measured, and failed
    drifted: list[str] = field(default_factory=list)  # those on drift
    before: int | None = None  # the champion before it, if that was tried on the same rows
    before_passes: bool = False


def reading_in(attempt: Attempt) -> Reading | None:
    details = attempt.result.details
    return TypeAdapter(Reading).validate_python(details[READING]) if READING in details else None


def newest_reading(ledger: Ledger, model: str) -> tuple[Attempt, Reading] | None:
    heads = tables.heads.c
    query = select(heads.served_id).where(heads.asset == monitor_of(model), heads.served_id.is_not(None))
    with ledger.reading() as connection:
        number = connection.scalar(query.order_by(heads.partition.desc()).limit(1))
    attempt = attempts_by_id(ledger, [number])[number] if number else None
    return (attempt, reading) if attempt and (reading := reading_in(attempt)) else None


def first_measured(ledger: Ledger, attempt: Attempt) -> float:
    """Return when a monitor's partition was first published. To build it again brings no news."""
    columns = tables.attempts.c
    same = columns.asset == attempt.asset, columns.partition == attempt.partition, columns.status == Status.PUBLISHED
    with ledger.reading() as connection:
        return connection.scalar(select(func.min(columns.recorded_at)).where(*same)) or 0
