"""Find the run that a person means."""

from sqlalchemy import func, select

from fullcount.errors import UsageError, suggestion
from fullcount.ledger import tables
from fullcount.ledger.runs import Run, runs_where
from fullcount.site import Site
from fullcount.wording import listed

LAST = "last"


def run_named(site: Site, text: str) -> Run:
    columns = tables.runs.c
    if text == LAST:
        found = runs_where(site.ledger, columns.started_at == select(func.max(columns.started_at)).scalar_subquery())
        if not found:
            raise UsageError("There has been no run yet. Start one with `fullcount run`.")
        return found[-1]
    found = runs_where(site.ledger, columns.id.startswith(text, autoescape=True))
    if len(found) > 1:
        raise UsageError(
            f"Several runs start with `{text}`: {listed([run.id for run in found], 3)}. Give more of the id."
        )
    if not found:
        raise UsageError(f"`{text}` is neither a run nor an asset. {suggestion(text, [LAST, *site.project.assets])}")
    return found[0]
