from typing import Annotated

import typer

from fullcount_cli.output import LOOK, Json, PartitionKey, say

PANEL = LOOK


def command(
    subject: Annotated[
        str, typer.Argument(metavar="[RUN|ASSET]", help="A run's id, the start of one, `last`, or an asset.")
    ] = "last",
    key: PartitionKey = None,
    as_json: Json = False,
) -> None:
    """Say what a run or a partition changed, where the rows went, who is affected, and what is safe to do."""
    from fullcount.site import open_site
    from orchestration_assets.explain.explanation import explain, json_of
    from orchestration_assets.explain.prose import Prose

    with open_site() as site:
        told = explain(site, subject, key)
    if as_json:
        print(json_of(told))
    else:
        say("\n".join(Prose(told, site.project.zone).lines()))
