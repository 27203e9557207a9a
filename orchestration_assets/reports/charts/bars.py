"""Bar charts. Long labels get bars that lie on their side."""

import textwrap
from functools import partial

from markupsafe import Markup

from orchestration_assets.reports.charts import canvas
from orchestration_assets.reports.charts.series import Chart, name_of, on_a_scale

_LONGEST_UPRIGHT, _MOST_LYING = 12, 100


def draw_bars(chart: Chart) -> Markup:
    return canvas.in_each_size(partial(_drawn, chart))


def _drawn(chart: Chart, size: canvas.Size) -> str:
    names, count = [name_of(place) for place in chart.places], len(chart.series)
    is_lying = _must_lie(chart, names, size)
    positions, width = {place: at for at, place in enumerate(chart.places)}, 0.8 / max(count, 1)
    labels = [textwrap.fill(canvas.shortened(name, 54), size.longest_line) for name in names]
    row = max(0.24, 0.1 * count, *(0.18 * len(label.splitlines()) for label in labels))
    with canvas.canvas(chart, size, 0.9 + row * len(names) if is_lying else 3.2) as axes:
        draw, marks = axes.barh if is_lying else axes.bar, []
        for at, (points, colour) in enumerate(zip(chart.series.values(), canvas.colours(count), strict=True)):
            middles = [positions[place] - 0.4 + width * (at + 0.5) for place in points]
            marks.append(draw(middles, list(points.values()), width, color=colour))
        if is_lying:
            axes.set_yticks(range(len(names)), labels)
            axes.set_ylim(len(names) - 0.5, -0.5)
        else:
            canvas.category_axis(axes, chart.places, size)
        canvas.measure_axis(axes.xaxis if is_lying else axes.yaxis, chart, size)
        return canvas.finished(axes, chart, marks, size)


def _must_lie(chart: Chart, names: list[str], size: canvas.Size) -> bool:
    """Under upright bars, labels are cut or left out. That suits only times and numbers."""
    longest = max(map(len, names), default=0)
    is_crowded = longest > _LONGEST_UPRIGHT and longest * len(names) > size.letters
    is_cut = is_crowded or longest > canvas.LONGEST_TICK or len(names) > size.most_labels
    return is_cut and len(names) <= _MOST_LYING and not on_a_scale(chart.places)
