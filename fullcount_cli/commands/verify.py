import typer

from fullcount_cli.output import OPERATE, TROUBLE, Json, print_json, say

PANEL = OPERATE
_OF_A_RELEASE = "A registry version was made from it, and no run rebuilds it. Put it back from a backup."
_PAST = "No run rebuilds it, `query --as-of` cannot read it, and `fullcount gc` removes it after the retention."


def command(as_json: Json = False) -> None:
    """Hash every stored artifact again, and name the partitions whose data is damaged or missing."""
    from dataclasses import asdict

    from fullcount.site import open_site
    from fullcount.upkeep.verification import RELEASE, verify_store
    from fullcount.wording import counted, label

    with open_site() as site:
        checked, found = verify_store(site)
    if as_json:
        print_json({"checked": checked, "damage": [asdict(d) | {"partition": d.partition or None} for d in found]})
    else:
        for damage in found:
            where = f"{label(damage.asset or '', damage.partition or '')} ({damage.role})".lstrip()
            otherwise = _OF_A_RELEASE if damage.role == RELEASE else _PAST
            advice = f"`{damage.command}` rebuilds it." if damage.command else otherwise
            say(f"{where}: {damage.artifact} is {damage.problem}. {advice}")
        broken = len({damage.artifact for damage in found})
        say(f"Checked {counted(checked, 'artifact')}: {f'{broken:,} damaged or missing' if found else 'all whole'}.")
    if found:
        raise typer.Exit(TROUBLE)
