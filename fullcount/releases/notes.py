"""How a model was found, and from what: the parameters, trials and datasets that MLflow shows."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import TypeAdapter

from fullcount.ledger.attempts import attempts_where
from fullcount.ledger.database import Ledger
from fullcount.ledger.tables import attempts
from fullcount.records import Attempt

NOTES = "notes"  # among a training's details


@dataclass(frozen=True)
class Trial:
    parameters: dict[str, str]
    metrics: dict[str, float]


@dataclass(frozen=True)
class Notes:
    parameters: dict[str, str] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)


class Dataset(NamedTuple):
    use: str
    asset: str
    first: str
    last: str
    rows: int
    digest: str


def notes_on(ledger: Ledger, model: str, digest: str) -> tuple[Notes, list[Dataset]]:
    """Go by the last training that gave the model."""
    made = attempts_where(ledger, attempts.c.asset == model, attempts.c.artifact.startswith(f"{digest}."))
    if not made:
        return Notes(), []
    return TypeAdapter(Notes).validate_python(made[-1].result.details.get(NOTES, {})), _datasets(made[-1])


def _datasets(training: Attempt) -> list[Dataset]:
    found = []
    for pinned in training.inputs:
        digest = training.key_parts.get(f"input {pinned.name}") or training.result.details.get("evaluation_snapshot")
        first, last = pinned.pins[0].partition, pinned.pins[-1].partition
        found.append(Dataset(pinned.name, pinned.asset, first, last, pinned.rows, digest or ""))
    return found
