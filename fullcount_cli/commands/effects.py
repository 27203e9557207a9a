from typing import TYPE_CHECKING, Annotated

import typer

from fullcount_cli.output import OPERATE, TROUBLE, Json, Reason, print_json, print_table, say

if TYPE_CHECKING:
    from fullcount.effects.model import Effect
    from fullcount.site import Site

PANEL = OPERATE
app = typer.Typer(no_args_is_help=True, help="List, settle and undo changes to outside systems.")
Number = Annotated[int, typer.Argument(metavar="ID", min=1, max=2**62, help="As `fullcount effects list` shows it.")]


@app.command("list")
def list_effects(
    unsettled: Annotated[bool, typer.Option("--unsettled", help="Only those whose outcome is still open.")] = False,
    as_json: Json = False,
) -> None:
    """List effects, oldest first."""
    from dataclasses import asdict

    from fullcount.effects.journal import effects_where
    from fullcount.effects.model import UNSETTLED
    from fullcount.ledger.tables import effects
    from fullcount.site import open_site

    with open_site() as site:
        found = effects_where(site.ledger, *([effects.c.state.in_(UNSETTLED)] if unsettled else []))
    if as_json:
        print_json([asdict(effect) | {"identity": effect.identity} for effect in found])
    else:
        rows = [(effect.id, effect.kind, effect.target, effect.state, effect.calls, effect.note) for effect in found]
        print_table(("id", "kind", "target", "state", "calls", "note"), rows, right=(0, 4))


@app.command()
def settle(
    number: Number,
    applied: Annotated[bool, typer.Option("--applied/--not-applied", help="What you saw in the outside system.")],
    reason: Reason,
) -> None:
    """Say what became of an effect whose outcome is unknown. One that was not applied may be sent again."""
    from fullcount.effects.declared import settle_by_hand
    from fullcount.site import open_site

    with open_site() as site:
        effect = settle_by_hand(site, _effect(site, number), applied, reason)
    say(f"Effect {number} is {effect.state}. The next run goes on from there.")


@app.command()
def compensate(number: Number, reason: Reason) -> None:
    """Undo an applied effect with its `compensate` function."""
    from fullcount.effects import declared
    from fullcount.effects.model import State
    from fullcount.site import open_site

    with open_site() as site:
        undoing = declared.compensate(site, _effect(site, number), reason)
    if undoing.state is not State.APPLIED:
        say(f"The compensation, effect {undoing.id}, is {undoing.state}. {undoing.note} It is safe to ask again.")
        raise typer.Exit(TROUBLE)
    say(f"Effect {number} is compensated.")


def _effect(site: "Site", number: int) -> "Effect":
    from fullcount.effects.journal import effects_where
    from fullcount.errors import UsageError
    from fullcount.ledger.tables import effects

    if not (found := effects_where(site.ledger, effects.c.id == number)):
        raise UsageError(f"There is no effect {number}. See `fullcount effects list`.")
    return found[0]
