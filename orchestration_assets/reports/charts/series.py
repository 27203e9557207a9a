"""A query's rows as series of points, and where a line through them must break."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from itertools import pairwise
from statistics import median_low
from typing import Any

from fullcount.errors import FullcountError, suggestion
from orchestration_assets.reports.values import is_number

Rows = list[dict[str, Any]]
NO_VALUE = "(none)"
_HOUR, _DAY = 3600, 86400
_PERIODS = ((365, 366), (89, 92), (28, 31), (7, 7), (1, 1))  # the least and the most days in each


@dataclass(frozen=True)
class Chart:
    title: str
    x: str
    measure: str  # empty if there are several
    places: list[Any]  # each value of x, in the query's order
    series: dict[str, dict[Any, float]]


def chart_of(rows: Rows, x: str, y: str | Sequence[str], by: str | None, title: str) -> Chart:
    measures = [y] if isinstance(y, str) else list(y)
    for name in (x, *measures, *([by] if by else [])):
        if rows and name not in rows[0]:
            raise FullcountError(f"the chart's query has no column `{name}`. {suggestion(name, rows[0])}")
    series: dict[str, dict[Any, float]] = {}
    places = [None if row[x] != row[x] else row[x] for row in rows]  # NaN is no place either
    for place, row in zip(places, rows, strict=True):
        for measure in measures:
            name = measure if not by else name_of(row[by]) + ("" if len(measures) == 1 else f" {measure}")
            points = series.setdefault(name, {})
            if place in points:
                advice = "Aggregate them, or give `by`."
                raise FullcountError(f"the chart has two values of {name} at {name_of(place)}. {advice}")
            points[place] = _height(measure, row[measure])
    return Chart(title, x, measures[0] if len(measures) == 1 else "", list(dict.fromkeys(places)), series)


def name_of(value: Any) -> str:
    return NO_VALUE if value is None else str(value)


def before_gaps(places: Sequence[Any]) -> set[Any] | None:
    """Return those of the sorted places after which a period is missing, or None if they follow no period."""
    is_time = bool(places) and isinstance(places[0], date)
    steps = [after - before for before, after in pairwise(_seconds(p) if is_time else float(p) for p in places)]
    if not (steps and (step := (_calendar_period(steps) if is_time else None) or _regular_step(steps))):
        return None
    gaps = {place: length for place, length in zip(places, steps, strict=False) if length > 1.5 * step}
    if step == _DAY and is_time and len(places) >= 10 and all(place.weekday() < 5 for place in places):
        # No weekend has any data, so none is missing.
        return {place for place, length in gaps.items() if place.weekday() != 4 or length > 3.5 * _DAY}
    return set(gaps)


def _calendar_period(steps: list[float]) -> float | None:
    def is_whole(step: float, least: int, most: int) -> bool:
        count = round(2 * step / _DAY / (least + most))
        return count > 0 and count * least * _DAY - _HOUR <= step <= count * most * _DAY + _HOUR

    for least, most in _PERIODS:
        if all(is_whole(step, least, most) for step in steps):
            return most * _DAY
    return _HOUR if all(step % _HOUR == 0 for step in steps) else None


def _regular_step(steps: list[float]) -> float | None:
    return min(steps) if math.isclose(min(steps), median_low(steps)) else None


def _seconds(moment: date) -> float:
    exact = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    return (exact if exact.tzinfo else exact.replace(tzinfo=UTC)).timestamp()


def _height(measure: str, value: Any) -> float:
    try:
        return float(value) if value is not None and math.isfinite(float(value)) else math.nan
    except (TypeError, ValueError):
        raise FullcountError(f"the chart's column `{measure}` does not hold numbers. Cast it in the query.") from None


def on_a_scale(places: Sequence[Any]) -> dict[Any, Any] | None:
    """Return each place as a time or a number, or None if they are categories. Partition keys are times."""
    if all(isinstance(place, date) for place in places):
        return {place: place for place in places}
    if all(is_number(place) for place in places):
        return {place: float(place) for place in places}
    try:
        if all(place[4:5] == "-" and "W" not in place for place in places):
            read = date.fromisoformat if all(len(place) == 10 for place in places) else datetime.fromisoformat
            return {place: read(place) for place in places}
    except (TypeError, ValueError):
        pass
    return None
