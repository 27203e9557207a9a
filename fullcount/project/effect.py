"""An effect of the user's own: a change to an outside system, made once its inputs are published."""

from typing import Self

from pydantic import Field, model_validator

from fullcount.effects.model import Delivery
from fullcount.periods import Cadence
from fullcount.project.base import Duration, Mistake, Parameters, Reference
from fullcount.project.inputs import Inputs
from fullcount.project.task import TaskSettings


class DeclaredEffect(TaskSettings):
    apply: Reference
    observe: Reference | None = None
    compensate: Reference | None = None
    delivery: Delivery | None = None
    lands_within: Duration | None = None  # how long after a failed call its absence is still not believed
    inputs: Inputs = ()
    every: Cadence | None = None
    params: Parameters = Field(default_factory=dict)

    @model_validator(mode="after")
    def _says_how_doubt_is_settled(self) -> Self:
        if not self.observe and not self.delivery:
            raise Mistake(
                "A call can fail although it has worked. Give the effect an `observe` function that looks, "
                "or declare `delivery: at_most_once` or `delivery: at_least_once`."
            )
        if self.observe and self.delivery:
            raise Mistake("`delivery` is for an effect that cannot be observed. Remove it or `observe`.", "delivery")
        return self
