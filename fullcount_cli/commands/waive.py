from typing import Annotated

import typer

from fullcount_cli.deciding import ModelName
from fullcount_cli.output import DECIDE, Reason, say

PANEL = DECIDE
_MOST_DAYS = 366


def command(
    name: ModelName,
    gate: Annotated[str, typer.Argument(metavar="GATE")],
    reason: Reason,
    length: Annotated[str, typer.Option("--for", metavar="TIME", help="When it expires, like 12h or 7d.")],
    any_candidate: Annotated[
        bool, typer.Option("--any-candidate", help="Also cover later candidates, until it expires.")
    ] = False,
) -> None:
    """Make an exception to a gate that the newest candidate has failed."""
    from datetime import datetime, timedelta

    from fullcount.errors import UsageError
    from fullcount.project.base import parse_duration
    from fullcount.releases.candidates import waive
    from fullcount.releases.managed import managed
    from fullcount.site import open_site

    try:
        duration = parse_duration(length)
    except ValueError as error:
        raise UsageError(str(error)) from None
    except OverflowError:
        duration = timedelta.max
    if not timedelta(0) < duration <= timedelta(days=_MOST_DAYS):
        raise UsageError(f"An exception lasts more than 0s and at most {_MOST_DAYS}d. For longer, change the gate.")
    with open_site() as site:
        decision = waive(site, managed(site, name).name, gate, reason, duration, any_candidate)
    until = datetime.fromtimestamp(decision.details["until"], site.project.zone)
    scope = "any candidate" if any_candidate else f"model {decision.subject[:12]}"
    say(f"Recorded that {decision.author} waives {gate} for {scope} until {until:%Y-%m-%d %H:%M}.")
    say("The next run acts on it.")
