"""Control edges, which wait for someone's word, and branch edges, which choose by evidence."""

from enum import StrEnum
from functools import cached_property
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from fullcount.project.base import Duration, Mistake, Name, Section, Texts
from fullcount.project.predicates import Predicate

ANYONE = "anyone"


class Expiry(StrEnum):
    """What a wait does after its timeout. It never goes ahead by itself."""

    WAIT = "wait"
    SKIP = "skip"
    FAIL = "fail"


class Path(StrEnum):
    RUN = "run"
    SKIP = "skip"
    FAIL = "fail"


class Wait(Section):
    """Something that an asset waits for. It needs one of `approval`, `file` and `signal`."""

    approval: Texts = Field(default=(), description="The accounts that may approve, or `anyone`.")
    file: str | None = Field(default=None, description="A marker file, whose name may have `{date:FORMAT}`.")
    signal: Name | None = Field(default=None, description="The name that someone must give to `fullcount signal`.")
    timeout: Duration | None = Field(
        default=None, description="How long until an alert is sent; `fullcount check` requires it."
    )
    escalate_to: Texts = Field(default=(), description="Who is alerted at the timeout, and may approve from then on.")
    on_timeout: Expiry = Field(default=Expiry.WAIT, description="What happens to the partition at the timeout.")

    @property
    def title(self) -> str:
        if self.approval:
            return f"approval by {' or '.join(self.approval)}"
        return f"the file {self.file}" if self.file else f"the signal {self.signal}"

    @model_validator(mode="after")
    def _waits_for_one_thing(self) -> Self:
        if sum(map(bool, (self.approval, self.file, self.signal))) != 1:
            raise Mistake("A wait needs exactly one of `approval`, `file` and `signal`.")
        return self


class Branch(Section):
    """A condition on whether a partition is built. A text is short for `if`."""

    condition: str = Field(
        alias="if", description="A comparison of row counts or aggregates, like `max(weather.precip) >= 0.2`."
    )
    if_true: Path = Field(default=Path.RUN, alias="then", description="What happens if the condition is true.")
    if_false: Path = Field(default=Path.SKIP, alias="else", description="What happens if it is false.")
    if_unknown: Path | None = Field(
        default=None,
        alias="unknown",
        description="What happens if it cannot be evaluated; if unset, the task fails and `fullcount check` objects.",
    )

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"if": value} if isinstance(value, str) else value

    @field_validator("condition")
    @classmethod
    def _parses(cls, text: str) -> str:
        return Predicate(text).text

    @cached_property
    def predicate(self) -> Predicate:
        return Predicate(self.condition)

    def path(self, outcome: bool | None) -> Path:
        return (self.if_unknown or Path.FAIL) if outcome is None else self.if_true if outcome else self.if_false
