"""Close the runs that a crash left open, in Dagster and in the ledger."""

import dagster as dg

from fullcount.presence import bury, dead_runs
from fullcount.site import Site


def close_dead_runs(site: Site, instance: dg.DagsterInstance) -> None:
    for run in dead_runs(site):
        in_dagster = instance.get_run_by_id(run.id)
        if in_dagster and not in_dagster.is_finished:
            instance.report_run_failed(
                in_dagster, "Its process died. What it had published stands, and the next run does the rest."
            )
        bury(site, run)
