"""A model: trained on one window of a table, and evaluated on a later one."""

from typing import Self

from pydantic import Field, model_validator

from fullcount.errors import suggestion
from fullcount.periods import Cadence
from fullcount.project.base import Mistake, Name, Reference, Texts
from fullcount.project.columns import Tabular
from fullcount.project.dataset import Computed
from fullcount.project.inputs import Window
from fullcount.project.release import Release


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
    release: Release | None = None  # without it, the model is not registered

    @model_validator(mode="after")
    def _cannot_peek(self) -> Self:
        if self.target in self.features:
            raise Mistake(f"`{self.target}` is the target, so it cannot be a feature.", "features")
        if not self.evaluate.size and not self.evaluate.first:
            raise Mistake("Say what to evaluate on, with `window: 14` or with `from`.", "evaluate")
        if self.train.last and self.evaluate.first and self.train.last >= self.evaluate.first:
            raise Mistake("Training must end before evaluation starts.", "train", "to")
        return self

    @model_validator(mode="after")
    def _gates_look_at_its_slices(self) -> Self:
        if "release" in self.model_fields_set and self.release is None:
            raise Mistake("`release` is empty. Give it `gates`, or write `release: {}` to have none.", "release")
        for name, gate in self.release.gates.items() if self.release else ():
            if gate.each and gate.each not in self.slices:
                message = f"`{gate.each}` is not among the model's `slices`. {suggestion(gate.each, self.slices)}"
                raise Mistake(message, "release", "gates", name, "each")
        return self
