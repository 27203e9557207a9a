from fullcount_cli.output import DECIDE, AssetName, PartitionKey, Reason, say

PANEL = DECIDE


def command(asset: AssetName, reason: Reason, key: PartitionKey = None) -> None:
    """Undo a skip or a retraction. The next run publishes the partition if it is there and passes its checks."""
    from fullcount.decisions.retraction import restore
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site
    from fullcount.wording import label

    with open_site() as site:
        partition = Timeline(site).key(asset, key)
        restore(site, asset, partition, reason)
    say(f"Restored {label(asset, partition)}: it is awaited again. `fullcount run` brings it and its downstream back.")
