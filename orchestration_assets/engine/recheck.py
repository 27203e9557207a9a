"""Evaluate an asset's checks again on what is stored. Nothing is read from a source, published or sent."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from fullcount.edges.pins import Unready
from fullcount.ledger.attempts import attempts_by_id
from fullcount.records import Attempt, Part, Problem, Status, Work
from fullcount.workers.pool import Pool
from orchestration_assets.engine.asset_build import assignment_for
from orchestration_assets.engine.planner import Planner
from orchestration_assets.engine.task import check_again


def checked_again(planner: Planner, run_id: str, pool: Pool, scratch: Path) -> Iterator[Attempt]:
    """Yield a verdict for each partition that is published or held. One that cannot be tried keeps its old one."""
    site, asset, kind = planner.site, planner.asset, planner.kind
    heads = (planner.heads[key] for key in planner.in_range() if key in planner.heads)
    ids = [head.attempt_id if head.status == Status.HELD else head.served_id for head in heads]
    stored = sorted(attempts_by_id(site.ledger, filter(None, ids)).values(), key=lambda attempt: attempt.partition)
    if kind.outside_change(asset):  # to check that again would be to do it again
        yield from stored
        return
    recipe, tasks = kind.recipe(site, asset), {}
    for attempt in stored:
        if draft := _draft(planner, attempt, run_id):
            call = partial(check_again, kind, recipe, assignment_for(planner, draft, scratch), attempt.result)
            tasks[attempt.partition] = pool.submit(call, asset.spec.timeout.total_seconds())
    judge, first_check = planner.judge(), next(iter(kind.checks(asset)))
    for attempt in stored:
        ending = tasks[attempt.partition].result() if attempt.partition in tasks else None
        anew = replace(attempt, run_id=run_id, work=Work.REAUDITED)
        if ending and ending.error:
            problem = Problem(first_check, f"It could not be checked: {ending.error}")
            yield replace(anew, status=Status.HELD, problems=(problem,))
        else:
            yield judge.verdict(replace(anew, result=ending.value)) if ending and ending.value else attempt


def _draft(planner: Planner, attempt: Attempt, run_id: str) -> Attempt | None:
    checked = planner.pinner.pin_for_checks(attempt.partition)
    if isinstance(checked, Unready):
        return None
    if planner.asset.kind.judges_candidates:  # its recipe is for the newest candidate
        now = planner.pinner.pin(attempt.partition)
        if isinstance(now, Unready) or [one.pins for one in now] != [one.pins for one in attempt.inputs]:
            return None
        return replace(attempt, run_id=run_id, inputs=now)
    if not attempt.result.artifact:
        return None
    # As if they were archived, so that a file which has changed since is not opened.
    sources = (replace(s, is_gone=True, part=Part(s.path, s.digest, s.size, "", 0)) for s in attempt.sources)
    return replace(attempt, run_id=run_id, checked=checked, sources=tuple(sources))
