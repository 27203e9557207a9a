"""The assets that a project file declares, in an order in which they can be built."""

import graphlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

from fullcount.errors import UsageError, suggestion
from fullcount.periods import Cadence
from fullcount.project.base import Location, Mistake
from fullcount.project.columns import Column
from fullcount.project.dataset import Dataset
from fullcount.project.feed import Feed
from fullcount.project.inputs import Input
from fullcount.project.model import Model
from fullcount.project.release import Release, gates_of, release_of
from fullcount.project.settings import Settings
from fullcount.project.task import TaskSettings

# The names under which a model's tasks know their inputs.
TRAINING, EVALUATION, MODEL, METRICS, CANDIDATE = "training", "evaluation", "model", "metrics", "candidate"


class Kind(StrEnum):
    FEED = "feed"
    DATASET = "dataset"
    MODEL = "model"
    EVALUATION = "evaluation"
    GATES = "gates"
    RELEASE = "release"
    REPORT = "report"
    EFFECT = "effect"


@dataclass(frozen=True)
class Asset:
    name: str
    kind: Kind
    spec: TaskSettings
    location: Location  # in the project file
    inputs: tuple[Input, ...] = ()
    cadence: Cadence | None = None

    @property
    def is_table(self) -> bool:
        return self.kind in (Kind.FEED, Kind.DATASET, Kind.EVALUATION)

    @property
    def declared_name(self) -> str:
        """Its name in the project file: for each of a model's assets, the model's."""
        return str(self.location[1])

    @property
    def release(self) -> Release | None:
        return self.spec.release if isinstance(self.spec, Model) else None

    @property
    def columns(self) -> dict[str, Column]:
        """The columns of its own rows that the project file declares."""
        return self.spec.columns if isinstance(self.spec, Feed | Dataset) else {}

    @property
    def evidence(self) -> list[str]:
        """The assets that its branch looks at."""
        return self.spec.when.predicate.assets if self.spec.when else []

    @property
    def parents(self) -> list[str]:
        return list(dict.fromkeys([*(item.asset for item in self.inputs), *self.evidence]))


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings
    assets: dict[str, Asset]  # each after its inputs

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.settings.timezone)

    @property
    def state_folder(self) -> Path:
        return self.root / ".fullcount"

    @cached_property
    def tables(self) -> list[str]:
        return [name for name, asset in self.assets.items() if asset.is_table]

    @cached_property
    def releases(self) -> dict[str, Release]:
        """The release settings of each model that has any."""
        return {name: model.release for name, model in self.settings.models.items() if model.release}

    def asset(self, name: str) -> Asset:
        if name not in self.assets:
            raise UsageError(f"`{name}` is not an asset of this project. {suggestion(name, self.assets)}")
        return self.assets[name]

    def with_downstream(self, names: Iterable[str]) -> list[str]:
        found = set(names)
        for name, asset in self.assets.items():
            if found.intersection(asset.parents):
                found.add(name)
        return [name for name in self.assets if name in found]

    def with_upstream(self, names: Iterable[str]) -> list[str]:
        found = set(names)
        for name, asset in reversed(self.assets.items()):
            if name in found:
                found.update(asset.parents)
        return [name for name in self.assets if name in found]

    def select(self, terms: Iterable[str]) -> list[str]:
        """Resolve `NAME`, `NAME+` (with its downstream) and `+NAME` (with its upstream). None means all."""
        found: set[str] = set()
        for term in terms:
            names = [self.asset(term.strip("+")).name]
            found.update(self.with_downstream(names) if term.endswith("+") else names)
            found.update(self.with_upstream(names) if term.startswith("+") else names)
        return [name for name in self.assets if name in found or not found]


def assets_of(settings: Settings) -> dict[str, Asset]:
    declared: dict[str, Asset] = {}
    by_lower_name: dict[str, Asset] = {}  # SQL ignores case
    for asset in _declared(settings):
        if (other := by_lower_name.setdefault(asset.name.lower(), asset)) is not asset:
            message = f"The name `{asset.name}` is taken by the {other.kind} `{other.name}`. Rename one."
            raise Mistake(message, *asset.location)
        declared[asset.name] = asset
    for asset in declared.values():
        _check_inputs(asset, declared)
    try:
        order = list(graphlib.TopologicalSorter({n: a.parents for n, a in declared.items()}).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1]
        message = f"These assets depend on each other in a cycle: {' → '.join(cycle)}. Remove one input."
        raise Mistake(message, *declared[cycle[0]].location, "inputs") from None
    assets: dict[str, Asset] = {}
    for name in order:
        assets[name] = replace(declared[name], cadence=_cadence(declared[name], assets))
    return assets


def _declared(settings: Settings) -> Iterator[Asset]:
    for name, feed in settings.feeds.items():
        yield Asset(name, Kind.FEED, feed, ("feeds", name), cadence=feed.every)
    for name, dataset in settings.datasets.items():
        yield Asset(name, Kind.DATASET, dataset, ("datasets", name), dataset.inputs, dataset.every)
    for name, model in settings.models.items():
        yield from _model_assets(name, model)
    for name, report in settings.reports.items():
        yield Asset(name, Kind.REPORT, report, ("reports", name), report.inputs, report.every)
    for name, effect in settings.effects.items():
        yield Asset(name, Kind.EFFECT, effect, ("effects", name), effect.inputs, effect.every)


def _model_assets(name: str, model: Model) -> Iterator[Asset]:
    training, evaluation = (
        Input.model_validate({"asset": model.input, "as": alias}).but(**stage.model_dump(exclude={"python"}))
        for alias, stage in ((TRAINING, model.train), (EVALUATION, model.evaluate))
    )
    trained = Input.model_validate({"asset": name, "as": MODEL})
    yield Asset(name, Kind.MODEL, model, ("models", name), (training, evaluation))
    unconditional = model.but(wait_for=(), when=None, fresh_by=None)  # the model's own edges have been passed by then
    yield Asset(f"{name}_evaluation", Kind.EVALUATION, unconditional, ("models", name), (evaluation, trained))
    if model.release:
        metrics = Input.model_validate({"asset": f"{name}_evaluation", "as": METRICS})
        yield Asset(gates_of(name), Kind.GATES, unconditional, ("models", name), (evaluation, trained, metrics))
        # The approval is an edge of the release, so it is asked for only once a candidate has passed its gates.
        waits = (model.release.approval.wait,) if model.release.approval else ()
        promoting = unconditional.but(wait_for=waits, cache=True, uses=(), reads=())
        candidate = Input.model_validate({"asset": gates_of(name), "as": CANDIDATE})
        yield Asset(release_of(name), Kind.RELEASE, promoting, ("models", name), (candidate,))


def _check_inputs(asset: Asset, declared: dict[str, Asset]) -> None:
    for name in asset.evidence:
        if name not in declared or not declared[name].is_table:
            tables = [other.name for other in declared.values() if other.is_table]
            raise Mistake(f"`{name}` is not a table. {suggestion(name, tables)}", *asset.location, "when")
    seen: set[str] = set()
    for index, item in enumerate(asset.inputs):
        at = (*asset.location, *(("input",) if isinstance(asset.spec, Model) else ("inputs", index)))
        if item.champion:
            _check_champion(item, declared, at)
        if item.asset not in declared:
            raise Mistake(f"`{item.asset}` is not an asset. {suggestion(item.asset, declared)}", *at)
        parent = declared[item.asset]
        takes_models = asset.kind in (Kind.EVALUATION, Kind.GATES, Kind.EFFECT) or getattr(asset.spec, "python", None)
        is_model = parent.kind is Kind.MODEL or item.champion
        if not (parent.is_table or (is_model and takes_models) or asset.kind is Kind.RELEASE):
            raise Mistake(f"`{item.asset}` is a {parent.kind}, which has no rows to read.", *at)
        if item.name.lower() in seen:
            raise Mistake(f"Two inputs are called `{item.name}`. Give one another name with `as`.", *at)
        seen.add(item.name.lower())


def _check_champion(item: Input, declared: dict[str, Asset], at: Location) -> None:
    known = {
        f"{other.declared_name}@{other.release.alias}"
        for other in declared.values()
        if other.kind is Kind.RELEASE and other.release
    }
    if (wanted := f"{item.asset.removesuffix(release_of(''))}@{item.champion}") not in known:
        raise Mistake(f"No model's `release` keeps `{wanted}`. {suggestion(wanted, known)}", *at)


def _cadence(asset: Asset, earlier: dict[str, Asset]) -> Cadence | None:
    for item in asset.inputs:
        if not earlier[item.asset].cadence and (item.size or item.first or item.last):
            raise Mistake(f"`{item.asset}` has no partitions, so it has no window.", *asset.location, "inputs")
    cadences = {earlier[item.asset].cadence for item in asset.inputs if item.follows_partition} - {None}
    if asset.cadence and asset.kind is not Kind.FEED and not cadences:
        raise Mistake("`every` needs an input that is read partition by partition.", *asset.location, "every")
    if asset.cadence or asset.kind not in (Kind.DATASET, Kind.EFFECT):
        return asset.cadence
    if len(cadences) > 1:
        found = " and by ".join(sorted(map(str, cadences)))
        raise Mistake(f"The inputs come by {found}. Say which this {asset.kind} is with `every`.", *asset.location)
    return next(iter(cadences), None)
