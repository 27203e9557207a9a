from typing import Annotated

import typer

from fullcount_cli.deciding import ModelName, exit_with
from fullcount_cli.output import DECIDE, TROUBLE, Reason, say

PANEL = DECIDE


def command(
    name: ModelName,
    reason: Reason = "no reason given",
    to: Annotated[int | None, typer.Option(metavar="VERSION", help="Any former champion. Default: the last.")] = None,
) -> None:
    """Return a model's alias to the previous champion. No run promotes the rolled-back model again."""
    from fullcount.releases.managed import managed
    from fullcount.releases.promotion import roll_back
    from fullcount.site import open_site

    with open_site() as site:
        model = managed(site, name)
        target, findings = roll_back(model, reason, to)
        is_done = model.line().recorded == target
    if is_done:
        say(f"{model.title} is back at version {target.version}.")
    else:
        say(f"The rollback to version {target.version} is on record, but not done. `fullcount reconcile` finishes it.")
    exit_with(findings)
    raise typer.Exit(0 if is_done else TROUBLE)
