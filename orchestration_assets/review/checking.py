"""Lint a project without touching its state, and place each finding in the project file."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fullcount.code_identity import text_of
from fullcount.errors import UsageError
from fullcount.project.document import Document
from fullcount.project.graph import Project
from fullcount.project.loading import FILE_NAME, load_project
from orchestration_assets.review.findings import Severity
from orchestration_assets.review.linting import lint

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
        found = lint(_Rehearsed(project.root, project.settings, project.assets, Path(scratch)))
    document = Document(text_of(project.root, FILE_NAME))
    placed = (
        Placed(severity, kind, document.line_of(at), ".".join(step for step in at if isinstance(step, str)), message)
        for kind, at, message, severity in found
    )
    return sorted(placed, key=lambda finding: finding.line)
