"""How an asset is made, and the parts of its key that all its partitions share."""

import importlib
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from fullcount.assignment import Assignment
from fullcount.digests import digest_of, digest_of_file
from fullcount.errors import FullcountError
from fullcount.project.dataset import Dataset
from fullcount.project.spelling import as_declared
from fullcount.records import Result
from fullcount.user_code import forget_modules

Spec = TypeVar("Spec", covariant=True)
_files_read: set[str] = set()  # declared by the tasks that this worker's modules have served


@dataclass(frozen=True)
class Recipe(Generic[Spec]):
    module: str  # in this package
    spec: Spec
    parts: dict[str, str]  # what decides the result, by a name that `run --dry-run` can show
    checks: dict[str, Any]  # what decides only the verdict
    texts: dict[str, str] = field(default_factory=dict)  # SQL and templates, as they were when keyed
    checked_inputs: tuple[str, ...] = ()  # inputs that are only checked, and so are no part of the key

    @property
    def module_path(self) -> str:
        return f"{__package__}.{self.module}"

    @property
    def code_version(self) -> str:
        return digest_of([self.parts, self.checks])[:16]


def perform(recipe: Recipe[Any], assignment: Assignment, stored: Result | None) -> tuple[Result, bool]:
    """Run in a worker. Return the result, and whether it had to be computed."""
    module = importlib.import_module(recipe.module_path)
    if "function" in recipe.parts:
        _start_afresh_for_other_files(recipe, assignment)
    if stored and stored.artifact and isinstance(recipe.spec, Dataset):
        names = [name for name, _ in stored.artifact.columns]
        stored = stored if as_declared(names, recipe.spec) == names else None  # a new `key` may respell a column
    result = module.reaudit(recipe, assignment, stored) if stored and hasattr(module, "reaudit") else None
    was_computed = result is None
    result = result or module.compute(recipe, assignment)
    for part, digest in recipe.parts.items():
        kind, _, file = part.partition(" ")
        is_read_by_the_task = kind == "read" or (kind == "code" and file.endswith(".py"))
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
