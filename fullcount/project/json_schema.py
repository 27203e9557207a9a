"""A JSON Schema of the project file, by which an editor completes settings and marks unknown ones."""

from typing import Any

from fullcount.project.settings import Settings

# Most values have several spellings, such as 2% and 0.02, so only `fullcount check` judges them.
_KEPT = ("$ref", "description", "default", "enum")


def json_schema() -> dict[str, Any]:
    strict = Settings.model_json_schema()
    sections = {name: _loose(section) for name, section in strict["$defs"].items()}
    sections["RowRule"]["properties"]["equal"] = {"description": "The input whose rows must all come out."}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_loose(strict), "$defs": sections}


def _loose(node: dict[str, Any]) -> dict[str, Any]:
    """A section may be written as one word, and a list of one as that one."""
    loose = {key: node[key] for key in _KEPT if key in node}
    if "properties" in node:
        loose |= {"properties": {name: _loose(one) for name, one in node["properties"].items()}}
    if "additionalProperties" in node:
        others = node["additionalProperties"]
        loose["additionalProperties"] = _loose(others) if isinstance(others, dict) else others
    if "anyOf" in node:
        loose["anyOf"] = [one if one == {"type": "null"} else _loose(one) for one in node["anyOf"]]
    if "items" in node:
        loose["anyOf"] = [{"type": "array", "items": _loose(node["items"])}, _loose(node["items"])]
    return loose
