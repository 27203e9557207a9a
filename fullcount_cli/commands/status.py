from typing import Annotated

import typer

from fullcount_cli.output import LOOK, TROUBLE, Json, print_json

PANEL = LOOK


def command(
    assets: Annotated[list[str] | None, typer.Argument(metavar="[ASSET]...", help="Default: all.")] = None,
    as_json: Json = False,
) -> None:
    """Show which partitions are published, held, failed, missing or late, and why."""
    from fullcount.freshness.lateness import Lateness
    from fullcount.monitoring.alerts.condition import Trouble
    from fullcount.monitoring.status import State, standings
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site
    from fullcount_cli.overview import conditions_on, print_overview

    with open_site() as site:
        names = site.project.select(assets or [])
        found = list(standings(site, timeline := Timeline(site), names))
        conditions = conditions_on(site, lateness := Lateness(site, timeline=timeline), names)
        if as_json:
            print_json([standing._asdict() | {"partition": standing.partition or None} for standing in found])
        else:
            print_overview(lateness, names, found, conditions, in_full=bool(assets))
    is_behind = any(condition.kind is Trouble.BEHIND for condition in conditions)
    if is_behind or any(standing.state in (State.HELD, State.FAILED) or standing.is_late for standing in found):
        raise typer.Exit(TROUBLE)
