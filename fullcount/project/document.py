"""YAML text as plain values, with the line of each."""

from typing import Any, ClassVar

import yaml

from fullcount.project.base import Location, Unquoted

_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text. YAML 1.1 would read `no` as false, `007` as 7 and `12:30` as 750."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag in _KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if str(key.value) in lines:
                problem = f"`{key.value}` is already set on line {lines[key.value]}"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            lines[str(key.value)] = key.start_mark.line + 1
        return node


def _text(_: yaml.SafeLoader, node: yaml.ScalarNode) -> str:
    return str(node.value) if node.style else Unquoted(node.value)


_TextLoader.add_constructor("tag:yaml.org,2002:str", _text)


class Document:
    def __init__(self, text: str) -> None:
        loader = _TextLoader(text)
        self._root = loader.get_single_node()
        self.value: Any = loader.construct_document(self._root) if self._root else None

    def line_of(self, location: Location) -> int:
        """Return the line of the deepest part of the location that the text has."""
        node, line = self._root, 0
        for step in location:
            if isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.value == step:
                        node, line = value, key.start_mark.line
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line
        return line + 1
