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
    """A change that your code makes to an outside system. It needs `observe` or `delivery`."""

    apply: Reference = Field(description="The function that makes the change.")
    observe: Reference | None = Field(default=None, description="A function that says whether the change is there.")
    compensate: Reference | None = Field(default=None, description="A function that undoes the change.")
    delivery: Delivery | None = Field(
        default=None,
        description="Without `observe`: whether a call with an unknown outcome waits for a person or is sent again.",
    )
    lands_within: Duration | None = Field(
        default=None,
        description="How long after a failed call the change may still appear, during which it is not sent again.",
    )
    recheck: NonNegativeInt = Field(
        default=7, description="With `observe`: how many of the newest partitions are observed again."
    )
    poll: Duration = Field(
        default=timedelta(minutes=15),
        ge=timedelta(seconds=1),
        description="With `observe`: how often they are observed again.",
    )
    inputs: Inputs = Field(default=(), description="The assets that it reads.")
    every: Cadence | None = Field(
        default=None, description="The period of each partition; if unset, that of its inputs."
    )
    partial: bool = Field(default=False, description="Also run for a period that the inputs cover only in part.")
    params: Parameters = Field(default_factory=dict, description="Values that `apply` gets as arguments.")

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
                "A call can report an error although it worked. Give the effect an `observe` function that checks, "
                "or declare `delivery: at_most_once` or `delivery: at_least_once`."
            )
        if self.observe and self.delivery:
            raise Mistake("`delivery` is for an effect that cannot be observed. Remove it or `observe`.", "delivery")
        return self
