from fullcount.errors import FullcountError
from fullcount_cli.output import DECIDE, AssetName, PartitionKey, Reason, say

PANEL = DECIDE


def command(asset: AssetName, reason: Reason, key: PartitionKey = None) -> None:
    """Undo a skip or a retraction. The next run publishes the partition if it is there and passes its checks."""
    from fullcount.decisions.retraction import restore
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site
    from fullcount.wording import label
    from orchestration_assets.engine.refusals import refusals

    with open_site() as site:
        partition = Timeline(site).key(asset, key)
        restore(site, asset, partition, reason)
        obstacles = [
            message for at, message in refusals(Timeline(site)) if at[:2] == site.project.asset(asset).location
        ]
    if obstacles:
        raise FullcountError(
            f"Restored {label(asset, partition)}, but the project file has changed since, so runs are refused until "
            f"you decide. {' '.join(obstacles)}"
        )
    say(f"Restored {label(asset, partition)}: it is awaited again. `fullcount run` brings it and its downstream back.")
