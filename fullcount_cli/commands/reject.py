from fullcount_cli.output import DECIDE, AssetName, PartitionKey, Reason, say

PANEL = DECIDE


def command(asset: AssetName, key: PartitionKey = None, reason: Reason = "no reason given") -> None:
    """Reject exactly what an asset is waiting with. Other inputs or other code need a new decision."""
    from fullcount.control import REJECT, answer_wait
    from fullcount.site import open_site
    from fullcount.timeline import Timeline
    from fullcount.wording import label

    with open_site() as site:
        decision = answer_wait(site, asset, Timeline(site).key(asset, key), REJECT, reason)
    say(f"Recorded that {decision.author} rejects {label(asset, decision.partition)}. The next run acts on it.")
