"""What a backtest has found."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class SmallestLoss:
    """Shares of a partition's rows. None says that no loss of the shape was held so often."""

    shape: str
    on_half: float | None  # held in half of the partitions that were tried
    on_nine_in_ten: float | None

    @classmethod
    def of(cls, shape: str, smallest: list[float]) -> "SmallestLoss":
        ranked = sorted(smallest)
        shares = (ranked[math.ceil(part * len(ranked)) - 1] for part in (0.5, 0.9))
        return cls(shape, *(round(share, 6) if math.isfinite(share) else None for share in shares))


@dataclass(frozen=True)
class WouldBeHeld:
    partition: str
    state: str  # what became of it: published, accepted or held
    reasons: list[str]


@dataclass(frozen=True)
class Backtest:
    asset: str
    replayed: int  # partitions
    tried: list[str]  # the partitions into which losses were injected
    smallest_losses: list[SmallestLoss]
    would_be_held: list[WouldBeHeld]

    @property
    def summary(self) -> str:
        return ", ".join(f"{loss.shape} {as_percent(loss.on_half)}" for loss in self.smallest_losses)


def as_percent(share: float | None) -> str:
    return "not caught" if share is None else f"{float(f'{100 * share:.2g}'):g}%"
