"""Line charts. A line breaks where a period is missing, so that lost data never looks like a trend."""

import math
from datetime import date, datetime, time, timedelta
from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, num2date

from fullcount.wording import counted
from orchestration_assets.reports.charts import canvas
from orchestration_assets.reports.charts.series import Chart, before_gaps, on_a_scale

_DASHES = ("-", "--", ":", "-.")
_FEWEST_BY_MONTH = 60


def draw_lines(chart: Chart, connect: bool) -> Markup:
    known = [place for place in chart.places if place is not None]
    scale = on_a_scale(known) if known else None
    positions = scale or {place: at for at, place in enumerate(chart.places)}
    order = sorted(positions, key=positions.__getitem__)
    breaks = None if connect else before_gaps([positions[place] for place in order])
    unplaced = sum(None in points for points in chart.series.values()) if scale else 0
    note = f"Not drawn: {counted(unplaced, 'value')} with no {chart.x}." if unplaced else ""

    def drawn(size: canvas.Size) -> str:
        with canvas.canvas(chart, size) as axes:
            marks, count = [], len(chart.series)
            for at, (points, colour) in enumerate(zip(chart.series.values(), canvas.colours(count), strict=True)):
                # Where there is a period, a place that only other series have is missing from this one.
                own = order if breaks is not None else [place for place in order if place in points]
                line = [(positions[place], points.get(place, math.nan)) for place in own]
                xs, ys = _broken([(x, y) for x, y in line if not (connect and math.isnan(y))], breaks or set())
                style: dict[str, Any] = {
                    "color": colour,
                    "linewidth": 1.6,
                    "linestyle": _DASHES[at % 4] if count > 10 else "-",
                }
                alone = _alone(ys)
                marks += axes.plot(xs, ys, marker="o" if alone else "", markersize=4, markevery=alone or None, **style)
            if not scale:
                canvas.category_axis(axes, chart.places, size)
            elif isinstance(positions[order[0]], date):
                _time_axis(axes, positions[order[0]], positions[order[-1]], size)
            else:
                canvas.number_axis(axes.xaxis, chart.x, known, size)
                if len(known) == 1:
                    axes.set_xlim(scale[known[0]] - 1, scale[known[0]] + 1)
            canvas.measure_axis(axes.yaxis, chart, size)
            return canvas.finished(axes, chart, marks, size)

    return canvas.in_each_size(drawn, note)


def _broken(line: list[tuple[Any, float]], breaks: set[Any]) -> tuple[list[Any], list[float]]:
    points = [point for x, y in line for point in ([(x, y), (x, math.nan)] if x in breaks else [(x, y)])]
    return [x for x, _ in points], [y for _, y in points]


def _alone(ys: list[float]) -> list[int]:
    """Return the points that no line reaches, which need a dot to be seen."""
    is_there = [False, *(not math.isnan(y) for y in ys), False]
    return [at for at in range(len(ys)) if is_there[at : at + 3] == [False, True, False]]


def _time_axis(axes: Axes, first: Any, last: Any, size: canvas.Size) -> None:
    zone, is_daily = getattr(first, "tzinfo", None), not isinstance(first, datetime)
    if first == last:
        margin = timedelta(days=1) if is_daily else timedelta(hours=1)
        axes.set_xlim(first - margin, last + margin)
    if is_daily and (length := (last - first).days + 1) < _FEWEST_BY_MONTH:  # or the ticks might be hours
        days = [first + timedelta(offset) for offset in range(0, length, math.ceil(length / size.most_dates))]
        axes.set_xticks(days, [str(day) for day in days])
        return
    start, end = axes.get_xlim()
    found = AutoDateLocator(zone, minticks=3).tick_values(*num2date([start, end], zone))  # type: ignore[no-untyped-call]
    ticks = [tick for tick in found if start <= tick <= end]
    ticks = ticks[:: math.ceil(len(ticks) / size.most_dates) or 1]
    axes.set_xticks(ticks, _written(num2date(ticks, zone)))  # type: ignore[no-untyped-call]


def _written(moments: list[datetime]) -> list[str]:
    """Each says its own date. A note in the corner, as matplotlib writes it, is true only of the last."""
    if any(moment.time() != time() for moment in moments):
        form = "%H:%M:%S\n%Y-%m-%d" if any(moment.second for moment in moments) else "%H:%M\n%Y-%m-%d"
    elif any(moment.day > 1 for moment in moments):
        form = "%Y-%m-%d"
    else:
        form = "%b %Y" if any(moment.month > 1 for moment in moments) else "%Y"
    return [moment.strftime(form) for moment in moments]
