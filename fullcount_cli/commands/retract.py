from typing import TYPE_CHECKING, Annotated

import typer

from fullcount_cli.output import DECIDE, AssetName, PartitionKey, Reason, say

if TYPE_CHECKING:
    from fullcount.site import Site

PANEL = DECIDE


def command(
    asset: AssetName,
    reason: Reason,
    key: PartitionKey = None,
    last: Annotated[
        str | None, typer.Option("--to", metavar="PARTITION", help="Retract a range, up to this partition.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every partition, also of an asset that is gone.")] = False,
) -> None:
    """Withdraw a wrongly published partition and all that was built from it, at once. `gc` may then remove its rows."""
    from fullcount.decisions.renames import GIVE_UP
    from fullcount.decisions.retraction import NotPublished, retract
    from fullcount.destinations.outlets import refresh_outlets
    from fullcount.errors import UsageError
    from fullcount.ledger.attempts import heads_of
    from fullcount.ledger.decisions import Decision, decide
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site

    if everything and (key or last):
        raise UsageError("Give a partition or --all, not both.")
    with open_site() as site:
        timeline, on_record = Timeline(site), sorted(heads_of(site.ledger, asset))
        first = "" if everything and on_record else timeline.key(asset, key)
        until = timeline.key(asset, last) if last else first
        keys = [other for other in on_record if everything or first <= other <= until] or [first]
        retracted, withdrawn = [], dict[str, set[str]]()
        is_given_up = everything and on_record and asset not in site.project.assets
        for partition in keys:
            try:
                for name, built in retract(site, asset, partition, reason).items():
                    withdrawn.setdefault(name, set()).update(built)
                retracted.append(partition)
            except NotPublished:
                if partition == keys[-1] and not retracted and not is_given_up:
                    raise
        if is_given_up:
            decide(site.ledger, Decision(GIVE_UP, asset, reason=reason))
        refresh_outlets(site)
    _tell(site, asset, retracted, withdrawn, reason)


def _tell(site: "Site", asset: str, retracted: list[str], withdrawn: dict[str, set[str]], reason: str) -> None:
    from fullcount.monitoring.advice import command_line, decision_command
    from fullcount.releases.corrections import WITHDRAWN, corrections
    from fullcount.wording import label, listed, some_partitions

    say(f"Retracted {some_partitions(asset, retracted or [''])}. Readers no longer get it.")
    if asset not in site.project.assets:
        return
    if withdrawn:
        say("These were built from it, and are withdrawn too. `fullcount run` rebuilds those that can do without it.")
        for name, keys in withdrawn.items():
            say(f"  {label(name, listed(sorted(keys), 3))}")
    for made in map(site.project.asset, site.project.with_downstream([asset])):
        is_withdrawn = made.name == asset or made.name in withdrawn
        if made.kind.promotes_candidates:
            trained = list(corrections(site, made.declared_name, [WITHDRAWN]))
            if trained or is_withdrawn:
                rollback = decision_command("rollback", made.declared_name, "", reason)
                stays = "The registry's alias has not moved, and its scores stay until you use `fullcount rescore`."
                say(" ".join([*trained, stays, f"To go back to the champion before: {rollback}"]))
        elif is_withdrawn and made.kind.is_exported:
            say(f"The target of {made.name} keeps these rows until the next run.")
        elif is_withdrawn and made.name in site.project.settings.effects:
            say(f"What {made.name} has sent is not undone. See `{command_line('explain', asset, retracted[0])}`.")
    is_feed = asset in site.project.settings.feeds and site.project.settings.feeds[asset].files
    say("A different file will be checked as usual." if is_feed else "It is not built again until you restore it.")
    undo = decision_command("restore", asset, retracted[0], "it was retracted by mistake")
    say(f"To undo{' one' if retracted[1:] else ''}: {undo}")
