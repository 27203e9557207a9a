from fullcount_cli.output import DECIDE, AssetName, PartitionKey, Reason, say

PANEL = DECIDE


def command(asset: AssetName, reason: Reason, key: PartitionKey = None) -> None:
    """Record that a partition will never come. Windows and deadlines move on, and say that it is absent."""
    from fullcount.advice import decision_command
    from fullcount.review.withdrawing import skip
    from fullcount.site import open_site
    from fullcount.timeline import Timeline
    from fullcount.wording import label
    from orchestration_assets.review.delivered import delivered_digests

    with open_site() as site:
        timeline = Timeline(site)
        partition = timeline.key(asset, key)
        skip(site, asset, partition, reason, delivered_digests(site, timeline, asset, partition))
    say(f"Skipped {label(asset, partition)}. The next run builds what waited for it, and says that it is absent.")
    say(f"To undo: {decision_command('restore', asset, partition, 'it was skipped by mistake')}")
