from typing import Annotated

import typer

from fullcount_cli.output import DECIDE, AssetName, PartitionKey, Reason, say

PANEL = DECIDE


def command(
    asset: AssetName,
    reason: Reason,
    key: PartitionKey = None,
    once: Annotated[
        bool, typer.Option("--once", help="A one-off, like a holiday: the checks learn nothing from it.")
    ] = False,
) -> None:
    """Record that a held partition is right as it is. The next run publishes exactly that content."""
    from fullcount.decisions.acceptance import accept
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site
    from fullcount.wording import counted, label

    with open_site() as site:
        held = accept(site, asset, Timeline(site).key(asset, key), reason, once)
    rows = counted(held.result.rows_out, "row")
    say(f"Accepted {label(asset, held.partition)} with {rows}. The next run publishes it.")
