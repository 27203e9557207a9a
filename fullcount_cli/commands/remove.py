from typing import Annotated

import typer

from fullcount_cli.output import DECIDE, AssetName, PartitionKey, Reason, say

PANEL = DECIDE


def command(
    asset: AssetName,
    reason: Reason,
    key: PartitionKey = None,
    file: Annotated[str | None, typer.Option(metavar="NAME", help="The file, which must have left the inbox.")] = None,
) -> None:
    """Take one archived file out of a feed's partition; or turn down the held rows of a database or a function."""
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site
    from orchestration_assets.feeds.decisions import remove_part

    with open_site() as site:
        timeline = Timeline(site)
        partition = timeline.key(asset, key)
        done = remove_part(timeline, asset, partition, file, reason)
    say(done)
