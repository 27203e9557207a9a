from typing import Annotated

import typer

from fullcount_cli.output import OPERATE, Json, complain, print_json, say

PANEL = OPERATE


def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
    as_json: Json = False,
) -> None:
    """Delete stored versions that are no longer needed and are older than `retention`. It is safe during a run."""
    from rich.filesize import decimal

    from fullcount.destinations.outlets import refresh_outlets
    from fullcount.disk import is_full, release_reserve
    from fullcount.project.loader import load_project
    from fullcount.releases.cleanup import clean_registry
    from fullcount.site import open_site
    from fullcount.upkeep.gc import find_garbage, remove_garbage
    from fullcount.upkeep.leftovers import clear_scans, find_leftovers, remove_leftovers
    from fullcount.wording import counted, span_of_time

    project = load_project()
    if is_short_of_room := is_full(project.state_folder):  # even a dry run must open the ledger
        release_reserve(project.state_folder)
    with open_site(project) as site:
        registry: list[str] = []
        sizes: dict[str, int] = {}
        leftovers, scans = find_leftovers(site), 0
        if not dry_run:
            remove_leftovers(leftovers)
        if is_short_of_room and not dry_run:  # each of the other steps needs room to write
            sizes = remove_garbage(site, find_garbage(site))
        if dry_run or not is_full(project.state_folder):
            registry = clean_registry(site, dry_run)  # first, so that the files of the versions that it deletes can go
            garbage, scans = find_garbage(site), clear_scans(site, dry_run)
            if not dry_run:
                refresh_outlets(site)  # after a crash, the warehouse may still point at old versions
            sizes |= garbage.sizes if dry_run else remove_garbage(site, garbage)
    if is_full(project.state_folder):
        complain("The disk is still full. Free some space, or lower `retention` and run this again.")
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
