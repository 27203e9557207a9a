from typing import Annotated

import typer

from fullcount_cli.output import OPERATE, Json, print_json, print_table, say

PANEL = OPERATE


def command(
    cancel: Annotated[str | None, typer.Option(metavar="ID", help="Ask this job to stop.")] = None,
    abandon: Annotated[str | None, typer.Option(metavar="ID", help="Say that this job no longer runs.")] = None,
    reason: Annotated[str, typer.Option(help="How you know, for --abandon. It is kept in the ledger.")] = "",
    as_json: Json = False,
) -> None:
    """List the batch jobs that are not known to have ended, or cancel or abandon one."""
    from fullcount.errors import UsageError, suggestion
    from fullcount.jobs.cancellation import abandon_job, cancel_by_hand
    from fullcount.jobs.journal import jobs_where
    from fullcount.jobs.runners import state_of
    from fullcount.ledger.decisions import current_user
    from fullcount.ledger.tables import jobs
    from fullcount.site import open_site

    if (cancel and abandon) or (abandon and not reason.strip()):
        raise UsageError("Give either --cancel ID, or --abandon ID with --reason TEXT.")
    with open_site() as site:
        found = {job.id: job for job in jobs_where(site.ledger, jobs.c.branch.is_(None))}
        if (chosen := cancel or abandon) and chosen not in found:
            raise UsageError(f"`{chosen}` is not an open job. {suggestion(chosen, found)}")
        if cancel:
            cancel_by_hand(site, found[cancel])
            outcome = f"Asked {cancel} to stop."
        elif abandon:
            abandon_job(site.ledger, found.pop(abandon), current_user(), reason)
            outcome = f"Abandoned {abandon}. The next run starts a new job."
    if chosen and not as_json:
        say(outcome)
        return
    header = ("job_id", "asset", "partition", "target", "state")
    rows = [(job.id, job.asset, job.partition, job.target, state_of(job.id, job.launch)) for job in found.values()]
    if as_json:
        print_json([dict(zip(header, row, strict=True)) | {"partition": row[2] or None} for row in rows])
    else:
        print_table(header, rows) if rows else say("No job is open.")
