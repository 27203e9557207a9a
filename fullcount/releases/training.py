"""What a model was trained on, by the pins on record."""

from fullcount.ledger.attempts import attempts_where
from fullcount.ledger.database import Ledger
from fullcount.ledger.tables import attempts
from fullcount.project.stages import REFIT_DATA, TRAINING_DATA
from fullcount.records import Attempt, Pin


def trainings_of(ledger: Ledger, model: str, file: str) -> list[Attempt]:
    """Return the attempts that gave a model's file, oldest first. Someone else's model has none."""
    found = attempts_where(ledger, attempts.c.asset == model, attempts.c.artifact == file) if file else []
    return [attempt for attempt in found if rows_seen(attempt)]


def rows_seen(training: Attempt, before_refit: bool = False) -> tuple[Pin, ...]:
    pins = {pinned.name: pinned.pins for pinned in training.inputs}
    return pins[REFIT_DATA] if REFIT_DATA in pins and not before_refit else pins.get(TRAINING_DATA, ())


def trained_until(ledger: Ledger, model: str, file: str, before_refit: bool = False) -> str:
    """Return the last partition that a model has learnt from, or nothing if that is unknown."""
    # If it also came out of an earlier window, the later rows have left no trace in it.
    return min((rows_seen(made, before_refit)[-1].partition for made in trainings_of(ledger, model, file)), default="")
