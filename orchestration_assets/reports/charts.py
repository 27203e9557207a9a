"""Charts as inline SVG, which needs no script and no network."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from fullcount.errors import FullcountError, suggestion

Rows = list[dict[str, Any]]
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fullcount",  # equal charts are equal bytes
    "text.parse_math": False,  # a $ in the data stays a $
    "font.size": 10,
    "axes.prop_cycle": "cycler('color', ['#2563eb', '#d97706', '#059669', '#db2777', '#7c3aed', '#64748b'])",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#94a3b8",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e2e8f0",
    "legend.frameon": False,
}


def line_chart(rows: Rows, x: str, y: str | Sequence[str], by: str | None = None, title: str = "") -> Markup:
    with _axes(title) as axes:
        series = _series(rows, x, y, by)
        marks = [axes.plot(list(points), list(points.values()), linewidth=1.6)[0] for points in series.values()]
        if rows and isinstance(rows[0][x], date):
            axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
        return _finished(axes, marks, list(series), y)


def bar_chart(rows: Rows, x: str, y: str | Sequence[str], by: str | None = None, title: str = "") -> Markup:
    with _axes(title) as axes:
        series = _series(rows, x, y, by)
        places = {name: place for place, name in enumerate(dict.fromkeys(row[x] for row in rows))}
        width = 0.8 / max(len(series), 1)
        marks = [
            axes.bar([places[name] - 0.4 + width * (at + 0.5) for name in points], list(points.values()), width)
            for at, points in enumerate(series.values())
        ]
        slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if sum(len(str(name)) for name in places) > 90 else {}
        axes.set_xticks(list(places.values()), [str(name) for name in places], **slant)
        return _finished(axes, marks, list(series), y)


def _series(rows: Rows, x: str, y: str | Sequence[str], by: str | None) -> dict[str, dict[Any, float]]:
    measures = [y] if isinstance(y, str) else list(y)
    for name in (x, *measures, *([by] if by else [])):
        if rows and name not in rows[0]:
            raise FullcountError(f"the chart's query has no column `{name}`. {suggestion(name, rows[0])}")
    series: dict[str, dict[Any, float]] = {}
    for row in rows:
        for measure in measures:
            name = measure if not by else str(row[by]) if len(measures) == 1 else f"{row[by]} {measure}"
            points = series.setdefault(name, {})
            if row[x] in points:
                raise FullcountError(f"the chart has two values of {name} at {row[x]}. Aggregate them, or give `by`.")
            points[row[x]] = float("nan") if row[measure] is None else float(row[measure])
    return series


@contextmanager
def _axes(title: str) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE):
        axes = Figure(figsize=(9, 3.2), layout="constrained").add_subplot()
        axes.set_title(title, loc="left")
        yield axes


def _finished(axes: Axes, marks: list[Any], names: list[str], y: str | Sequence[str]) -> Markup:
    if isinstance(y, str):
        axes.set_ylabel(y)
    if names and names != [y]:
        axes.legend(marks, names, loc="upper left", bbox_to_anchor=(1, 1))
    svg, figure = io.StringIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(svg, format="svg", transparent=True, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return Markup(f"<figure>{svg.getvalue()[svg.getvalue().index('<svg') :]}</figure>")
