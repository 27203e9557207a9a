"""Lint a project without touching its state, and place each finding in the project file."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fullcount.errors import UsageError
from fullcount.project.document import Document
from fullcount.project.graph import Project
from fullcount.project.loader import FILE_NAME, load_project
from fullcount.user_code.identity import text_of
from orchestration_assets.kinds import kind_of
from orchestration_assets.lint.binder import Binder
from orchestration_assets.lint.findings import Finding, Severity, open_edges
from orchestration_assets.lint.linter import Linter
from orchestration_assets.lint.shapes import Shape

_REFUSAL = re.compile(rf"^{re.escape(FILE_NAME)} line (\d+)(?:, (.*?))?: (.*)", re.MULTILINE)


@dataclass(frozen=True)
class Placed:
    severity: Severity
    kind: str
    line: int
    setting: str
    message: str


@dataclass(frozen=True)
class _Rehearsed(Project):
    """Keeps its caches in a folder that is thrown away."""

    scratch: Path

    @property
    def state_folder(self) -> Path:
        return self.scratch


def check_project() -> list[Placed]:
    try:
        project = load_project()
    except UsageError as error:
        if not (refusals := _REFUSAL.findall(str(error))):
            raise
        return [Placed(Severity.ERROR, "refused", int(line), setting, text) for line, setting, text in refusals]
    with TemporaryDirectory() as scratch:
        if (cache := project.state_folder / "schemas").is_dir():
            shutil.copytree(cache, Path(scratch, cache.name))
        found = _lint(_Rehearsed(project.root, project.settings, project.assets, Path(scratch)))
    document = Document(text_of(project.root, FILE_NAME))
    placed = (
        Placed(severity, kind, document.line_of(at), ".".join(step for step in at if isinstance(step, str)), message)
        for kind, at, message, severity in found
    )
    return sorted(placed, key=lambda finding: finding.line)


def _lint(project: Project) -> list[Finding]:
    binder, found = Binder(project.settings.timezone), list(_unused_assets(project))
    shapes: dict[str, Shape] = {}
    for asset in project.assets.values():
        linter = Linter(project, asset, binder, shapes)
        linter.check_edges()
        shapes[asset.name] = kind_of(asset).lint(linter, asset.spec) or Shape()
        found += [*linter.found, *open_edges(asset)]
    return list(dict.fromkeys(found))  # a model's settings are shared by several assets


def _unused_assets(project: Project) -> Iterator[Finding]:
    """A table that nothing reads is an end point, unless the project has assets of a kind that comes after it."""
    used = {parent for asset in project.assets.values() for parent in asset.parents}
    kinds = {asset.kind.name for asset in project.assets.values()}
    for name, asset in project.assets.items():
        is_promised = asset.spec.owner or asset.spec.fresh_by
        if name not in used and kinds & kind_of(asset).feeds_into and not is_promised:
            message = (
                f"Nothing uses {name}. Add it to another asset's `inputs`, or remove it. "
                "If people read it directly, say so by giving it an `owner` or a `fresh_by`."
            )
            yield Finding("unused_asset", asset.location, message, Severity.WARNING)
