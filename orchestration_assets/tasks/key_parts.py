"""The parts of a recipe that several kinds of asset have."""

from pathlib import Path
from typing import Any

from fullcount.digests import digest_of, digest_of_file
from fullcount.errors import FullcountError
from fullcount.project.asset import Asset
from fullcount.project.columns import CONSTRAINTS, Tabular
from fullcount.project.dataset import Computed
from fullcount.project.graph import Project
from fullcount.user_code.identity import library_parts, python_parts, saved_code_parts


def computed_parts(project: Project, asset: Asset, spec: Computed) -> dict[str, str]:
    """Return the parts that every asset has which runs the user's code."""
    parts = {
        "parameters": digest_of(spec.params),
        "seed": str(spec.seed),
        "time zone": project.settings.timezone,
        "declared uses": digest_of([spec.uses, [(item.name, item.columns) for item in asset.inputs]]),
    } | _read_parts(project.root, spec.reads)
    for item in asset.inputs:
        parent = project.assets[item.asset]
        if parent.kind.is_model or item.champion:
            parts |= saved_code_parts(project.root, project.settings.models[parent.declared_name].train.python)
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


def _read_parts(root: Path, files: tuple[str, ...]) -> dict[str, str]:
    if missing := [file for file in files if not (root / file).is_file()]:
        raise FullcountError(f"`reads` names {missing[0]}, which is not a file in {root}.")
    return {f"read {file}": digest_of_file(root / file) for file in files}
