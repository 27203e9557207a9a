from typing import Annotated

import typer

from fullcount_cli.output import DECIDE, AssetName, PartitionKey, say

PANEL = DECIDE


def command(
    name: Annotated[str, typer.Argument(metavar="SIGNAL")],
    asset: AssetName,
    key: PartitionKey = None,
    reason: Annotated[str, typer.Option(help="A note for the ledger.")] = "",
) -> None:
    """Say that an outside event has happened, for which an asset waits. It may come before the wait does."""
    from fullcount.edges.waits import SIGNAL
    from fullcount.errors import UsageError, suggestion
    from fullcount.ledger.decisions import Decision, decide
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site
    from fullcount.wording import label

    with open_site() as site:
        awaited = [wait.signal for wait in site.project.asset(asset).spec.wait_for if wait.signal]
        if name not in awaited:
            raise UsageError(f"{asset} waits for no signal `{name}`. {suggestion(name, awaited)}")
        partition = Timeline(site).key(asset, key)
        decide(site.ledger, Decision(SIGNAL, asset, partition, name, reason))
    say(f"Recorded {name} for {label(asset, partition)}. The next run goes ahead.")
