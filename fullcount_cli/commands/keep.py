from typing import Annotated

import typer

from fullcount_cli.output import DECIDE, AssetName, Reason, say

PANEL = DECIDE


def command(
    asset: AssetName,
    reason: Reason,
    shift_times: Annotated[
        bool,
        typer.Option("--shift-times", help="After a change of `timezone`: keep the clock times, not the instants."),
    ] = False,
) -> None:
    """Let an edit of a feed go ahead, with the rows of archived files kept as they were read."""
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site
    from orchestration_assets.feeds.decisions import keep_as_read

    with open_site() as site:
        settled = keep_as_read(Timeline(site), asset, reason, shift_times)
    say(f"The archived rows of {asset} stand{', with their times shifted' if shift_times else ''}, although:")
    for why in settled:
        say(f"  {why}")
    say("The next run applies the edit.")
