"""The typed graph as a Mermaid flowchart."""

import re

from orchestration_assets.drawing.typed_graph import Role, TypedGraph

COLOURS = {Role.DATA: "#475569", Role.CONTROL: "#b45309", Role.BRANCH: "#6d28d9", Role.EFFECT: "#be123c"}
FILLS = {Role.DATA: "#ffffff", Role.CONTROL: "#fffbeb", Role.BRANCH: "#f5f3ff", Role.EFFECT: "#fff1f2"}
_BRACKETS = {Role.DATA: ("[", "]"), Role.CONTROL: ("([", "])"), Role.BRANCH: ("{{", "}}"), Role.EFFECT: ("[/", "/]")}
_ARROWS = {Role.DATA: "-->", Role.CONTROL: "-.->", Role.BRANCH: "==>", Role.EFFECT: "--o"}


def as_mermaid(graph: TypedGraph) -> str:
    lines = ["%% --> data, -.-> control, ==> branch, --o external effect"]
    for node in graph.nodes:
        opening, closing = _BRACKETS[node.role]
        lines.append(f'{node.id}{opening}"{_text(node.title)}<br>{_text(node.caption)}"{closing}:::{node.role}')
    for edge in graph.edges:
        label = f'|"{_text(edge.label)}"|' if edge.label else ""
        lines.append(f"{edge.source} {_ARROWS[edge.role]}{label} {edge.target}")
    lines += [f"classDef {role} fill:{FILLS[role]},stroke:{COLOURS[role]},color:#0f172a" for role in Role]
    return "flowchart TD\n" + "".join(f"    {line}\n" for line in lines)


def _text(text: str) -> str:
    """Write as an entity code each character that could end the label, or be read as HTML or Markdown."""
    return re.sub(r"[^\w .,:=/()@+-]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"#{ord(match[0])};", text)
