"""A model: trained on one window of a table, and evaluated on a later one."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, Self

from pydantic import Field, model_validator

from fullcount.errors import suggestion
from fullcount.periods import Cadence
from fullcount.project.asset import Asset, Kind
from fullcount.project.base import Location, Mistake, Name, Texts
from fullcount.project.columns import Tabular
from fullcount.project.dataset import Computed
from fullcount.project.inputs import Input
from fullcount.project.release import OnBreach, Release, challenger_of, gates_of, monitor_of, release_of, shadow_of
from fullcount.project.stages import (
    EVALUATION_DATA,
    REFIT_DATA,
    TRAINING_DATA,
    Companion,
    Labels,
    Stage,
    StageInput,
    Training,
    beside,
    labels_of,
)

MODEL = Kind("model", is_model=True)
FOLLOWED = Kind("model", is_model=True)
EVALUATION = Kind("evaluation", is_table=True)
GATES = Kind("gates", judges_candidates=True)
CHALLENGER = Kind("challenger", judges_candidates=True)
SHADOW = Kind("shadow", judges_candidates=True)
RELEASE = Kind("release", promotes_candidates=True)
MONITOR = Kind("monitor", is_table=True, inherits_cadence=True)
# The names under which a model's tasks know their other inputs.
TRAINED, METRICS, CANDIDATE, CURRENT, FORMER = "model", "metrics", "candidate", "current", "former"
_ONLY_OUR_OWN = {"alias", "predict", "on_drift", "late_writes", "challenger"}


class Model(Computed, Tabular):
    """A model that is trained on one window of a table and evaluated on a later one."""

    input: Name = Field(description="The partitioned table that has the features.")
    features: Texts = Field(
        min_length=1, description="The columns from which it predicts, in the order in which it is fitted."
    )
    target: str = Field(description="The column to predict, which may not be null.")
    labels: Labels | None = Field(
        default=None, description="Where the target comes from if it is known only later; if unset, from `input`."
    )
    slices: Texts = Field(default=(), description="Columns for each of whose values the model is also evaluated.")
    train: Training | None = Field(default=None, description="How it is trained.")
    follows: str | None = Field(
        default=None, description="Another team's model to watch in place of `train`, as `NAME@ALIAS`."
    )
    evaluate: Stage = Field(description="How it is evaluated.")
    gap: int | None = Field(
        default=None,
        ge=0,
        le=10_000,
        description="Partitions left out between training and evaluation; if unset, `labels.within` or 0.",
    )
    refit: bool = Field(
        default=False,
        description="Release a second fit that includes the evaluation window; metrics and gates judge the first.",
    )
    retrain: Cadence | None = Field(
        default=None,
        description="Move the windows only when such a period has ended; if unset, with each new partition.",
    )
    vouch_for: Texts = Field(
        default=(), description="Assets whose data was known in advance, which the check for leaks then ignores."
    )
    release: Release | None = Field(
        default=None, description="How it is registered and promoted; if unset, it is never registered."
    )

    @property
    def wait_for_labels(self) -> int:
        return self.labels.within if self.labels else 0

    def assets(self, name: str, at: Location) -> Iterator[Asset]:
        rows = self._data(self.evaluate, EVALUATION_DATA)
        evaluation = (rows, *self._labels(EVALUATION_DATA, rows))
        if self.train:
            inputs = (*self._for_training(self.train, rows), *evaluation)
            yield Asset(name, MODEL, self, at, inputs, release=self.release, input_setting="input")
        else:
            yield Asset(name, FOLLOWED, self, at, release=self.release)

        unconditional = self.but(wait_for=(), when=None, fresh_by=None)  # the model's own edges are passed by then
        later = partial(Asset, spec=unconditional, location=at, release=self.release, input_setting=None)
        trained = _input(name, TRAINED)
        yield later(
            f"{name}_evaluation", EVALUATION, inputs=(*evaluation, trained), input_setting="input", takes_models=True
        )
        if not self.release:
            return
        yield later(gates_of(name), GATES, inputs=(*evaluation, trained, _input(f"{name}_evaluation", METRICS)))
        candidate, changing = _input(gates_of(name), CANDIDATE), unconditional.but(cache=True, uses=(), reads=())
        if challenger := self.release.challenger:
            yield later(challenger_of(name), CHALLENGER, spec=changing, inputs=(candidate,))
            live = rows.but(window=challenger.periods, first=None, last=None, retrain=None, allow_gaps=False)
            inputs = (_input(challenger_of(name), CANDIDATE), live, *self._labels(EVALUATION_DATA, live))
            yield later(shadow_of(name), SHADOW, inputs=inputs)
            candidate = _input(shadow_of(name), CANDIDATE)
        # The approval is an edge of the release, so it is asked for only once a candidate has passed its gates.
        waits = (self.release.approval.wait,) if self.release.approval else ()
        yield later(release_of(name), RELEASE, spec=changing.but(wait_for=waits), inputs=(candidate,), may_ask=True)
        if self.release.monitor:
            champion = _input(f"{name}@{self.release.alias}", TRAINED)
            yield later(monitor_of(name), MONITOR, inputs=(*self._monitored(self.release.monitor.window), champion))

    def check_beside(self, assets: Mapping[str, Asset], at: Location) -> None:
        """Refuse what can be seen to be wrong only beside the other assets."""
        for name in self.vouch_for:
            if name not in assets:
                raise Mistake(f"`{name}` is not an asset. {suggestion(name, assets)}", *at, "vouch_for")
        if self.labels and assets[self.labels.asset].cadence is not (cadence := assets[self.input].cadence):
            message = f"Labels need a partition for each {cadence}, as {self.input} has: the one in which they came."
            raise Mistake(message, *at, "labels", "asset")

    def _for_training(self, train: Training, evaluation: StageInput) -> Iterator[Input]:
        # Whatever the settings say, a model never trains on what it is evaluated on.
        # By default the gap keeps one outcome from being the label of rows on both sides.
        gap = self.wait_for_labels if self.gap is None else self.gap
        training = self._data(train, TRAINING_DATA).but(before=evaluation, gap=gap)
        fits = {TRAINING_DATA: (training,)} | ({REFIT_DATA: (training, evaluation)} if self.refit else {})
        for fit, stages in fits.items():
            allows_gaps = any(stage.allow_gaps for stage in stages)
            yield training if fit == TRAINING_DATA else _companion(self.input, fit, stages).but(allow_gaps=allows_gaps)
            yield from self._labels(fit, *stages)
            yield from (
                _companion(name, beside(fit, name), stages).but(allow_gaps=allows_gaps) for name in train.inputs
            )

    def _monitored(self, window: int) -> Iterator[Input]:
        """A period's drift is known at once, and its metrics when its labels have had their time."""
        yield _input(self.input, CURRENT)
        yield _input(self.input, EVALUATION_DATA).but(window=window, offset=-self.wait_for_labels)
        if self.labels:
            yield _input(self.labels.asset, labels_of(EVALUATION_DATA)).but(window=window + self.labels.within)

    def _labels(self, name: str, *stages: StageInput) -> Iterator[Input]:
        if self.labels:
            yield _companion(self.labels.asset, labels_of(name), stages).but(ahead=self.labels.within)

    def _data(self, stage: Stage, alias: str) -> StageInput:
        window = stage.model_dump(exclude={"python", "inputs"})
        rows = StageInput.model_validate({"asset": self.input, "as": alias})
        return rows.but(**window, retrain=self.retrain, labels=self.labels)

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        if not (isinstance(value, dict) and "follows" in value):
            return value
        name, _, alias = str(value["follows"]).rpartition("@")
        if not (name and alias):
            raise Mistake("Name the model in the registry and its alias, like fraud_detector@production.", "follows")
        release = value.get("release") or {}
        if not isinstance(release, dict):
            return value
        for setting in sorted(_ONLY_OUR_OWN & release.keys()):
            raise Mistake(f"`{setting}` is up to the team that owns {name}. Remove it.", "release", setting)
        if isinstance(monitor := release.get("monitor"), dict) and monitor.get("on_breach") == OnBreach.ROLLBACK:
            raise Mistake(f"Only the team that owns {name} can roll it back.", "release", "monitor", "on_breach")
        return value | {"release": release | {"alias": alias}}

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.train is None) == (self.follows is None):
            raise Mistake("A model needs exactly one of `train` and `follows`.")
        for setting in sorted(self.model_fields_set & {"gap", "refit"}) if self.follows else ():
            raise Mistake(f"`{setting}` is for a model that is trained here. Remove it.", setting)
        for name in self.train.inputs if self.train else ():
            if name == self.input or (self.labels and name == self.labels.asset):
                raise Mistake(f"`train` gets {name} in its first argument already.", "train", "inputs")
        return self

    @model_validator(mode="after")
    def _cannot_peek(self) -> Self:
        if self.target in self.features:
            raise Mistake(f"`{self.target}` is the target, so it cannot be a feature.", "features")
        if not self.evaluate.size and not self.evaluate.first:
            raise Mistake("Say what to evaluate on, with `window: 14` or with `from`.", "evaluate")
        if self.train and self.train.last and self.evaluate.first and self.train.last >= self.evaluate.first:
            raise Mistake("Training must end before evaluation starts.", "train", "to")
        return self

    @model_validator(mode="after")
    def _gates_look_at_its_slices(self) -> Self:
        if "release" in self.model_fields_set and self.release is None:
            raise Mistake("`release` is empty. Give it `gates`, or write `release: {}` to have none.", "release")
        for at, gate in self.release.every_gate() if self.release else ():
            if gate.each and gate.each not in self.slices:
                message = f"`{gate.each}` is not among the model's `slices`. {suggestion(gate.each, self.slices)}"
                raise Mistake(message, "release", *at, "each")
        for name in self.release.monitor.ignore if self.release and self.release.monitor else ():
            if name not in self.features:
                message = f"`{name}` is not among the model's `features`. {suggestion(name, self.features)}"
                raise Mistake(message, "release", "monitor", "ignore")
        return self


def _input(asset: str, name: str) -> Input:
    return Input.model_validate({"asset": asset, "as": name})


def _companion(asset: str, name: str, stages: tuple[StageInput, ...]) -> Companion:
    return Companion.model_validate({"asset": asset, "as": name}).but(stages=stages)
