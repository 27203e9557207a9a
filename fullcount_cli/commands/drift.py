import typer

from fullcount_cli.deciding import ModelName, exit_with
from fullcount_cli.output import DECIDE, Reason, say

PANEL = DECIDE
app = typer.Typer(no_args_is_help=True, help="Decide on a change that someone else has made in the model registry.")


@app.command()
def adopt(name: ModelName, reason: Reason) -> None:
    """Accept the registry as it is. No run promotes the model that the alias was moved away from."""
    _resolve(name, "adopt", reason)


@app.command()
def restore(name: ModelName, reason: Reason) -> None:
    """Put back the champion that the ledger has. If its version is deleted or altered, it is registered again."""
    _resolve(name, "restore", reason)


def _resolve(name: str, how: str, reason: str) -> None:
    from fullcount.project.release import OnDrift
    from fullcount.releases.managed import managed
    from fullcount.releases.resolution import resolve
    from fullcount.site import open_site

    with open_site() as site:
        findings = resolve(managed(site, name), OnDrift(how), reason)
    say(findings[0].message)
    exit_with(findings)
