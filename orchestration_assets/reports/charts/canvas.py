"""What line and bar charts share: the figure, colours, axes and the legend."""

import colorsys
import io
import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from orchestration_assets.reports.charts.series import Chart, name_of
from orchestration_assets.reports.values import is_label


class Size(NamedTuple):
    name: str  # a class of the page's style sheet
    inches: float
    letters: int  # across
    most_labels: int  # slanted ones
    most_dates: int  # or long numbers, side by side
    longest_line: int  # of a label beside the axes


WIDE, NARROW = Size("wide", 9, 100, 30, 7, 32), Size("narrow", 4.2, 42, 12, 3, 18)
LONGEST_TICK = 20
_COLOURS = "#2563eb #d97706 #059669 #db2777 #7c3aed #64748b #06b6d4 #84cc16 #7c2d12 #0f172a"
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # a $ in the data stays a $
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#94a3b8",
    "axes.axisbelow": True,
    "grid.color": "#e2e8f0",
    "legend.frameon": False,
}


def in_each_size(draw: Callable[[Size], str], note: str = "") -> Markup:
    """The page shows one of them. Shrunk to a phone, the wide one could not be read; cut off, it would mislead."""
    drawings = "".join(f'<div class="{size.name}">{draw(size)}</div>' for size in (WIDE, NARROW))
    caption = Markup("<figcaption>{}</figcaption>").format(note) if note else ""
    return Markup(f"<figure>{drawings}{caption}</figure>")


@contextmanager
def canvas(chart: Chart, size: Size, height: float = 3.2) -> Iterator[Axes]:
    # With a fixed salt, equal charts are equal bytes. With one for each size, no drawing refers into a hidden one.
    with matplotlib.rc_context(_STYLE | {"svg.hashsalt": size.name}):
        names, columns = _legend(chart, size)
        figure = Figure(figsize=(size.inches, height + 0.22 * math.ceil(len(names) / columns)), layout="constrained")
        axes = figure.add_subplot()
        axes.set_title(textwrap.fill(chart.title, size.letters * 2 // 3), loc="left")
        yield axes


def colours(count: int) -> list[str]:
    """Return a different one for each series. Hues a golden angle apart keep neighbours distinct."""
    chosen = _COLOURS.split()
    if count <= len(chosen):
        return chosen[:count]
    return [to_hex(colorsys.hls_to_rgb((0.6 + 0.382 * at) % 1, (0.45, 0.3, 0.6)[at % 3], 0.7)) for at in range(count)]


def shortened(text: str, most: int) -> str:
    """Keep both ends, since long names often differ only at one."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3 - 1) :]}"


def number_axis(axis: Axis, column: str, values: Sequence[Any], size: Size) -> None:
    """Write each tick in full, and put none between whole numbers."""
    is_whole = all(float(value).is_integer() for value in values)
    is_long = max(map(abs, values), default=0) >= 1e5
    most = min((size if isinstance(axis, XAxis) else WIDE).most_dates + (-1 if is_long else 2), 7)  # steps
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=is_whole, min_n_ticks=1))
    separator = "" if is_label(column, values) else ","

    def written(value: float, _: int) -> str:
        ticks = axis.get_majorticklocs()
        digits = max(0, -math.floor(math.log10(ticks[1] - ticks[0]) + 1e-6)) if len(ticks) > 1 else 0
        return f"{value:z{separator}.{digits}f}"

    axis.set_major_formatter(FuncFormatter(written))


def measure_axis(axis: Axis, chart: Chart, size: Size) -> None:
    number_axis(axis, "", [y for points in chart.series.values() for y in points.values() if not math.isnan(y)], size)
    axis.set_label_text(shortened(chart.measure, 40))
    axis.grid(True)


def category_axis(axes: Axes, places: Sequence[Any], size: Size) -> None:
    names = [shortened(name_of(place), LONGEST_TICK) for place in places]
    is_crowded = len(names) * (max(map(len, names), default=0) + 1) > size.letters
    every = math.ceil(len(names) / size.most_labels) if is_crowded else 1
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(range(0, len(names), every), names[::every], **slant)


def finished(axes: Axes, chart: Chart, marks: list[Any], size: Size) -> str:
    svg, figure, (names, columns) = io.StringIO(), axes.get_figure(root=True), _legend(chart, size)
    assert figure
    if names:
        figure.legend(marks, names, loc="outside lower left", ncols=columns)
    figure.savefig(svg, format="svg", transparent=True, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def _legend(chart: Chart, size: Size) -> tuple[list[str], int]:
    """Return its names, and the number of its columns."""
    names = [] if list(chart.series) == [chart.measure] else [shortened(name, 42) for name in chart.series]
    return names, max(size.letters // (max(map(len, names), default=0) + 8), 1)
