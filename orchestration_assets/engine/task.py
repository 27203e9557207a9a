"""What a worker does for one partition, whatever its kind."""

from typing import Any

from fullcount.assignment import Assignment
from fullcount.digests import digest_of_file
from fullcount.errors import FullcountError
from fullcount.records import Result
from fullcount.user_code.loader import forget_modules
from orchestration_assets.protocol.kind import AssetKind
from orchestration_assets.protocol.recipe import Recipe

_files_read: set[str] = set()  # declared by the tasks that this worker's modules have served


def perform(
    kind: AssetKind[Any], recipe: Recipe[Any], assignment: Assignment, stored: Result | None
) -> tuple[Result, bool]:
    """Return the result, and whether it had to be computed."""
    if "function" in recipe.parts:
        _start_afresh_for_other_files(recipe, assignment)
    result = kind.reaudit(recipe, assignment, stored) if stored else None
    was_computed = result is None
    result = result or kind.compute(recipe, assignment)
    for part, digest in recipe.parts.items():
        what, _, file = part.partition(" ")
        is_read_by_the_task = what == "read" or (what == "code" and file.endswith(".py"))
        if is_read_by_the_task and digest_of_file(assignment.root / file) != digest:
            raise FullcountError(f"{file} was changed during the run. Run again.")
    return result, was_computed


def _start_afresh_for_other_files(recipe: Recipe[Any], assignment: Assignment) -> None:
    """A module may have kept what it read for an earlier task, and the guard sees only files that are opened."""
    files = {f"{part} {digest}" for part, digest in recipe.parts.items() if part.startswith("read ")}
    if not _files_read <= files:
        forget_modules(assignment.root)
        _files_read.clear()
    _files_read.update(files)
