from contextlib import closing, nullcontext
from typing import Annotated

import typer

from fullcount_cli.output import BUILD, TROUBLE, Json

PANEL = BUILD


def command(
    assets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ASSET]...", help="Default: all. NAME+ adds its downstream, and +NAME its upstream."),
    ] = None,
    first: Annotated[str | None, typer.Option("--from", metavar="PARTITION", help="The first partition.")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="PARTITION", help="The last partition.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Compute again what could be reused.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be built, and why.")] = False,
    as_json: Json = False,
) -> None:
    """Build what is due: every partition whose input exists and whose result is not stored yet."""
    from fullcount.workers.brood import Brood, default_size
    from orchestration_assets.preload import PRELOAD

    # The workers' imports take as long as ours, so they start first, before it is known whether they are needed.
    with nullcontext() if dry_run else closing(Brood(default_size(), PRELOAD)) as spare:
        from fullcount.monitoring.alerts.channels import faults_of
        from fullcount.site import open_site
        from fullcount_cli.alerting import alerting, open_or_alert
        from fullcount_cli.running import print_forecast, request_of, run_and_report

        with open_site() if dry_run else open_or_alert("run") as site:
            request = request_of(site.project, assets or [], first, last, force)
            if dry_run:
                print_forecast(site, request, as_json)
                return
            with alerting(site, "run"):
                is_well = run_and_report(site, request, as_json, spare) and not faults_of(site.project)
    if not is_well:
        raise typer.Exit(TROUBLE)
