"""A shortfall that is too modest to show in one partition, and adds up over several."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from asset_checks.history.forecast import LEAST_HISTORY, levelled, middle
from asset_checks.history.observation import Observation, Past
from asset_checks.history.signals.count import percent
from asset_checks.history.signals.signal import Basis, Finding, Signal, probably_missing
from fullcount.project.history import HistoryChecks

_MODEST = 0.07
# By the spells since the level was taken, the least shortfall that holds. A gentler fall may be the season's.
_STEEP = {1: 0.1, 3: 0.18, 5: math.inf}
_ALREADY_HELD = 2  # so that a run which is being held does not flicker
_TELLING = 7  # a surprise that is sure to hold
_BEYOND_NOISE = 2.6  # deviations of one partition; the noisier a feed, the more its level moves by itself
_SHORTEST_RUN = 3
_LEAST_NOISE = 0.01


class Level(NamedTuple):
    """What some older partitions say of the sizes to come."""

    usual: dict[int, float]  # by slot
    noise: float  # the variance of one partition
    wander: float  # that of the level, from one spell to the next
    partitions: int


class Run(NamedTuple):
    holds: bool  # whether it is steep enough to
    surprise: float
    length: int
    shortfall: float
    until: str  # the last partition of the level that it is short of


class Lasting(Signal):
    """The level is taken from before the run, so that a slow leak cannot carry it along."""

    name, share, basis, floor = "lasting", 0.05, Basis.REASONED, 1

    def is_wanted(self, settings: HistoryChecks) -> bool:
        return settings.volume

    def size(self, now: Observation, past: Past, subject: str) -> float | None:
        run = now.once(_worst_run, past)
        return run.surprise if run else None

    def finding(self, now: Observation, past: Past, subject: str) -> Finding | None:
        run = now.once(_worst_run, past)
        assert run
        missing = now.rows * math.expm1(run.shortfall)
        return Finding(
            f"The last {run.length} partitions are on average {percent(-math.expm1(-run.shortfall))} short of the "
            f"level up to {run.until}. {probably_missing(missing, ' from each')}",
            missing,
            may_hold=run.holds,
        )


def _worst_run(now: Observation, past: Past) -> Run | None:
    return max(_runs(now, past), key=lambda run: (run.holds and run.surprise > _TELLING, run.surprise), default=None)


def _runs(now: Observation, past: Past) -> Iterator[Run]:
    week, spell = now.rhythm.week, now.rhythm.spell
    if len(past) < (LEAST_HISTORY + 1) * spell:
        return
    sizes = list(now.once(levelled, past).items())
    newest = [(other.position, other.size) for other in (now, *reversed(now.short_before))] + sizes[:spell]
    is_held = len(now.short_before) >= _SHORTEST_RUN - 1
    for lag, steep in _STEEP.items():
        older = sizes[lag * spell :]
        same = [size for at, size in older if at % week == now.slot]
        if len(older) < LEAST_HISTORY * spell or not same or middle(same) - now.size < _MODEST / 3:
            continue
        level = _level(older, week, spell)
        age = lag + (now.period - past[-1].period - 1) / spell  # of the level, in spells
        short = [level.usual[at % week] - size for at, size in newest[:spell] if at % week in level.usual]
        for length in sorted({_SHORTEST_RUN, _SHORTEST_RUN + 1, spell // 7, spell}):
            if not _SHORTEST_RUN <= length <= len(short):
                continue
            # One deep partition is the count's business, and one that is back to normal ends the run.
            others = middle(short[1:length])
            mean = min(sum(short[:length]) / length, 1.5 * others)
            if mean >= _MODEST and short[0] > max(others - 2 * math.sqrt(level.noise), others / 2) / 2:
                variance = level.noise / length + level.noise / level.partitions + level.wander * age + _LEAST_NOISE**2
                freedom = level.partitions / 2
                surprise = 1.5 + freedom / 2 * math.log1p(mean**2 / variance / freedom)  # as Student's t has it
                surprise += _ALREADY_HELD if is_held else 0
                least = max(steep, _BEYOND_NOISE * math.sqrt(level.noise * lag)) * (0.75 if is_held else 1)
                yield Run(mean >= least, surprise, length, mean, past[-1 - lag * spell].key)


def _level(older: list[tuple[int, float]], week: int, spell: int) -> Level:
    by_slot: dict[int, list[float]] = {}
    for at, size in older:
        by_slot.setdefault(at % week, []).append(size)
    usual = {slot: sum(sizes) / len(sizes) for slot, sizes in by_slot.items()}
    errors = [size - usual[at % week] for at, size in older]
    noise = sum((a - b) ** 2 for a, b in pairwise(errors)) / (2 * (len(errors) - len(usual)))
    spells = [sum(errors[at : at + spell]) / spell for at in range(0, len(errors) - spell + 1, spell)]
    steps = sum((a - b) ** 2 for a, b in pairwise(spells)) / (len(spells) - 1)
    # The end of a busy spell is no shortfall, so the quietest spell is the measure.
    error = math.sqrt(noise / spell)
    quietest = min(min(spells) + 2.5 * error, (spells[0] + spells[1] + error) / 2, 0)
    wander = 2 * max(steps - 4 * noise / spell, 0)
    return Level({slot: size + quietest for slot, size in usual.items()}, noise, wander, len(errors))
