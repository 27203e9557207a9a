from typing import Annotated

import typer

from fullcount_cli.output import OPERATE, Json, print_json, say

PANEL = OPERATE


def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
    as_json: Json = False,
) -> None:
    """Remove what nothing published, held, pinned, running or within `retention` refers to. Runs may go on."""
    from rich.filesize import decimal

    from fullcount.destinations.outlets import refresh_outlets
    from fullcount.releases.cleanup import clean_registry
    from fullcount.site import open_site
    from fullcount.upkeep.gc import find_garbage, remove_garbage
    from fullcount.upkeep.leftovers import clear_scans, find_leftovers, remove_leftovers
    from fullcount.wording import counted, span_of_time

    with open_site() as site:
        registry = clean_registry(site, dry_run)  # first, so that the files of the versions that it deletes can go
        garbage, leftovers = find_garbage(site), find_leftovers(site)
        sizes, scans = garbage.sizes, clear_scans(site, dry_run)
        if not dry_run:
            refresh_outlets(site)  # after a crash, the warehouse may still point at old versions
            sizes = remove_garbage(site, garbage)
            remove_leftovers(leftovers)
    if as_json:
        removed = {"artifacts": list(sizes), "bytes": sum(sizes.values()), "leftovers": leftovers, "scans": scans}
        print_json({"dry_run": dry_run, **removed, "registry": registry})
        return
    for sentence in registry:
        say(sentence)
    say(
        f"{'Would remove' if dry_run else 'Removed'} {counted(len(sizes), 'artifact')} "
        f"({decimal(sum(sizes.values()))}), {counted(len(leftovers), 'leftover')} of stopped runs "
        f"and {counted(scans, 'cached scan')}."
    )
    say(f"A replaced version is kept for {span_of_time(site.project.settings.retention)}.")
