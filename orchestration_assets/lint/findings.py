"""What `check` finds wrong with a project, and the lints that need only the project file."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from fullcount.project.asset import Asset
from fullcount.project.base import Location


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
