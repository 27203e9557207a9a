from typing import Annotated

import typer

from fullcount_cli.output import BUILD

PANEL = BUILD


def command(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port of Dagster's UI.")] = 3000,
    host: Annotated[str, typer.Option(help="The address to serve on. The UI has no login.")] = "127.0.0.1",
) -> None:
    """Start Dagster's UI and daemon on the project."""
    from fullcount.project.loading import load_project
    from fullcount_cli.services import dagster_services, supervise

    project = load_project()
    supervise(project, dagster_services(project, host, port))
