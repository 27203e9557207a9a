"""Load a model or a version from the store, inside a task. It runs the code that it was saved with."""

import os
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fullcount.assignment import Assignment
from fullcount.releases.line import Champion

if TYPE_CHECKING:  # it needs MLflow, which a model of our own does without
    from fullcount.releases.registry.packages import Package


def model_of(assignment: Assignment, files: Champion, before_refit: bool = False) -> Any:
    """Return the object that the project's functions get."""
    from fullcount.user_code.model_files import load_model

    if not files.model:
        return package_of(assignment, files).model
    path, package = (Path(assignment.store.path(name)) if name else None for name in (files.model, files.package))
    assert path
    return load_model(assignment.root, assignment.scratch, path, package, before_refit)


def package_of(assignment: Assignment, files: Champion) -> "Package":
    from fullcount.releases.registry.packages import Package

    return Package(assignment.root, unpacked(assignment, files))


def unpacked(assignment: Assignment, files: Champion) -> Path:
    folder = assignment.scratch / f"package-{files.package[:16]}-{os.getpid()}"
    if not folder.exists():
        with zipfile.ZipFile(assignment.store.path(files.package)) as archive:
            archive.extractall(draft := folder.with_suffix(".part"))
        draft.rename(folder)
    return folder
