"""What there is to draw: assets, what they wait for, branch on and change, and the kind of each edge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from fullcount.edges.branches import OUTCOMES
from fullcount.project.asset import Asset
from fullcount.project.edges import Wait
from fullcount.project.graph import Project
from fullcount.wording import listed, span_of_time
from orchestration_assets.engine.contracts import contract_of, describe_input
from orchestration_assets.kinds import kind_of


class Role(StrEnum):
    """An edge's kind. A node has that of its edges, and an asset is data."""

    DATA = "data"
    CONTROL = "control"
    BRANCH = "branch"
    EFFECT = "effect"


@dataclass(frozen=True)
class Node:
    id: str  # safe as a name in Mermaid and in SVG
    role: Role
    title: str
    caption: str
    contract: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    role: Role
    label: str = ""


@dataclass(frozen=True)
class TypedGraph:
    title: str
    nodes: list[Node]  # each after the sources of its edges
    edges: list[Edge]


def typed_graph(project: Project, names: Sequence[str]) -> TypedGraph:
    parts = [part for name in names for part in _parts(project, project.assets[name])]
    nodes = [part for part in parts if isinstance(part, Node)]
    drawn = {node.id for node in nodes}
    edges = [part for part in parts if isinstance(part, Edge) and part.source in drawn]
    return TypedGraph(project.settings.name, nodes, edges)


def _parts(project: Project, asset: Asset) -> Iterator[Node | Edge]:
    own = _id(asset.name)
    for number, key in enumerate(asset.spec.deps):
        yield Node(f"dep{number}_{asset.name}", Role.CONTROL, f"after {key}", "your own Dagster asset")
        yield Edge(f"dep{number}_{asset.name}", own, Role.CONTROL)
    for number, wait in enumerate(asset.spec.wait_for):
        yield Node(f"wait{number}_{asset.name}", Role.CONTROL, f"waits for {wait.title}", _after_timeout(wait))
        yield Edge(f"wait{number}_{asset.name}", own, Role.CONTROL)
    if branch := asset.spec.when:
        paths = ", ".join(f"{word}: {branch.path(outcome)}" for outcome, word in OUTCOMES.items())
        yield Node(f"when_{asset.name}", Role.BRANCH, f"if {branch.condition}", paths)
        yield from (Edge(_id(name), f"when_{asset.name}", Role.BRANCH) for name in asset.evidence)
        yield Edge(f"when_{asset.name}", own, Role.BRANCH)
    caption = f"{asset.kind}, by {asset.cadence}" if asset.cadence else asset.kind.name
    yield Node(own, Role.DATA, asset.name, caption, tuple(contract_of(project, asset).items()))
    for parent in dict.fromkeys(item.asset for item in asset.other_inputs):
        reaches = (describe_input(project, asset, item) for item in asset.inputs if item.asset == parent)
        unusual = [reach for reach in reaches if reach not in ("whole", f"same {project.assets[parent].cadence}")]
        yield Edge(_id(parent), own, Role.DATA, " and ".join(unusual))
    for parent, check in dict.fromkeys((item.asset, item.name.partition(".")[0]) for item in asset.check_inputs):
        yield Edge(_id(parent), own, Role.DATA, f"check {check}")
    if effect := kind_of(asset).outside_change(asset):
        yield Node(f"effect_{asset.name}", Role.EFFECT, effect, "external effect")
        yield Edge(own, f"effect_{asset.name}", Role.EFFECT)


def _id(asset: str) -> str:
    """The prefix keeps a name such as `end` from being read as one of Mermaid's words."""
    return f"asset_{asset}"


def _after_timeout(wait: Wait) -> str:
    if wait.timeout is None:
        return "no timeout"
    escalation = f"tell {listed(wait.escalate_to)} and " if wait.escalate_to else ""
    return f"after {span_of_time(wait.timeout)}: {escalation}{wait.on_timeout}"
