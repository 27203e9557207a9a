"""The parts of a recipe that several kinds of asset have."""

import glob
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fullcount.digests import digest_of, digest_of_file
from fullcount.errors import FullcountError
from fullcount.project.asset import Asset
from fullcount.project.checks import OwnCheck
from fullcount.project.columns import CONSTRAINTS, Tabular
from fullcount.project.dataset import Computed, Use
from fullcount.project.graph import Project
from fullcount.user_code.clock_guard import refuse_clock_reads
from fullcount.user_code.identity import library_parts, python_parts, saved_code_parts, sql_of


def computed_parts(project: Project, asset: Asset, spec: Computed) -> dict[str, str]:
    """Return the parts that every asset has which runs the user's code."""
    parts = {
        "parameters": digest_of(spec.params),
        "seed": str(spec.seed),
        "time zone": project.settings.timezone,
        "declared uses": digest_of([spec.uses, [(item.name, item.columns) for item in asset.inputs]]),
    } | {f"read {file}": digest_of_file(project.root / file) for file in files_read(project.root, spec.reads)}
    for item in asset.inputs:
        if project.assets[item.asset].kind.is_model and (train := project.settings.models[item.asset].train):
            parts |= saved_code_parts(project.root, train.python)
    return parts


def shape_part(declared: Tabular) -> str:
    """Return the digest of what decides how columns are read and stored."""
    left_out = CONSTRAINTS | {"description"}
    return digest_of(
        [(name, c.model_dump(exclude=left_out, exclude_defaults=True)) for name, c in declared.columns.items()]
    )


def check_parts(project: Project, declared: Tabular) -> dict[str, Any]:
    return {
        "columns": {
            name: c.model_dump(include=CONSTRAINTS, exclude_defaults=True) for name, c in declared.columns.items()
        },
        "model": python_parts(project.root, declared.pandera_model) if declared.pandera_model else None,
        **declared.model_dump(include={"key", "date_column", "min_rows"}),
        **library_parts(["pandera"]),
    }


def function_parts(project: Project, spec: Computed, reference: str) -> dict[str, str]:
    parts = python_parts(project.root, reference)
    if Use.CLOCK not in spec.uses:
        refuse_clock_reads(project.root, reference)
    return parts


def files_read(root: Path, reads: Iterable[str]) -> list[str]:
    """Return the files that `reads` names: each itself, by its folder, or by a pattern."""
    files = []
    for entry in reads:
        if (root / entry).is_file():
            files.append(entry)
        elif (root / entry).is_dir() or glob.escape(entry) != entry:
            pattern = f"{glob.escape(entry.rstrip('/'))}/**" if (root / entry).is_dir() else entry
            found = glob.iglob(pattern, root_dir=root, recursive=True)  # noqa: PTH207 - it may be absolute
            files += sorted(file for file in found if (root / file).is_file())
        else:
            raise FullcountError(f"`reads` names {entry}, which is not a file in {root}. Correct the path.")
    return files


def own_checks(project: Project, asset: Asset) -> tuple[dict[str, OwnCheck], dict[str, Any]]:
    """Return the user's checks as a task gets them, and their part of the audit key."""
    checks = {
        name: check.but(sql=sql_of(project.root, check.sql)[0]) if check.sql else check
        for name, check in asset.checks.items()
    }
    dumped = {name: check.model_dump(exclude={"description"}, exclude_defaults=True) for name, check in checks.items()}
    return checks, {"own": dumped} if checks else {}
