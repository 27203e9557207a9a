"""A model: trained on one window of a table, and evaluated on a later one."""

from typing import Self

from pydantic import Field, model_validator

from fullcount.periods import Cadence
from fullcount.project.base import Mistake, Name, Reference, Texts
from fullcount.project.columns import Tabular
from fullcount.project.dataset import Computed
from fullcount.project.inputs import Window


class Stage(Window):
    python: Reference


class Model(Computed, Tabular):
    input: Name
    features: Texts = Field(min_length=1)
    target: str
    slices: Texts = ()
    train: Stage
    evaluate: Stage
    retrain: Cadence | None = None  # rolling windows move only when such a period has ended

    @model_validator(mode="after")
    def _cannot_peek(self) -> Self:
        if self.target in self.features:
            raise Mistake(f"`{self.target}` is the target, so it cannot be a feature.", "features")
        if not self.evaluate.size and not self.evaluate.first:
            raise Mistake("Say what to evaluate on, with `window: 14` or with `from`.", "evaluate")
        if self.train.last and self.evaluate.first and self.train.last >= self.evaluate.first:
            raise Mistake("Training must end before evaluation starts.", "train", "to")
        return self
