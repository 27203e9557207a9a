"""What a look at an asset's outside system has shown."""

from typing import NamedTuple

from fullcount.releases.findings import Finding


class Look(NamedTuple):
    findings: list[Finding]
    needs_run: bool = False  # a run would put something right, with no person's word
