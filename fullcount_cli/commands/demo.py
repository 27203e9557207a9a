from pathlib import Path
from typing import Annotated

import typer

from fullcount_cli.output import START, TROUBLE, say

PANEL = START


def command(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Create the flights project on real data, and run it. One day arrives short, is held, and is repaired."""
    import runpy

    from fullcount.destinations.pages import PAGES_FOLDER
    from fullcount.destinations.warehouse import WAREHOUSE
    from fullcount.site import open_site
    from fullcount_cli.running import request_of, run_and_report
    from orchestration_assets.demo import DELIVERY_SCRIPT, create_demo

    create_demo(folder)
    with open_site(folder) as site:
        everything = request_of(site.project, [], None, None, force=False)
        say("1. The files have arrived. One was cut short on its way, at the end of a line.\n")
        run_and_report(site, everything)
        say("\n2. The sender delivers that file again, whole.\n")
        runpy.run_path(str(folder / DELIVERY_SCRIPT))["repair"](folder)
        if not run_and_report(site, everything):
            raise typer.Exit(TROUBLE)
    say(f"\nThe report:   {next((folder / PAGES_FOLDER).glob('*.html')).resolve()}")
    say(f"The tables:   {(site.project.state_folder / WAREHOUSE)}")
    say(f"Look around:  cd {folder}, then `fullcount status`, `fullcount dev`, or read its README.md")
