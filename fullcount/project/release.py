"""How a model becomes the champion: its gates, its approval, and what to do about drift."""

from datetime import timedelta
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import Field, FiniteFloat, field_validator, model_validator

from fullcount.digests import digest_of
from fullcount.project.base import Duration, Mistake, Name, Section, Texts
from fullcount.project.edges import Wait
from fullcount.records import ROW_COUNT, SCHEMA

PROMOTION = "promotion"  # the check of a release


class Gate(Section):
    metric: str | None = None
    at_least: FiniteFloat | None = None
    at_most: FiniteFloat | None = None
    each: str | None = None  # one of the model's slices
    min_rows: int = Field(default=1, ge=1)  # smaller slices are listed, and not judged
    against: Literal["champion"] | None = None  # then the bounds are on the candidate's value less the champion's
    latency_ms: FiniteFloat | None = Field(default=None, gt=0)
    batch: int = Field(default=1, ge=1)  # rows in each timed call
    percentile: float = Field(default=95, gt=0, le=100)

    @property
    def predicate(self) -> str:
        if self.latency_ms:
            return f"p{self.percentile:g} latency <= {self.latency_ms:g} ms for a batch of {self.batch}"
        value = f"{self.metric} - champion's {self.metric}" if self.against else self.metric
        bounds = ((">=", self.at_least), ("<=", self.at_most))
        text = " and ".join(f"{value} {sign} {bound:g}" for sign, bound in bounds if bound is not None)
        size = f" with at least {self.min_rows:,} rows" if self.min_rows > 1 else ""
        return f"{text} for each {self.each}{size}" if self.each else f"{text}{size}"

    @model_validator(mode="after")
    def _tests_one_thing(self) -> Self:
        if (self.metric is None) == (self.latency_ms is None):
            raise Mistake("A gate needs exactly one of `metric` and `latency_ms`.")
        of_latency = {"latency_ms", "batch", "percentile"}
        if strange := sorted(
            self.model_fields_set - of_latency if self.latency_ms else self.model_fields_set & of_latency
        ):
            raise Mistake(
                f"`{strange[0]}` does not go with `{'latency_ms' if self.latency_ms else 'metric'}`.", strange[0]
            )
        if self.metric is not None and self.at_least is None and self.at_most is None:
            raise Mistake("Give the metric a bound, with `at_least` or `at_most`.")
        return self


class Approval(Section):
    by: Texts = Field(min_length=1)
    timeout: Duration = timedelta(days=1)
    escalate_to: Texts = ()
    on_timeout: Literal["wait", "fail"] = "wait"

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"by": value} if isinstance(value, str | list) else value

    @property
    def wait(self) -> Wait:
        return Wait.model_validate({"approval": self.by, **self.model_dump(exclude={"by"})})


class Endpoint(Section):
    """A service that should serve the version at the alias."""

    url: str
    field: str = "version"  # where its answer has the version's number, like model.version
    headers: dict[str, str] = Field(default_factory=dict)
    grace: Duration = timedelta(minutes=5)  # how long it may lag behind a move of ours

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value


class OnDrift(StrEnum):
    PAUSE = "pause"
    ADOPT = "adopt"
    RESTORE = "restore"


class Release(Section):
    alias: Name = "champion"
    gates: dict[Name, Gate] = Field(default_factory=dict)
    approval: Approval | None = None
    predict: Literal["predict", "predict_proba"] = "predict"  # the method that MLflow's `predict` calls
    on_drift: OnDrift = OnDrift.PAUSE
    keep: int = Field(default=5, ge=1)  # earlier champions that clean-up leaves
    late_writes: Duration = timedelta(minutes=15)  # how long a lost request of ours is believed able to land
    poll: Duration = Field(default=timedelta(seconds=30), ge=timedelta(seconds=1))
    probe: Duration = timedelta(minutes=5)  # how often the sensor downloads and tries the champion
    serving: dict[Name, Endpoint] = Field(default_factory=dict)

    @property
    def gates_digest(self) -> str:
        return digest_of(self.model_dump(include={"gates", "predict"}))

    @field_validator("alias")
    @classmethod
    def _is_not_reserved(cls, alias: str) -> str:
        if alias.lower() == "latest" or (alias[0] in "vV" and alias[1:].isdigit()):
            raise ValueError(f"MLflow reserves the alias `{alias}`. Choose another.")
        return alias

    @model_validator(mode="after")
    def _leaves_the_usual_checks_their_names(self) -> Self:
        for name in {SCHEMA, ROW_COUNT} & set(self.gates):
            raise Mistake(f"Every asset has a check called `{name}`. Rename the gate.", "gates", name)
        return self


def gates_of(model: str) -> str:
    """Return the name of the asset that judges a model's candidates."""
    return f"{model}_gates"


def release_of(model: str) -> str:
    """Return the name of the asset that promotes them, under which their effects and decisions are kept."""
    return f"{model}_release"
