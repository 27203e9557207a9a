"""How a model becomes the champion: its gates, its approval, and what to do about drift."""

from collections.abc import Iterator
from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, FiniteFloat, model_validator

from fullcount.digests import digest_of
from fullcount.project.base import Duration, Location, Mistake, Name, Section, Texts
from fullcount.project.edges import Wait
from fullcount.records import ROW_COUNT, SCHEMA

PROMOTION = "promotion"  # the check of a release
FEATURE_DRIFT, PREDICTION_DRIFT = "feature_drift", "prediction_drift"  # those of every monitor


def _unreserved(alias: str) -> str:
    if alias.lower() == "latest" or (alias[0] in "vV" and alias[1:].isdigit()):
        raise ValueError(f"MLflow reserves the alias `{alias}`. Choose another.")
    return alias


Alias = Annotated[Name, AfterValidator(_unreserved)]


class Gate(Section):
    """A test of a model: bounds on a `metric`, or a limit on `latency_ms`."""

    metric: str | None = Field(default=None, description="A metric that the model's `evaluate` returns.")
    at_least: FiniteFloat | None = Field(default=None, description="The lowest value that passes.")
    at_most: FiniteFloat | None = Field(default=None, description="The highest value that passes.")
    each: str | None = Field(default=None, description="One of the model's `slices`, every value of which must pass.")
    min_rows: int = Field(
        default=1, ge=1, description="Smaller slices are listed but not judged; a gate fails if no slice is this large."
    )
    against: Literal["champion"] | None = Field(
        default=None, description="Apply the bounds to the candidate's value minus the champion's."
    )
    latency_ms: FiniteFloat | None = Field(
        default=None, gt=0, description="The longest that a prediction may take, measured over 40 calls through MLflow."
    )
    batch: int = Field(default=1, ge=1, description="With `latency_ms`: the rows in each call.")
    percentile: float = Field(
        default=95, gt=0, le=100, description="With `latency_ms`: the percentile of the calls that must be within it."
    )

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
    """Who approves a release. A name or a list is short for `by`."""

    by: Texts = Field(min_length=1, description="The accounts that may decide, or `anyone`.")
    timeout: Duration = Field(
        default=timedelta(days=1),
        description="How long until the request is escalated; it is never approved automatically.",
    )
    escalate_to: Texts = Field(default=(), description="Who is alerted at the timeout, and may decide from then on.")
    on_timeout: Literal["wait", "fail"] = Field(
        default="wait",
        description="With `fail`, the release counts as failed from the timeout until there is an answer.",
    )

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"by": value} if isinstance(value, str | list) else value

    @property
    def wait(self) -> Wait:
        return Wait.model_validate({"approval": self.by, **self.model_dump(exclude={"by"})})


class Endpoint(Section):
    """A service that should serve the champion. A URL is short for `url`."""

    url: str = Field(description="An address that answers with the version's number, or MLflow's `/invocations`.")
    field: str = Field(
        default="version", description="Where a JSON answer has the version's number, like `model.version`."
    )
    headers: dict[str, str] = Field(
        default_factory=dict, description="HTTP headers to send, in which `${VARIABLE}` is expanded."
    )
    grace: Duration = Field(
        default=timedelta(minutes=5), description="How long the service may lag behind a promotion or a rollback."
    )

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value


class Challenger(Section):
    """A trial of a candidate on data that arrives after it was trained."""

    alias: Alias = Field(default="challenger", description="The registry alias that points at the challenger.")
    periods: int = Field(default=7, ge=1, le=10_000, description="On how many new partitions it is judged.")
    gates: dict[Name, Gate] = Field(
        min_length=1, description="The tests that it must pass on those partitions, by name."
    )

    @model_validator(mode="after")
    def _needs_live_rows(self) -> Self:
        for name in (name for name, gate in self.gates.items() if gate.latency_ms):
            raise Mistake(
                "A latency gate does not depend on new data. Move this to the release's own `gates`.", "gates", name
            )
        return self


class OnBreach(StrEnum):
    ALERT = "alert"
    ROLLBACK = "rollback"


class Monitor(Section):
    """Checks on the champion for each new partition."""

    checks: dict[Name, Gate] = Field(
        default_factory=dict,
        description="Bounds on its metrics by name, with `metric`, `at_least`, `at_most`, `each` and `min_rows`.",
    )
    window: int = Field(
        default=1,
        ge=1,
        le=10_000,
        description="Over how many of the newest labelled partitions the metrics are measured.",
    )
    drift: FiniteFloat = Field(
        default=0.25, gt=0, description="The lowest population stability index that counts as data drift."
    )
    ignore: Texts = Field(default=(), description="Features whose drift is measured but never fails.")
    on_breach: OnBreach = Field(
        default=OnBreach.ALERT,
        description="Whether a failing metric only raises an alert, or also rolls the model back.",
    )

    @model_validator(mode="after")
    def _bounds_the_champions_metrics(self) -> Self:
        for name, check in self.checks.items():
            if check.against or check.latency_ms:
                raise Mistake("A monitor's check bounds a `metric` of the champion alone.", "checks", name)
        if self.on_breach is OnBreach.ROLLBACK and not self.checks:
            raise Mistake("Only a breach of `checks` rolls back, and there are none. Add one.", "on_breach")
        return self


class OnDrift(StrEnum):
    PAUSE = "pause"
    ADOPT = "adopt"
    RESTORE = "restore"


class Release(Section):
    """How a model is registered in MLflow and promoted."""

    alias: Alias = Field(default="champion", description="The registry alias that points at the released version.")
    gates: dict[Name, Gate] = Field(default_factory=dict, description="The tests that a candidate must pass, by name.")
    approval: Approval | None = Field(
        default=None, description="Who must approve a candidate that has passed its gates."
    )
    predict: Literal["predict", "predict_proba"] = Field(
        default="predict", description="The model's method that MLflow's `predict` calls."
    )
    on_drift: OnDrift = Field(
        default=OnDrift.PAUSE, description="What happens when someone else changes the model in the registry."
    )
    keep: int = Field(default=5, ge=1, description="How many earlier champions `fullcount gc` leaves for rollbacks.")
    late_writes: Duration = Field(
        default=timedelta(minutes=15),
        description="How long a registry request that got no reply is assumed able to still take effect.",
    )
    poll: Duration = Field(
        default=timedelta(seconds=30),
        ge=timedelta(seconds=1),
        description="How often the sensor reads versions and aliases.",
    )
    probe: Duration = Field(
        default=timedelta(minutes=5),
        description="How often the sensor downloads and tries the champion, and asks the services.",
    )
    serving: dict[Name, Endpoint] = Field(
        default_factory=dict, description="Services that should serve the champion, by name."
    )
    monitor: Monitor | None = Field(default=None, description="Checks on the champion in production.")
    challenger: Challenger | None = Field(default=None, description="A trial on new data before the promotion.")

    def every_gate(self) -> Iterator[tuple[Location, Gate]]:
        sections: dict[Location, dict[str, Gate]] = {
            ("gates",): self.gates,
            ("challenger", "gates"): self.challenger.gates if self.challenger else {},
            ("monitor", "checks"): self.monitor.checks if self.monitor else {},
        }
        return (((*at, name), gate) for at, gates in sections.items() for name, gate in gates.items())

    @property
    def gates_digest(self) -> str:
        return digest_of(self.model_dump(include={"gates", "predict"}))

    @property
    def live_digest(self) -> str:
        return digest_of(self.challenger.model_dump(exclude={"alias"})) if self.challenger else ""

    @property
    def aliases(self) -> list[str]:
        return [self.alias, *([self.challenger.alias] if self.challenger else [])]

    @property
    def gates_before_promotion(self) -> dict[str, Gate]:
        return self.gates | (self.challenger.gates if self.challenger else {})

    @model_validator(mode="after")
    def _keeps_its_challenger_apart(self) -> Self:
        if not self.challenger:
            return self
        if self.challenger.alias == self.alias:
            raise Mistake("The challenger needs another alias than the champion.", "challenger", "alias")
        for name in sorted(self.gates.keys() & self.challenger.gates):
            raise Mistake(f"There is a gate called `{name}` already. Choose another name.", "challenger", "gates", name)
        if self.on_drift is OnDrift.ADOPT:
            raise Mistake(
                "A version that someone else promotes would skip the challenger's trial. Use `pause` or `restore`.",
                "on_drift",
            )
        return self

    @model_validator(mode="after")
    def _leaves_the_usual_checks_their_names(self) -> Self:
        for at, _ in self.every_gate():
            if at[-1] in (SCHEMA, ROW_COUNT, *((FEATURE_DRIFT, PREDICTION_DRIFT) if at[0] == "monitor" else ())):
                raise Mistake(f"There is a check called `{at[-1]}` already. Choose another name.", *at)
        return self

    @model_validator(mode="after")
    def _has_no_empty_section(self) -> Self:
        if "monitor" in self.model_fields_set and self.monitor is None:
            raise Mistake("`monitor` is empty. Give it `checks`, or write `monitor: {}` for drift alone.", "monitor")
        if "challenger" in self.model_fields_set and self.challenger is None:
            raise Mistake("`challenger` is empty. Give it the `gates` that it must pass on live rows.", "challenger")
        return self


def gates_of(model: str) -> str:
    """Return the name of the asset that judges a model's candidates."""
    return f"{model}_gates"


def release_of(model: str) -> str:
    """Return the name of the asset that promotes them, under which their effects and decisions are kept."""
    return f"{model}_release"


def monitor_of(model: str) -> str:
    return f"{model}_monitor"


def challenger_of(model: str) -> str:
    return f"{model}_challenger"


def shadow_of(model: str) -> str:
    """Return the name of the asset that judges a challenger on live rows."""
    return f"{model}_shadow"
