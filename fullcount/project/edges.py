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
    approval: Texts = ()  # who may give it, or `anyone`
    file: str | None = None  # a marker, which may have {date:...} in its name
    signal: Name | None = None  # given with `fullcount signal`
    timeout: Duration | None = None
    escalate_to: Texts = ()  # told at the timeout; from then on they may approve too
    on_timeout: Expiry = Expiry.WAIT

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
    condition: str = Field(alias="if")
    if_true: Path = Field(default=Path.RUN, alias="then")
    if_false: Path = Field(default=Path.SKIP, alias="else")
    if_unknown: Path | None = Field(default=None, alias="unknown")  # fails when left out, and `check` says so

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
