"""What a worker does for one partition, whatever its kind."""

from dataclasses import replace
from typing import Any

from fullcount.assignment import Assignment
from fullcount.digests import digest_of_file
from fullcount.errors import FullcountError
from fullcount.records import Result, Work
from fullcount.user_code.loader import forget_modules
from fullcount.user_code.surroundings import forget_looks, take_looks
from fullcount.wording import label
from fullcount.workers.output import label_output
from orchestration_assets.protocol.kind import AssetKind
from orchestration_assets.protocol.recipe import Recipe

_served: list[object] = []  # what the project's modules in this worker were loaded for


def perform(
    kind: AssetKind[Any], recipe: Recipe[Any], assignment: Assignment, stored: Result | None
) -> tuple[Result, Work]:
    """Return the result, and how it was come by."""
    label_output(label(assignment.asset, assignment.partition))
    is_guarded = "function" in recipe.parts
    _start_afresh_for_other_code(recipe, assignment, is_guarded)
    take_looks(assignment.root)  # those of a task that failed
    result = kind.reaudit(recipe, assignment, _without_own_checks(stored)) if stored else None
    work = Work.REAUDITED if result else Work.BUILT
    result = _with_own_checks(recipe, assignment, result or kind.compute(recipe, assignment))
    if is_guarded and work is Work.BUILT:
        result = replace(result, looked_at=take_looks(assignment.root))
    for part, digest in recipe.parts.items():
        what, _, file = part.partition(" ")
        is_read_by_the_task = what == "read" or (what == "code" and file.endswith(".py"))
        if is_read_by_the_task and digest_of_file(assignment.root / file) != digest:
            raise FullcountError(f"{file} was changed during the run. Run again.")
    return result, Work.REUSED if result.was_done_before else work


def check_again(kind: AssetKind[Any], recipe: Recipe[Any], assignment: Assignment, stored: Result) -> Result | None:
    """Return a stored result with the verdict of today's checks, or None if that would take building it again."""
    label_output(label(assignment.asset, assignment.partition))
    _start_afresh_for_other_code(recipe, assignment, "function" in recipe.parts)
    if stored.artifact and not assignment.store.holds(stored.artifact.name):
        raise FullcountError("its stored data is missing or damaged. `fullcount run` rebuilds it.")
    if kind.declared.judges_candidates:  # its checks are all that it computes
        return kind.compute(recipe, assignment)
    result = kind.reaudit(recipe, assignment, _without_own_checks(stored))
    return result and _with_own_checks(recipe, assignment, result)


def _without_own_checks(stored: Result) -> Result:
    problems = tuple(problem for problem in stored.problems if problem.check not in stored.own_failures)
    return replace(stored, problems=problems, own_failures={})


def _with_own_checks(recipe: Recipe[Any], assignment: Assignment, result: Result) -> Result:
    if not (recipe.own_checks and result.artifact):
        return result
    from orchestration_assets.tasks.own_checks import with_own_checks

    return with_own_checks(recipe.own_checks, assignment, result)


def _start_afresh_for_other_code(recipe: Recipe[Any], assignment: Assignment, is_guarded: bool) -> None:
    """A module may have kept what it read for another asset, and the guard sees only what is read again."""
    if is_guarded and _served != [(assignment.run_id, recipe.parts)]:
        forget_modules(assignment.root)
        forget_looks()
    _served[:] = [(assignment.run_id, recipe.parts)]
