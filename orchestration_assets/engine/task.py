"""What a worker does for one partition, whatever its kind."""

from dataclasses import replace
from typing import Any

from fullcount.assignment import Assignment
from fullcount.digests import digest_of_file
from fullcount.errors import FullcountError
from fullcount.records import Result, Work
from fullcount.user_code.loader import forget_modules
from fullcount.user_code.surroundings import forget_looks, take_looks
from orchestration_assets.protocol.kind import AssetKind
from orchestration_assets.protocol.recipe import Recipe

_served: list[object] = []  # what the project's modules in this worker were loaded for


def perform(
    kind: AssetKind[Any], recipe: Recipe[Any], assignment: Assignment, stored: Result | None
) -> tuple[Result, Work]:
    """Return the result, and how it was come by."""
    is_guarded = "function" in recipe.parts
    _start_afresh_for_other_code(recipe, assignment, is_guarded)
    take_looks(assignment.root)  # those of a task that failed
    if stored and stored.own_failures:  # they are found anew
        problems = tuple(problem for problem in stored.problems if problem.check not in stored.own_failures)
        stored = replace(stored, problems=problems, own_failures={})
    result = kind.reaudit(recipe, assignment, stored) if stored else None
    work = Work.REAUDITED if result else Work.BUILT
    result = result or kind.compute(recipe, assignment)
    if recipe.own_checks and result.artifact:
        from orchestration_assets.tasks.own_checks import with_own_checks

        result = with_own_checks(recipe.own_checks, assignment, result)
    if is_guarded and work is Work.BUILT:
        result = replace(result, looked_at=take_looks(assignment.root))
    for part, digest in recipe.parts.items():
        what, _, file = part.partition(" ")
        is_read_by_the_task = what == "read" or (what == "code" and file.endswith(".py"))
        if is_read_by_the_task and digest_of_file(assignment.root / file) != digest:
            raise FullcountError(f"{file} was changed during the run. Run again.")
    return result, Work.REUSED if result.was_done_before else work


def _start_afresh_for_other_code(recipe: Recipe[Any], assignment: Assignment, is_guarded: bool) -> None:
    """A module may have kept what it read for another asset, and the guard sees only what is read again."""
    if is_guarded and _served != [(assignment.run_id, recipe.parts)]:
        forget_modules(assignment.root)
        forget_looks()
    _served[:] = [(assignment.run_id, recipe.parts)]
