"""Refuse to train or to evaluate on a row that has seen data later than itself."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import chain, pairwise

from fullcount.edges.pins import Pinner, Unready
from fullcount.errors import FullcountError
from fullcount.freshness.phrases import local_time
from fullcount.ledger.attempts import Heads
from fullcount.ledger.editions import editions_of
from fullcount.partitions.reads import Reads
from fullcount.partitions.standing import standing_periods
from fullcount.partitions.timeline import Timeline
from fullcount.periods import UNPARTITIONED, Calendar
from fullcount.project.asset import Asset
from fullcount.project.model import Model
from fullcount.project.stages import EVALUATION_DATA, REFIT_DATA, TRAINING_DATA
from fullcount.releases.champions import Champions
from fullcount.releases.training import trained_until
from fullcount.wording import label
from orchestration_assets.models.overwrites import rewritten_by
from orchestration_assets.models.sights import WHOLE, Sight, sights_from
from orchestration_assets.protocol.supply import DeclaredInputs, Supplied

ROWS = (TRAINING_DATA, EVALUATION_DATA, REFIT_DATA)


class SoundInputs(DeclaredInputs):
    """The first of a model's assets to read the rows fails, and the others wait."""

    def __init__(self, timeline: Timeline, asset: Asset, pinner: Pinner, is_first: bool) -> None:
        super().__init__(pinner)
        self._timeline, self._model, self._is_first = timeline, asset.declared_name, is_first

    def pin(self, partition: str) -> Supplied | Unready:
        if isinstance(found := super().pin(partition), Unready):
            return found
        keys = {pinned.name: [pin.partition for pin in pinned.pins] for pinned in found.inputs if pinned.name in ROWS}
        if not (leak := Leaks(self._timeline, self._model).first_in(keys)):
            return found
        if self._is_first:
            raise FullcountError(leak)
        return Unready(
            f"Waits until its training rows no longer leak later data. See `fullcount status {self._model}`."
        )


def rows_due(timeline: Timeline, asset: Asset) -> dict[str, list[str]]:
    """Return, by stage, the partitions that it would read now; or, before there are enough, those that it will."""
    reads, items = Reads(asset, timeline, Heads(timeline.site.ledger)), [i for i in asset.inputs if i.name in ROWS]
    if all((now := {item.name: reads.keys(item, UNPARTITIONED) for item in items}).values()):
        return now
    span = timeline.span(items[0].asset)
    assert span
    return {item.name: span.keys_of(standing_periods(timeline, item)) for item in items}


class Leaks:
    def __init__(self, timeline: Timeline, name: str) -> None:
        self._timeline, self._site, self._project = timeline, timeline.site, timeline.site.project
        self._name, self._spec = name, self._project.settings.models[name]
        self._champions = cache(lambda asset: Champions(self._site, self._project.assets[asset]))
        self._trained_until = cache(lambda model, file: trained_until(self._site.ledger, model, file))

    def first_in(self, keys: dict[str, list[str]]) -> str | None:
        """Say how one of the stages' partitions has seen its future, and what to do."""
        calendar, vouched = self._calendar(self._spec.input), self._spec.vouch_for
        ends = {key: calendar.start(calendar.period_of(key) + 1) for key in sorted(chain(*keys.values()))}
        rows = (Sight(end, ((self._spec.input, calendar.period_of(key)),)) for key, end in ends.items())
        others = (sight for last in keys.get(TRAINING_DATA, [])[-1:] for sight in self._beside_training(ends[last]))
        for sight in chain(sights_from(self._timeline, rows, vouched), sights_from(self._timeline, others, vouched)):
            for path, culprit, advice in self._faults(sight, ends):
                return (
                    f"Its rows leak data from later periods: {' reads '.join(path[:2])}"
                    f"{''.join(f', which reads {step}' for step in path[2:])}. {advice} If all of {culprit} was "
                    f"known in advance, give {self._name} `vouch_for: [{culprit}]`."
                )
        return None

    def _beside_training(self, until: datetime) -> Iterator[Sight]:
        """The other inputs of `train` go into the model as a whole, so they may reach to the end of its rows."""
        for name in self._spec.train.inputs if self._spec.train else ():
            span = self._timeline.span(name)
            yield Sight(until, ((self._name, WHOLE), (name, span.calendar.period_at(until) - 1 if span else WHOLE)))

    def _faults(self, sight: Sight, ends: dict[str, datetime]) -> Iterator[tuple[list[str], str, str]]:
        """Yield the path in words, the asset through which the future comes in, and how to keep it out."""
        name, period = sight.path[-1]
        if sight.alias:
            yield from self._through_a_model(sight, self._project.assets[sight.alias.asset].declared_name)
        elif period == WHOLE:
            yield from self._through_a_rewrite(sight, {key: end.timestamp() for key, end in ends.items()})
        elif self._is_later(sight, name, period):
            yield self._through_a_window(sight)

    def _through_a_window(self, sight: Sight) -> tuple[list[str], str, str]:
        assets, cadence = self._project.assets, self._calendar(self._spec.input).cadence
        steps = pairwise(sight.path)
        (reader, own), (name, read) = next(s for s in steps if s[1][1] == WHOLE or self._is_later(sight, *s[1]))
        path = self._in_words(sight)
        if assets[name].kind.is_model:
            return path, name, f"Read {name}@ALIAS, which stays with each partition, or end its training with `to`."
        if read == WHOLE:
            path[-1] = f"{sight.path[-1][0]} up to its newest partition"
            advice = f"Give {name} `every: {cadence}`, and read it with `offset: -1`; or end what it reads with `to`."
        elif self._calendar(name).start(read) < self._calendar(reader).start(own + 1):
            advice = f"That is the whole {assets[name].cadence}. Have {reader} read the one before, with `offset: -1`."
        else:
            advice = f"Have {reader} read an earlier window of it, or start training after that window, with `from`."
        return path, name, advice

    def _through_a_rewrite(self, sight: Sight, ends: dict[str, float]) -> Iterator[tuple[list[str], str, str]]:
        feed, spec = sight.path[-1][0], self._spec
        if sight.path[0][0] == self._name:
            later = (each for each in editions_of(self._site.ledger, feed)[1:] if each.since > sight.until.timestamp())
            found = next(((UNPARTITIONED, change) for change in later), None)
        else:
            found = rewritten_by(self._site.ledger, feed, spec.input, ends, spec.features)
        if found:
            key, change = found
            when = local_time(datetime.fromtimestamp(change.since, UTC), self._project.zone)
            path = [
                label(sight.path[0][0], key),
                *(name for name, _ in sight.path[1:-1]),
                f"{feed} as overwritten on {when}",
            ]
            yield path, feed, f"Have a dataset with partitions read `{{asset: {feed}, as_of: partition}}`."

    def _through_a_model(self, sight: Sight, model: str) -> Iterator[tuple[list[str], str, str]]:
        assert sight.alias
        reader, period = sight.path[-1]
        key, other = self._key(reader, period), self._project.settings.models[model]
        version = self._champions(reader).kept(sight.alias, key)
        if version and (last := self._trained_until(model, version.model)) and self._has_learnt(sight, other, last):
            path = [*self._in_words(sight), f"version {version.version} of {model}, trained on data up to {last}"]
            yield path, model, f"Start training with `from`, at a partition that {model} had not been trained on."

    def _has_learnt(self, sight: Sight, other: Model, last: str) -> bool:
        """A model that was trained on a row's own period gives away its label."""
        calendar = self._calendar(other.input)
        return calendar.start(calendar.period_of(last) + 1 + other.wait_for_labels) >= sight.until

    def _is_later(self, sight: Sight, name: str, period: int) -> bool:
        return self._calendar(name).start(period + 1) > sight.until

    def _in_words(self, sight: Sight) -> list[str]:
        return [label(name, self._key(name, period)) for name, period in sight.path]

    def _key(self, name: str, period: int) -> str:
        return UNPARTITIONED if period == WHOLE else self._calendar(name).key(period)

    def _calendar(self, name: str) -> Calendar:
        span = self._timeline.span(name)
        assert span
        return span.calendar
