"""Write the manual's page of settings from the models. `make settings` puts it in docs/settings.md."""

from collections.abc import Iterator
from datetime import timedelta
from enum import StrEnum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic.fields import FieldInfo

from fullcount.project import base, checks, columns, dataset, history, inputs, job, monitoring, reading, release, stages
from fullcount.project.base import Section
from fullcount.project.deadlines import FreshBy
from fullcount.project.delivery import Delivery
from fullcount.project.edges import Branch, Wait
from fullcount.project.effect import DeclaredEffect
from fullcount.project.export import Export
from fullcount.project.feed import Feed
from fullcount.project.model import Model
from fullcount.project.report import Query, Report
from fullcount.project.settings import Arrivals, Settings
from fullcount.project.shared import Shared
from fullcount.project.task import Retry, TaskSettings

_INTRODUCTION = """\
# Settings

<!-- `make settings` writes this page from the models in fullcount/project/. Edit the descriptions there. -->

This page lists every setting of `fullcount.yaml`. [The project file](project-file.md) is the guide to it.

| Type | Written like |
|---|---|
| duration | `30s`, `15m`, `7h` or `2d` |
| share | `2%` or `0.02` |
| partition | `2025-03-05`, or `2025-03-05-14:00` for an hour |
| Python name | `steps.py:daily_totals` |
| list | `[a, b]`; most lists of one item can be written as that item |

An empty default means that the setting is unset.
"""
# In the order of the page. A base class that is listed here has its settings described once, under its own heading.
HEADINGS: dict[type[Section], str] = {
    Settings: "Project",
    TaskSettings: "Any asset",
    Feed: "Feed",
    reading.Reading: "Reading files",
    reading.TotalRow: "Total row",
    Delivery: "Delivery",
    columns.Tabular: "Any table",
    columns.Column: "Column",
    history.Compared: "Comparing with history",
    history.HistoryChecks: "History checks",
    checks.OwnCheck: "Own check",
    dataset.Dataset: "Dataset",
    dataset.Computed: "Your code",
    inputs.Input: "Input",
    inputs.Window: "Window",
    dataset.RowRule: "Row rule",
    Retry: "Retry",
    Wait: "Wait",
    Branch: "Branch",
    FreshBy: "Deadline",
    job.Job: "Job",
    job.ErrorRules: "Job errors",
    job.JobRetry: "Job retry",
    job.Dataproc: "Dataproc",
    Model: "Model",
    stages.Stage: "Stage",
    stages.Training: "Training",
    stages.Labels: "Labels",
    release.Release: "Release",
    release.Gate: "Gate",
    release.Approval: "Approval",
    release.Challenger: "Challenger",
    release.Monitor: "Monitor",
    release.Endpoint: "Service",
    Report: "Report",
    Query: "Report query",
    Export: "Export",
    DeclaredEffect: "Effect",
    Arrivals: "Arrivals",
    monitoring.Channel: "Alert channel",
    monitoring.Watchdog: "Watchdog",
    Shared: "Shared",
}
_TYPES: dict[Any, str] = {
    base.Share: "share",
    base.Key: "partition",
    base.Reference: "Python name",
    timedelta: "duration",
    str: "text",
    int: "integer",
    float: "number",
    bool: "boolean",
    Any: "any value",
}


def reference() -> str:
    return "\n".join([_INTRODUCTION, *("\n".join(_section(section)) + "\n" for section in HEADINGS)])


def _section(section: type[Section]) -> Iterator[str]:
    yield f"## {HEADINGS[section]}\n\n{section.__doc__}\n"
    bases = [other for other in HEADINGS if other is not section and issubclass(section, other)]
    if bases:
        yield f"It also takes the settings under: {', '.join(map(_link, bases))}.\n"
    yield "| Setting | Type | Default | Meaning |\n|---|---|---|---|"
    hints = get_type_hints(section, include_extras=True)
    for name, field in section.model_fields.items():
        if name in section.__annotations__ or not any(name in other.model_fields for other in bases):
            default = _default(field, hints[name])
            yield f"| `{field.alias or name}` | {_type(hints[name])} | {default} | {field.description} |"


def _link(section: type[Section]) -> str:
    return f"[{HEADINGS[section]}](#{HEADINGS[section].lower().replace(' ', '-')})"


def _type(hint: Any) -> str:
    origin, parts = get_origin(hint), get_args(hint)
    if hint in _TYPES:
        return _TYPES[hint]
    if origin is Annotated:
        return _type(parts[0])
    if origin in (Union, UnionType):
        return " or ".join(_type(part) for part in parts if part is not NoneType)
    if origin is tuple:
        return f"list of {_type(parts[0])}"
    if origin is dict:
        return f"mapping to {_type(parts[1])}"
    if origin is Literal or issubclass(hint, StrEnum):
        return ", ".join(f"`{choice}`" for choice in parts or hint)
    return _link(hint)


def _default(field: FieldInfo, hint: Any) -> str:
    value = field.default
    if field.is_required():
        return "required"
    if field.default_factory or value in (None, "", ()):
        return ""
    if isinstance(value, timedelta):
        units = (("d", timedelta(days=1)), ("h", timedelta(hours=1)), ("m", timedelta(minutes=1)))
        whole = (f"`{value // length}{unit}`" for unit, length in units if not value % length)
        return next(whole, f"`{value.total_seconds():g}s`")
    if hint == base.Share:
        return f"`{value:.0%}`"
    if isinstance(value, tuple):
        return ", ".join(f"`{item['name']}`" for item in value)
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


if __name__ == "__main__":
    print(reference(), end="")
