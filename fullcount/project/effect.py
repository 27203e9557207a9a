"""An effect of the user's own: a change to an outside system, made once its inputs are published."""

from collections.abc import Iterator
from datetime import timedelta
from enum import StrEnum
from typing import Self

from pydantic import Field, NonNegativeInt, model_validator

from fullcount.periods import Cadence
from fullcount.project.asset import Asset, Declaration, Kind
from fullcount.project.base import Duration, Location, Mistake, Parameters, Reference
from fullcount.project.inputs import Inputs

EFFECT = Kind("effect", inherits_cadence=True)


class Delivery(StrEnum):
    """What to do after a call of unknown outcome, where the outside system cannot be asked."""

    AT_MOST_ONCE = "at_most_once"
    AT_LEAST_ONCE = "at_least_once"


class DeclaredEffect(Declaration):
    apply: Reference
    observe: Reference | None = None
    compensate: Reference | None = None
    delivery: Delivery | None = None
    lands_within: Duration | None = None  # how long after a failed call its absence is still not believed
    recheck: NonNegativeInt = 7  # so many of the newest partitions are observed again
    poll: Duration = Field(default=timedelta(minutes=15), ge=timedelta(seconds=1))
    inputs: Inputs = ()
    every: Cadence | None = None
    partial: bool = False
    params: Parameters = Field(default_factory=dict)

    def assets(self, name: str, at: Location) -> Iterator[Asset]:
        yield Asset(
            name,
            EFFECT,
            self,
            at,
            self.inputs,
            self.every,
            takes_models=True,
            may_ask=self.delivery is Delivery.AT_MOST_ONCE,
            takes_partial_periods=self.partial,
        )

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
