from fullcount_cli.output import DECIDE, AssetName, PartitionKey, Reason, say

PANEL = DECIDE


def command(asset: AssetName, reason: Reason, key: PartitionKey = None) -> None:
    """Withdraw a wrongly published partition and all that was built from it, at once."""
    from fullcount.decisions.retraction import retract
    from fullcount.monitoring.advice import command_line, decision_command
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site
    from fullcount.wording import label, listed

    with open_site() as site:
        partition = Timeline(site).key(asset, key)
        withdrawn = retract(site, asset, partition, reason)
    say(f"Retracted {label(asset, partition)}. Readers no longer get it.")
    if withdrawn:
        say("These were built from it, and are withdrawn too. `fullcount run` rebuilds those that can do without it.")
        for name, keys in withdrawn.items():
            say(f"  {label(name, listed(sorted(keys), 3))}")
    for made in (site.project.assets[name] for name in (asset, *withdrawn)):
        if made.kind.promotes_candidates:
            rollback = decision_command("rollback", made.declared_name, "", reason)
            say(f"The registry's alias has not moved. To go back to the champion before: {rollback}")
        elif made.name in site.project.settings.effects:
            say(f"What {made.name} has sent is not undone. See `{command_line('explain', asset, partition)}`.")
    is_feed = site.project.assets[asset].kind.is_delivered
    say("A different file will be checked as usual." if is_feed else "It is not built again until you restore it.")
    say(f"To undo: {decision_command('restore', asset, partition, 'it was retracted by mistake')}")
