from typing import Annotated

import typer

from fullcount_cli.output import LOOK, TROUBLE, Json, print_json

PANEL = LOOK


def command(
    assets: Annotated[list[str] | None, typer.Argument(metavar="[ASSET]...", help="Default: all.")] = None,
    as_json: Json = False,
) -> None:
    """Show which partitions are published, held, failed, missing or late, and why."""
    from fullcount.monitoring.status import State, standings
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site
    from fullcount_cli.overview import print_overview

    with open_site() as site:
        names = site.project.select(assets or [])
        found = list(standings(site, timeline := Timeline(site), names))
        if as_json:
            print_json([standing._asdict() | {"partition": standing.partition or None} for standing in found])
        else:
            print_overview(timeline, names, found, in_full=bool(assets))
    if any(standing.state in (State.HELD, State.FAILED) or standing.is_late for standing in found):
        raise typer.Exit(TROUBLE)
