"""The fewest rows that pass: the calibrated shortfall, kept sensible where there is little to calibrate on.

A drop is a logarithm, as sizes are.
"""

import math
from statistics import median
from typing import NamedTuple

from asset_checks.history.forecast import LEAST_HISTORY, Forecast, forecast_of, middle
from asset_checks.history.observation import Observation, Past, alike
from asset_checks.history.rhythm import is_weekend
from asset_checks.history.signals.count import expected_rows
from asset_checks.history.signals.signal import ONE_READING
from asset_checks.history.sketch import Scale
from fullcount.periods import Cadence

_DRASTIC = 0.35
_MOST_BY_CALENDAR = 0.06
_DOUBTFUL = 0.8  # of the drop that is held
_KNOWN = 10  # errors, after which a feed that has never fallen short is believed
_ROUNDING = 1e-6


class Band(NamedTuple):
    expected: float
    least: int  # anything smaller is held
    doubtful: float  # and anything smaller than this is warned of


def band_of(now: Observation, past: Past, calibrated: float, tolerance: float) -> Band | None:
    """`calibrated` is the drop that the count's earlier errors make surprising enough, or infinity."""
    least = _least_while_young(now, past)
    if not (forecast := now.once(forecast_of, past)):
        return Band(expected_rows(now, past), math.ceil(least), least) if least else None
    drop = max(min(calibrated, _dwarfing_drop(forecast)), _harmless_drop(forecast))
    least = min(max(least, _least_after_calm(now, past)), forecast.rows * math.exp(-_DRASTIC / 2))
    least = max(least, math.exp(forecast.size - drop) - 1)
    if least > forecast.rows - ONE_READING and any(axis.scale != Scale.TEXT for axis in now.sketch.axes.values()):
        least = forecast.rows - ONE_READING
    is_fixed = len(forecast.errors) >= _KNOWN and not any(forecast.errors)
    doubtful = forecast.rows - 0.5 if is_fixed else math.exp(forecast.size - _DOUBTFUL * drop) - 1
    most = forecast.rows * (1 - tolerance) - _ROUNDING
    least, doubtful = min(least, most), min(max(doubtful, least), most)
    return Band(forecast.rows, math.ceil(max(least, 0)), doubtful)


def _dwarfing_drop(forecast: Forecast) -> float:
    """While there are too few errors to calibrate on, a drop that dwarfs them all is held all the same."""
    worst = max(map(abs, forecast.errors), default=_DRASTIC)
    return _DRASTIC + (2 + 8 / max(len(forecast.errors), 1)) * worst + _by_chance(forecast.rows)


def _harmless_drop(forecast: Forecast) -> float:
    """What chance alone may take from a count of this size, unless the feed has shown itself to be steadier.

    A few weeks can by luck have no low day, so errors in either direction count here.
    """
    errors = forecast.errors
    if max(errors, default=0) <= 0 and len(errors) >= _KNOWN:
        return 0
    misses = sorted(map(abs, errors))[: len(errors) - len(errors) // 9] or [0]
    by_chance = math.log(forecast.rows + 1) - math.log(max(math.sqrt(forecast.rows) - 2, 0) ** 2 + 1)
    by_record = (5.5 + 30 / len(misses)) * sum(misses) / len(misses)
    # A feed that follows the working week also dips a little around days off.
    by_calendar = min(forecast.swing / 4, _MOST_BY_CALENDAR)
    return max(min(by_chance, max(by_record, by_calendar)), 4 * middle(misses))


def _by_chance(rows: float) -> float:
    return 3 / math.sqrt(rows + 1)


def _least_while_young(now: Observation, past: Past) -> float:
    """Until a weekday or an hour has been seen twice, a drastic drop is short, whatever the forecast's record."""
    day, same = now.rhythm.a_day, now.once(alike, past)
    if len(past) < LEAST_HISTORY or len(same) > (day == 1):
        return 0
    if same:
        seen = math.exp(min(same[0].size, median(earlier.size for earlier in past[-7:]))) - 1
        return 0.3 * seen * math.exp(-_by_chance(seen))
    sizes = [earlier.size for earlier in past if (now.position - earlier.position) % day == 0]
    share = 0.02 if not sizes else 0.06 if is_weekend(now.calendar.cadence, now.position) else 0.4
    sizes = sizes or [earlier.size for earlier in past]
    smallest = math.exp(min(sizes)) - 1
    return smallest * share * math.exp(-min(max(sizes) - min(sizes), math.log(2)) / 2 - _by_chance(smallest))


def _least_after_calm(now: Observation, past: Past) -> float:
    """A feed that has settled after upheaval is judged by its last week, before its record has caught up."""
    week = past[-7:]
    if now.calendar.cadence is not Cadence.DAY or len(week) < 7 or all(other.slot != now.slot for other in week):
        return 0
    low, high = min(other.size for other in week), max(other.size for other in week)
    return 0.75 * math.exp(low - 2 * (high - low) - _by_chance(math.exp(low)))
