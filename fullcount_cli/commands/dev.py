from typing import Annotated

import typer

from fullcount_cli.output import BUILD

PANEL = BUILD


def command(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port of Dagster's UI.")] = 3000,
    host: Annotated[str, typer.Option(help="The address to serve on. The UI has no login.")] = "127.0.0.1",
    status_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The port of the status page. Default: 3100, or any free one.")
    ] = None,
) -> None:
    """Start Dagster's UI and daemon on the project, and the watchdog."""
    from fullcount.project.loader import load_project
    from fullcount_cli.services import run_dev

    run_dev(load_project(), host, port, status_port)
