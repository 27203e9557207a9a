from typing import Annotated

import typer

from fullcount_cli.output import DECIDE, AssetName, Reason, say

PANEL = DECIDE


def command(
    asset: AssetName,
    reason: Reason,
    first: Annotated[str | None, typer.Option("--from", metavar="PARTITION", help="The first partition.")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="PARTITION", help="The last partition.")] = None,
) -> None:
    """Have today's champion score partitions that an earlier version has scored. By default, all of them."""
    from fullcount.partitions.timeline import Timeline
    from fullcount.releases.rescoring import rescore
    from fullcount.releases.resolution import look_at_champions
    from fullcount.site import open_site
    from fullcount.wording import some_partitions
    from fullcount_cli.running import request_of

    with open_site() as site:
        scores, request = site.project.asset(asset), request_of(site.project, [], first, last, force=False)
        look_at_champions(site, scores)
        keys = rescore(site, scores, Timeline(site).keys(asset, request.start, request.end), reason)
    if keys:
        say(f"The next run scores {some_partitions(asset, keys)} again, and rebuilds what is made from that.")
    else:
        say(f"Nothing to do: no other version has scored those partitions of {asset}.")
