"""Charts as inline SVG, which needs no script and no network."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from markupsafe import Markup

from orchestration_assets.reports.charts.series import Rows, chart_of


def line_chart(
    rows: Rows, x: str, y: str | Sequence[str], by: str | None = None, title: str = "", connect: bool = False
) -> Markup:
    with _quietly():
        from orchestration_assets.reports.charts.lines import draw_lines

        return draw_lines(chart_of(rows, x, y, by, title), connect)


def bar_chart(rows: Rows, x: str, y: str | Sequence[str], by: str | None = None, title: str = "") -> Markup:
    with _quietly():
        from orchestration_assets.reports.charts.bars import draw_bars

        return draw_bars(chart_of(rows, x, y, by, title))


@contextmanager
def _quietly() -> Iterator[None]:
    """matplotlib warns of its own fonts and caches, from its import on. The reader's browser draws the text."""
    log = logging.getLogger("matplotlib")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.setLevel(level)
