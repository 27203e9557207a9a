from fullcount_cli.output import DECIDE, AssetName, PartitionKey, Reason, say

PANEL = DECIDE


def command(asset: AssetName, reason: Reason, key: PartitionKey = None) -> None:
    """Record that a partition will never come. Windows and deadlines move on, and say that it is absent."""
    from fullcount.decisions.retraction import skip
    from fullcount.destinations.outlets import refresh_outlets
    from fullcount.monitoring.advice import decision_command
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site
    from fullcount.wording import label
    from orchestration_assets.engine.planner import Planner
    from orchestration_assets.engine.steps import Request

    with open_site() as site:
        timeline = Timeline(site)
        partition = timeline.key(asset, key)
        sources = Planner(timeline, Request((asset,)), site.project.assets[asset]).sources(partition)
        skip(site, asset, partition, reason, [source.digest for source in sources])
        refresh_outlets(site)
    say(f"Skipped {label(asset, partition)}. The next run builds what waited for it, and says that it is absent.")
    say(f"To undo: {decision_command('restore', asset, partition, 'it was skipped by mistake')}")
