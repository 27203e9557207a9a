import typer

from fullcount_cli.output import OPERATE, TROUBLE, complain, say

PANEL = OPERATE
app = typer.Typer(help="Try the alert channels.", no_args_is_help=True)


@app.callback()
def _group() -> None:
    """Keeps `test` a subcommand."""


@app.command("test")
def send_test() -> None:
    """Send a test message to each channel, whatever its owners and severity."""
    from fullcount.errors import FullcountError, UsageError
    from fullcount.monitoring.alerts.channels import check_channels, faults_of, name_of, send
    from fullcount.project.loader import load_project

    project = load_project()
    if not project.settings.alerts:
        raise UsageError('The project has no channel. Add one to fullcount.yaml, like: alerts: ["${SLACK_URL}"]')
    check_channels(project)
    faults = faults_of(project)
    is_well = not faults
    for channel in project.settings.alerts:
        if channel in faults:
            complain(faults[channel])
            continue
        name, owners = name_of(project, channel), ", ".join(channel.owners) or "every owner"
        body = f"This is a test of {name}, which gets the alerts of {owners} from {channel.severity} up. Do nothing."
        try:
            send(project, channel, {"title": f"[{project.settings.name}] test", "body": body, "type": "info"})
            say(f"Sent a test to {name}.")
        except FullcountError as error:
            complain(f"{error} Check its URL, and that this host can reach it.")
            is_well = False
    if not is_well:
        raise typer.Exit(TROUBLE)
