"""The typed graph as SVG, alone or in a page with each asset's contract. Neither needs a network or a script."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jinja2
from rich.cells import cell_len

from orchestration_assets.drawing.layout import Slot, lay_out
from orchestration_assets.drawing.mermaid import COLOURS, FILLS
from orchestration_assets.drawing.typed_graph import Node, Role, TypedGraph

_TITLE_LETTER, _SMALL_LETTER = 7.9, 6.7  # widths in the template's monospace font, at its two sizes
_MOST_LETTERS = 48
_ROW, _HEIGHT, _LABEL_HEIGHT, _SLANT = 66, 46, 14, 12
_MARGIN, _LEGEND_HEIGHT, _LEGEND_WIDTH = 24, 48, 620


@dataclass(frozen=True)
class _Box:
    node: Node
    title: str
    caption: str

    @property
    def width(self) -> float:
        return max(cell_len(self.title) * _TITLE_LETTER, cell_len(self.caption) * _SMALL_LETTER) + 3 * _SLANT

    @property
    def outline(self) -> str:
        """Return a path around the origin. Each role has a shape of its own, so that colour is not needed."""
        x, y, inner = self.width / 2, _HEIGHT / 2, self.width / 2 - _SLANT
        arc = f"a{y} {y} 0 0 1 0"
        return {
            Role.DATA: f"M{-x:.0f} {-y}H{x:.0f}V{y}H{-x:.0f}Z",
            Role.CONTROL: f"M{y - x:.0f} {-y}H{x - y:.0f}{arc} {2 * y}H{y - x:.0f}{arc} {-2 * y}Z",
            Role.BRANCH: f"M{-inner:.0f} {-y}H{inner:.0f}L{x:.0f} 0L{inner:.0f} {y}H{-inner:.0f}L{-x:.0f} 0Z",
            Role.EFFECT: f"M{-inner:.0f} {-y}H{x:.0f}L{inner:.0f} {y}H{-x:.0f}Z",
        }[self.node.role]


def as_svg(graph: TypedGraph) -> str:
    return _render("graph.svg.j2", graph)


def as_html(graph: TypedGraph) -> str:
    return _render("graph.html.j2", graph)


def _render(template: str, graph: TypedGraph) -> str:
    boxes = [_Box(node, _shortened(node.title), _shortened(node.caption)) for node in graph.nodes]
    label_widths = [cell_len(edge.label) * _SMALL_LETTER for edge in graph.edges]
    layout = lay_out(graph, {box.node.id: box.width for box in boxes}, label_widths)
    values: dict[str, Any] = {
        "graph": graph,
        "boxes": [(box, round(layout.nodes[box.node.id].x), layout.nodes[box.node.id].row * _ROW) for box in boxes],
        "edges": [
            (edge, _path(route), round(route[-2].x), route[-2].row * _ROW)
            for edge, route in zip(graph.edges, layout.routes, strict=True)
        ],
        "margin": _MARGIN,
        "top": _LEGEND_HEIGHT + _MARGIN + _HEIGHT // 2,
        "width": round(max(layout.width, _LEGEND_WIDTH)) + 2 * _MARGIN,
        "depth": max((slot.row for slot in layout.nodes.values()), default=0) * _ROW + _HEIGHT // 2 + _MARGIN,
    }
    loader = jinja2.PackageLoader(__package__)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, keep_trailing_newline=True)
    return environment.get_template(template).render(values, colours=COLOURS, fills=FILLS)


def _shortened(text: str) -> str:
    return text if len(text) <= _MOST_LETTERS else f"{text[: _MOST_LETTERS - 1]}…"


def _path(route: list[Slot]) -> str:
    """Go straight down through each row, where the edge has a slot of its own, and bend only between rows."""
    steps: list[str] = []
    for upper, lower in pairwise(route):
        start, end = _port(upper, lower, upper.below), _port(lower, upper, lower.above)
        top, bottom = upper.row * _ROW + _half_height(upper), lower.row * _ROW - _half_height(lower)
        middle = (top + bottom) // 2
        steps.append(f"{'L' if steps else 'M'}{start} {top}C{start} {middle} {end} {middle} {end} {bottom - 8}v8")
    return "".join(steps)


def _half_height(slot: Slot) -> int:
    return (_LABEL_HEIGHT if slot.row % 2 else _HEIGHT) // 2


def _port(slot: Slot, other: Slot, neighbours: list[Slot]) -> int:
    """Spread a node's edges along its side, in the order of their other ends."""
    place = (sum(neighbour.x < other.x for neighbour in neighbours) + 0.5) / len(neighbours)
    return round(slot.x + (place - 0.5) * max(slot.width - _HEIGHT, 0))
