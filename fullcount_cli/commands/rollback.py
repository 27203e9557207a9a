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
    from fullcount.releases.rescoring import scored_by
    from fullcount.site import open_site
    from fullcount.wording import some_partitions

    with open_site() as site:
        model = managed(site, name)
        target, findings = roll_back(model, reason, to)
        is_done = model.line().recorded == target
        scored = list(scored_by(site, model.asset, model.line().barred))
    if is_done:
        say(f"{model.title} is back at version {target.version}.")
    else:
        say(f"The rollback to version {target.version} is on record, but not done. `fullcount reconcile` finishes it.")
    for asset, keys in scored:
        again = f'fullcount rescore {asset} --from {keys[0]} --to {keys[-1]} --reason "..."'
        say(f"What a rolled-back version gave for {some_partitions(asset, keys)} stays. To replace it: {again}")
    exit_with(findings)
    raise typer.Exit(0 if is_done else TROUBLE)
