from typing import Annotated

import typer

from fullcount_cli.output import DECIDE, AssetName, PartitionKey, Reason, say

PANEL = DECIDE


def command(
    asset: AssetName,
    file: Annotated[str, typer.Option(metavar="NAME", help="The file, which must have left the inbox.")],
    reason: Reason,
    key: PartitionKey = None,
) -> None:
    """Take the rows of one archived file out of a feed's partition, at the next run."""
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site
    from fullcount.wording import label
    from orchestration_assets.feeds.decisions import remove_part

    with open_site() as site:
        timeline = Timeline(site)
        partition = timeline.key(asset, key)
        path = remove_part(timeline, asset, partition, file, reason)
    say(f"Removed {path} from {label(asset, partition)}. The next run does without it. To undo, deliver it again.")
