"""The assets that a project file declares, in an order in which they can be built."""

import graphlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

from fullcount.errors import UsageError, suggestion
from fullcount.periods import Cadence
from fullcount.project.asset import Asset
from fullcount.project.base import Location, Mistake
from fullcount.project.inputs import Input
from fullcount.project.model import Model
from fullcount.project.release import Release, release_of
from fullcount.project.settings import Settings

STATE_FOLDER = ".fullcount"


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
        return self.root / STATE_FOLDER

    @cached_property
    def tables(self) -> list[str]:
        return [name for name, asset in self.assets.items() if asset.kind.is_table]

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
    for asset in settings.assets():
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
        assets[name] = replace(assets[name], check_inputs=_check_inputs_of(assets[name], assets))
        _check_time(assets[name], assets)
    for asset in assets.values():  # another team's model comes before its input, whose cadence is known only now
        if isinstance(asset.spec, Model) and asset.input_setting:
            asset.spec.check_beside(assets, asset.location)
    return assets


def _check_inputs(asset: Asset, declared: dict[str, Asset]) -> None:
    for name in asset.evidence:
        if name not in declared or not declared[name].kind.is_table:
            tables = [other.name for other in declared.values() if other.kind.is_table]
            raise Mistake(f"`{name}` is not a table. {suggestion(name, tables)}", *asset.location, "when")
    for name in asset.checked_against:
        if name not in declared or not declared[name].kind.is_table:
            tables = [other.name for other in declared.values() if other.kind.is_table]
            raise Mistake(f"`{name}` is not a table. {suggestion(name, tables)}", *asset.location, "checks")
    seen: set[str] = set()
    for index, item in enumerate(asset.inputs if asset.input_setting else ()):
        at = (*asset.location, asset.input_setting or "", index)
        if item.champion:
            _check_champion(item, declared, at)
        if item.asset not in declared:
            raise Mistake(f"`{item.asset}` is not an asset. {suggestion(item.asset, declared)}", *at)
        parent = declared[item.asset]
        if not (parent.kind.is_table or (asset.takes_models and (parent.kind.is_model or item.champion))):
            raise Mistake(f"`{item.asset}` is a {parent.kind}, which has no rows to read.", *at)
        if item.name.lower() in seen:
            raise Mistake(f"Two inputs are called `{item.name}`. Give one another name with `as`.", *at)
        seen.add(item.name.lower())


def _check_champion(item: Input, declared: dict[str, Asset], at: Location) -> None:
    known = {
        f"{other.declared_name}@{alias}"
        for other in declared.values()
        if other.kind.promotes_candidates and other.release
        for alias in other.release.aliases
    }
    if (wanted := f"{item.asset.removesuffix(release_of(''))}@{item.champion}") not in known:
        raise Mistake(f"No model's `release` keeps `{wanted}`. {suggestion(wanted, known)}", *at)


def _cadence(asset: Asset, earlier: dict[str, Asset]) -> Cadence | None:
    for item in asset.other_inputs:
        if not earlier[item.asset].cadence and (item.size or item.first or item.last or item.offset):
            raise Mistake(f"`{item.asset}` has no partitions, so it has no window.", *asset.location, "inputs")
    followed = [item for item in asset.other_inputs if item.follows_partition and earlier[item.asset].cadence]
    cadences = {earlier[item.asset].cadence for item in followed if not item.grows}
    if asset.cadence and not asset.kind.is_delivered and not followed:
        raise Mistake(
            f"This {asset.kind} has `every: {asset.cadence}`, but no input with partitions to follow. Remove `every`.",
            *asset.location,
            "every",
        )
    if asset.cadence or not asset.kind.inherits_cadence:
        return asset.cadence
    if len(cadences) > 1:
        found = " and by ".join(sorted(map(str, cadences)))
        raise Mistake(f"The inputs come by {found}. Say which this {asset.kind} is with `every`.", *asset.location)
    return next(iter(cadences), None)


def _check_inputs_of(asset: Asset, assets: dict[str, Asset]) -> tuple[Input, ...]:
    """A check's own table is the partition that is being checked."""
    found = []
    for name, check in asset.checks.items():
        for item in check.reads(lambda other: bool(assets[other].cadence)):
            if item.asset == asset.name and check.inputs:
                message = f"The query has the partition that it checks as `{asset.name}` already. Remove that input."
                raise Mistake(message, *asset.location, "checks", name, "inputs")
            found += [item.but(alias=f"{name}.{item.name}")] if item.asset != asset.name else []
    return tuple(found)


def _check_time(asset: Asset, assets: dict[str, Asset]) -> None:
    for index, item in enumerate(asset.inputs):
        at = (*asset.location, "inputs", index)
        is_weekly = assets[item.asset].cadence is Cadence.WEEK
        if item.as_of and not (
            asset.cadence and assets[item.asset].kind.is_delivered and not assets[item.asset].cadence
        ):
            raise Mistake(
                "`as_of` is for a feed without partitions, in a task that has them. To read the past of anything "
                "else, give it partitions with `every`, and read it with `offset: -1`.",
                *at,
                "as_of",
            )
        if asset.cadence is Cadence.MONTH and is_weekly and item.is_own_period and not item.boundary_week:
            raise Mistake(
                f"A week of {item.asset} that lies in two months would count in both. Build the months from days, "
                f"or say which month gets such a week: {{asset: {item.asset}, boundary_week: most_days}}. "
                "The other choices are first_day and last_day.",
                *at,
            )
        if item.asset != asset.name:
            continue
        if not (asset.cadence and item.offset):
            raise Mistake(
                f"It depends on itself in a cycle: {asset.name} → {asset.name}. Remove that input; or, if it has "
                "partitions and is to read the one before, add `offset: -1`.",
                *at,
            )
        if not asset.columns:
            message = f"Its first partition reads {item.name} as an empty table, so declare its `columns`."
            raise Mistake(message, *at)
