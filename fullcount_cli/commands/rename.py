from typing import Annotated

import typer

from fullcount_cli.output import DECIDE, say

PANEL = DECIDE


def command(
    old: Annotated[str, typer.Argument(metavar="OLD")], new: Annotated[str, typer.Argument(metavar="NEW")]
) -> None:
    """Carry an asset's history and decisions over to the new name that it has in the project file."""
    from fullcount.decisions.renames import rename
    from fullcount.destinations.outlets import refresh_outlets
    from fullcount.site import open_site

    with open_site() as site:
        rename(site, old, new)
        refresh_outlets(site)
    say(f"{new} now has the history of {old}. Nothing is loaded or sent again because of the name.")
