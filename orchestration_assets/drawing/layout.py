"""Place a graph's nodes in rows, so that edges run downwards, pass behind no node, and seldom cross."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean

from orchestration_assets.drawing.typed_graph import Edge, Role, TypedGraph

_GAP = 28
_SWEEPS = 6


@dataclass(eq=False)
class Slot:
    """The place of a node, or of an edge that passes through a row or has its label there."""

    row: int
    width: float
    x: float = 0  # of its centre
    above: list["Slot"] = field(default_factory=list)
    below: list["Slot"] = field(default_factory=list)


@dataclass(frozen=True)
class Layout:
    nodes: dict[str, Slot]
    routes: list[list[Slot]]  # for each edge, from its source to its target
    width: float


def lay_out(graph: TypedGraph, widths: dict[str, float], label_widths: list[float]) -> Layout:
    """Nodes take the even rows. The odd ones are for the labels of edges."""
    nodes = {name: Slot(row, widths[name]) for name, row in _rows(graph).items()}
    routes = [_route(nodes, edge, width) for edge, width in zip(graph.edges, label_widths, strict=True)]
    by_row: dict[int, list[Slot]] = defaultdict(list)
    for slot in (*nodes.values(), *(slot for route in routes for slot in route[1:-1])):
        by_row[slot.row].append(slot)
    rows = [by_row[number] for number in sorted(by_row)]
    for row in rows:
        _place(row, dict.fromkeys(row, 0.0))
    for _ in range(_SWEEPS):
        for row in rows:
            _place(row, {slot: _centre(slot.above or [slot]) for slot in row})
        for row in reversed(rows):
            _place(row, {slot: _centre(slot.below or [slot]) for slot in row})
    for row in rows * _SWEEPS:  # this straightens the edges
        _place(row, {slot: _centre(slot.above + slot.below or [slot]) for slot in row}, keep_order=True)
    slots = [slot for row in rows for slot in row]
    left = min((slot.x - slot.width / 2 for slot in slots), default=0)
    for slot in slots:
        slot.x -= left
    return Layout(nodes, routes, max((slot.x + slot.width / 2 for slot in slots), default=0))


def _rows(graph: TypedGraph) -> dict[str, int]:
    sources: dict[str, list[str]] = defaultdict(list)
    for edge in graph.edges:
        sources[edge.target].append(edge.source)
    rows: dict[str, int] = {}
    for node in graph.nodes:
        rows[node.id] = max((rows[source] + 2 for source in sources[node.id]), default=0)
    gates = {node.id for node in graph.nodes if node.role in (Role.CONTROL, Role.BRANCH)}
    for edge in graph.edges:
        if edge.source in gates:
            rows[edge.source] = rows[edge.target] - 2  # next to the asset that it holds back
    return rows


def _route(nodes: dict[str, Slot], edge: Edge, label_width: float) -> list[Slot]:
    source, target = nodes[edge.source], nodes[edge.target]
    passes = [Slot(row, label_width if row == target.row - 1 else 0) for row in range(source.row + 1, target.row)]
    route = [source, *passes, target]
    for upper, lower in pairwise(route):
        upper.below.append(lower)
        lower.above.append(upper)
    return route


def _centre(slots: list[Slot]) -> float:
    return fmean(slot.x for slot in slots)


def _place(row: list[Slot], wanted: dict[Slot, float], keep_order: bool = False) -> None:
    """Put each slot as near to where it wants to be as its neighbours allow. Those that collide move as a block."""
    if not keep_order:
        row.sort(key=wanted.__getitem__)
    offsets = [0.0]
    for left, right in pairwise(row):
        offsets.append(offsets[-1] + (left.width + right.width) / 2 + _GAP)
    blocks: list[tuple[float, int]] = []  # the sum of its members' wanted shifts, and their number
    for slot, offset in zip(row, offsets, strict=True):
        total, count = wanted[slot] - offset, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / count:
            before = blocks.pop()
            total, count = total + before[0], count + before[1]
        blocks.append((total, count))
    shifts = (total / count for total, count in blocks for _ in range(count))
    for slot, offset, shift in zip(row, offsets, shifts, strict=True):
        slot.x = offset + shift
