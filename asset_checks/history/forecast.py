"""How many rows are expected? Several plain ways to forecast compete, and the one with the best record is used.

Sizes are logarithms. Growth is never demanded: only a decline is carried forward.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from asset_checks.history.observation import Observation, Past, alike
from fullcount.periods import Cadence

LEAST_HISTORY = 3
_MOST_CYCLES = 8
_CLEAR_SURGE = 0.05
_DAY = 86_400
_AGAINST_ONE_ANCHOR = 1.2  # going by the last partition alone must be clearly best


class Way(NamedTuple):
    cycle: int  # the pattern that it follows, or 0 for none
    anchors: int  # the recent partitions that give its level, or 0 for those of the same place in the pattern
    by_length: bool = False  # whether a longer month has more rows


class Forecast(NamedTuple):
    size: float
    errors: list[float]  # of its way, on the partitions just before; a shortfall is positive
    stretch: float  # how many times larger the error may be, for the time since the last partition
    swing: float  # between the busiest and the quietest day of the week, if it follows a weekly pattern

    @property
    def rows(self) -> float:
        return max(math.exp(self.size) - 1, 0)

    @property
    def spread(self) -> float:
        """The usual error, in rows."""
        return middle([abs(error) for error in self.errors] or [1]) * (self.rows + 1) * self.stretch


def forecast_of(now: Observation, past: Past) -> Forecast | None:
    """There is none until the partition's weekday and hour have been seen."""
    if len(past) < LEAST_HISTORY or not (same := now.once(alike, past)):
        return None
    rhythm, ways = now.rhythm, _forecasts(now, past)
    first = max(len(past) - rhythm.trials, 1)
    trials = [_misses(past, at) for at in range(first, len(past))]
    records = {way: [trial[way] for trial in trials if way in trial] for way in ways}
    way = min(ways, key=lambda way: _score(records[way]) * (_AGAINST_ONE_ANCHOR if way.anchors == 1 else 1))
    errors, size = records[way], min(ways[way], _most_to_demand(now, past, same))
    by_length = Way(0, rhythm.recent, by_length=True)
    if by_length in ways and _score(records[by_length]) < _score(records[Way(0, rhythm.recent)]):
        size = min(size, ways[by_length])  # last year's February may have been longer
    size = min(size, _before_a_surge(now, past, way, size, errors))
    if now.calendar.cadence is Cadence.DAY and now.seconds < _DAY:
        size += math.log(now.seconds / _DAY)
    stretch = math.sqrt(min(now.period - past[-1].period, rhythm.recent)) if way.anchors in (1, 2) else 1
    week = [other.size for other in past[-rhythm.week :]] if way.cycle else [0]
    return Forecast(size, errors, stretch if max(errors, default=0) > 0 else 1, max(week) - min(week))


def middle(numbers: Sequence[float]) -> float:
    """Return the mean of the middle half, which is as robust as a median and steadier. Of two, the lower."""
    ranked = sorted(numbers)
    if len(ranked) <= 2:
        return ranked[0]
    spare = (len(ranked) + 1) // 4
    return sum(ranked[spare:-spare]) / (len(ranked) - 2 * spare)


def levelled(now: Observation, past: Past) -> dict[int, float]:
    """Return the sizes by position, newest first, as they would have been after every accepted change of level."""
    sizes, shift = {}, 0.0
    for earlier in reversed(past):
        sizes[earlier.position] = earlier.size + shift
        shift += earlier.shift
    return sizes


def _forecasts(now: Observation, past: Past) -> dict[Way, float]:
    if now.forecasts is None:
        now.forecasts = _by_every_way(now, past)
    return now.forecasts


def _misses(past: Past, at: int) -> dict[Way, float]:
    earlier = past[at]
    if earlier.misses is None:
        ways = _forecasts(earlier, past[:at])
        earlier.misses = {way: round(size + earlier.shift - earlier.size, 9) for way, size in ways.items()}
    return earlier.misses


def _score(errors: list[float]) -> float:
    """A way with a short record must be clearly better."""
    if not errors:
        return math.inf
    return sum(map(abs, errors)) / len(errors) * (1 + 1 / len(errors))


def _by_every_way(now: Observation, past: Past) -> dict[Way, float]:
    rhythm, position = now.rhythm, now.position
    past = past[-rhythm.forecast_reach :]
    sizes = levelled(now, past)
    newest = list(sizes)[: 3 * rhythm.recent]
    trend = _trend(sizes, rhythm.week, rhythm.spell)
    levels = [sizes[at] + min(trend, 0) * min(position - at, 3 * rhythm.recent) for at in newest]
    ways = {Way(0, anchors): middle(levels[:anchors]) for anchors in (3 * rhythm.recent, rhythm.recent, 2, 1)}
    if now.calendar.cadence is Cadence.MONTH:
        by_day = [
            level + math.log(now.seconds / other.seconds) for level, other in zip(levels, reversed(past), strict=False)
        ]
        ways[Way(0, rhythm.recent, by_length=True)] = middle(by_day[: rhythm.recent])
    for cycle in rhythm.cycles:
        same = [at for at in sizes if (position - at) % cycle == 0][:_MOST_CYCLES]
        if not same:
            continue
        ways[Way(cycle, 0)] = middle([sizes[at] for at in same])
        earlier = [
            (at, sizes[at], (sizes[at] - sizes[at - cycle]) / cycle if at - cycle in sizes else trend) for at in same
        ]
        by_anchor = []
        for anchor, level in zip(newest[: rhythm.recent], levels, strict=False):
            back = (position - anchor) % cycle
            # From the anchor's place in the pattern to this one, in earlier cycles, less their own growth.
            steps = [size - sizes[at - back] - growth * back for at, size, growth in earlier if at - back in sizes]
            by_anchor += [level + middle(steps)] if steps else []
        for anchors in (rhythm.recent, 2) if by_anchor else ():
            ways[Way(cycle, anchors)] = middle(by_anchor[:anchors])
    return ways


def _trend(sizes: dict[int, float], week: int, spell: int) -> float:
    """Return the growth from one period to the next, if it is clear."""
    changes = sorted([size - sizes[at - week] for at, size in list(sizes.items())[: 4 * spell] if at - week in sizes])
    if len(changes) < LEAST_HISTORY or changes[len(changes) // 5] * changes[-1 - len(changes) // 5] <= 0:
        return 0
    return changes[len(changes) // 2] / week


def _most_to_demand(now: Observation, past: Past, same: Past) -> float:
    """A few busy days set no new level for a weekday that has never been as busy, or was accepted as quieter."""
    rhythm, busiest = now.rhythm, max(other.size for other in same)
    if len(same) < LEAST_HISTORY and rhythm.week > 1:  # it may have been an odd day, or the start of a step
        most = min(busiest, sorted(other.size for other in past[-rhythm.week :])[-2])
    else:
        trend = _trend(now.once(levelled, past), rhythm.week, rhythm.spell)
        most = busiest + max(trend, 0) * (now.position - same[-1].position) + _CLEAR_SURGE
    return min([most, *(other.size for other in same if other.shift < 0)])


def _before_a_surge(now: Observation, past: Past, way: Way, size: float, errors: list[float]) -> float:
    """Return the level before a recent surge if the partition is back at it, since that is no shortfall."""
    if size - now.size < _CLEAR_SURGE / 2:
        return size
    noise = 5 * middle([abs(error) for error in errors] or [0])
    for at in range(max(len(past) - 3 * now.rhythm.spell, 1), len(past)):
        if _misses(past, at).get(way, 0) < -max(noise, _CLEAR_SURGE):
            before = _by_every_way(now, past[:at]).get(way, size)
            return before if abs(now.size - before) < min(noise + 0.05, abs(now.size - size) / 2) else size
    return size
