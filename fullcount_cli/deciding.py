"""What the commands that decide on approvals and releases share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from fullcount_cli.output import TROUBLE, say

if TYPE_CHECKING:
    from fullcount.releases.findings import Finding

ModelName = Annotated[str, typer.Argument(metavar="MODEL")]
Request = Annotated[
    str,
    typer.Option(metavar="CODE", help="The code in the request's message, to be sure that you answer that request."),
]


def answer(kind: str, name: str, key: str | None, reason: str, request: str) -> None:
    from fullcount.edges.waits import answer_wait, asset_to_decide_on
    from fullcount.partitions.timeline import Timeline
    from fullcount.releases.requests import candidate_to_release
    from fullcount.site import open_site
    from fullcount.wording import label

    with open_site() as site:
        asset = site.project.assets[asset_to_decide_on(site, name)]
        candidate = candidate_to_release(site, asset.declared_name) if asset.kind.promotes_candidates else None
        decision = answer_wait(site, asset.name, Timeline(site).key(asset.name, key), kind, reason, request=request)
        if candidate:
            say(f"Model {candidate.files.digest[:12]}, evaluated on {candidate.window}")
            for gate in candidate.gates:
                say(f"  {gate.in_words}")
    say(f"Recorded that {decision.author} {kind}s {label(asset.name, decision.partition)}. The next run acts on it.")


def exit_with(findings: Sequence["Finding"]) -> None:
    """Print the findings that need a person, and exit with 1 if there are any."""
    if troubles := [finding for finding in findings if finding.needs_person]:
        for finding in troubles:
            say(f"{finding.kind}: {finding.message}")
        raise typer.Exit(TROUBLE)
