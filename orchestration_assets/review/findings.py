"""What `check` finds wrong with a project, and the lints that need only the project file."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from fullcount.project.base import Location
from fullcount.project.graph import Asset, Kind, Project

# A table that nothing reads is an end point, unless the project has assets of a kind that comes after it.
_LATER_KINDS = {
    Kind.FEED: {Kind.DATASET, Kind.MODEL, Kind.REPORT, Kind.EFFECT},
    Kind.DATASET: {Kind.MODEL, Kind.REPORT},
}


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"  # on what could not be checked


class Finding(NamedTuple):
    kind: str
    at: Location
    message: str  # what is wrong, and the fix
    severity: Severity = Severity.ERROR


def open_edges(asset: Asset) -> Iterator[Finding]:
    for index, wait in enumerate(asset.spec.wait_for):
        if wait.timeout is None:
            message = (
                f"The wait for {wait.title} has no timeout, so nobody is told if it never ends. Add `timeout: 1d`."
            )
            yield Finding("no_timeout", (*asset.location, "wait_for", index), message)
    if (branch := asset.spec.when) and branch.if_unknown is None:
        message = (
            f"The branch does not say what to do when `{branch.condition}` cannot be evaluated. "
            "Put the condition under `if:`, and add `unknown:` with run, skip or fail."
        )
        yield Finding("unhandled_outcome", (*asset.location, "when"), message)


def unused_assets(project: Project) -> Iterator[Finding]:
    used = {parent for asset in project.assets.values() for parent in asset.parents}
    kinds = {asset.kind for asset in project.assets.values()}
    for name, asset in project.assets.items():
        is_promised = asset.spec.owner or asset.spec.fresh_by
        if name not in used and kinds & _LATER_KINDS.get(asset.kind, set()) and not is_promised:
            message = (
                f"Nothing uses {name}. Add it to another asset's `inputs`, or remove it. "
                "If people read it directly, say so by giving it an `owner` or a `fresh_by`."
            )
            yield Finding("unused_asset", asset.location, message, Severity.WARNING)
