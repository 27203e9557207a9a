"""A model: trained on one window of a table, and evaluated on a later one."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, Self

from pydantic import Field, model_validator

from fullcount.errors import suggestion
from fullcount.periods import Cadence
from fullcount.project.asset import Asset, Kind
from fullcount.project.base import Location, Mistake, Name, Reference, Texts
from fullcount.project.columns import Tabular
from fullcount.project.dataset import Computed
from fullcount.project.inputs import Input, Window
from fullcount.project.release import Release, gates_of, release_of

MODEL = Kind("model", is_model=True)
FOLLOWED = Kind("model", is_model=True)
EVALUATION = Kind("evaluation", is_table=True)
GATES = Kind("gates", judges_candidates=True)
RELEASE = Kind("release", promotes_candidates=True)
# The names under which a model's tasks know their inputs.
TRAINING_DATA, EVALUATION_DATA, TRAINED, METRICS, CANDIDATE = "training", "evaluation", "model", "metrics", "candidate"
REFIT_DATA = "refit"
_ONLY_OUR_OWN = {"alias", "predict", "on_drift", "late_writes", "challenger"}


class Stage(Window):
    python: Reference


class StageInput(Input):
    """The data for training or for evaluation."""

    before: Input | None = None
    retrain: Cadence | None = None

    @property
    def ends_before(self) -> Input | None:
        return self.before

    @property
    def moves_every(self) -> Cadence | None:
        return self.retrain


class Model(Computed, Tabular):
    input: Name
    features: Texts = Field(min_length=1)
    target: str
    slices: Texts = ()
    train: Stage | None = None
    follows: str | None = None  # NAME@ALIAS of another team's model, in place of `train`
    evaluate: Stage
    retrain: Cadence | None = None  # rolling windows move only when such a period has ended
    vouch_for: Texts = ()  # assets of which all was known in advance, so that they cannot leak the future
    release: Release | None = None  # without it, the model is not registered

    def assets(self, name: str, at: Location) -> Iterator[Asset]:
        evaluation = self._data(self.evaluate, EVALUATION_DATA)
        if self.train:
            # Whatever the settings say, a model never trains on what it is evaluated on.
            training = self._data(self.train, TRAINING_DATA).but(before=evaluation)
            yield Asset(name, MODEL, self, at, (training, evaluation), release=self.release, input_setting="input")
        else:
            yield Asset(name, FOLLOWED, self, at, release=self.release)

        unconditional = self.but(wait_for=(), when=None, fresh_by=None)  # the model's own edges are passed by then
        later = partial(Asset, spec=unconditional, location=at, release=self.release, input_setting=None)
        trained = Input.model_validate({"asset": name, "as": TRAINED})
        yield later(
            f"{name}_evaluation", EVALUATION, inputs=(evaluation, trained), input_setting="input", takes_models=True
        )
        if self.release:
            metrics = Input.model_validate({"asset": f"{name}_evaluation", "as": METRICS})
            yield later(gates_of(name), GATES, inputs=(evaluation, trained, metrics))
            # The approval is an edge of the release, so it is asked for only once a candidate has passed its gates.
            waits = (self.release.approval.wait,) if self.release.approval else ()
            promoting = unconditional.but(wait_for=waits, cache=True, uses=(), reads=())
            candidate = Input.model_validate({"asset": gates_of(name), "as": CANDIDATE})
            yield later(release_of(name), RELEASE, spec=promoting, inputs=(candidate,), may_ask=True)

    def check_names(self, assets: Mapping[str, Asset], at: Location) -> None:
        """Refuse what can be seen to be wrong only beside the other assets."""
        for name in self.vouch_for:
            if name not in assets:
                raise Mistake(f"`{name}` is not an asset. {suggestion(name, assets)}", *at, "vouch_for")

    def _data(self, stage: Stage, alias: str) -> StageInput:
        window = stage.model_dump(exclude={"python"})
        return StageInput.model_validate({"asset": self.input, "as": alias}).but(**window, retrain=self.retrain)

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
        return value | {"release": release | {"alias": alias}}

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.train is None) == (self.follows is None):
            raise Mistake("A model needs exactly one of `train` and `follows`.")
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
        for name, gate in self.release.gates.items() if self.release else ():
            if gate.each and gate.each not in self.slices:
                message = f"`{gate.each}` is not among the model's `slices`. {suggestion(gate.each, self.slices)}"
                raise Mistake(message, "release", "gates", name, "each")
        return self
