from fullcount_cli.output import OPERATE, say

PANEL = OPERATE


def command() -> None:
    """Copy the embedded ledger and store to the ones that `shared` names, and verify the copy."""
    from fullcount.project.loader import load_project
    from fullcount.upkeep.move import KEPT_AS, move
    from fullcount.wording import counted

    moved = move(load_project())
    say(f"Moved and verified {counted(moved.rows, 'ledger row')} and {counted(moved.artifacts, 'artifact')}.")
    say(f"The old ledger is kept as .fullcount/{KEPT_AS}. The local store is now a cache.")
