"""Lint a project without touching its state, and place each finding in the project file."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fullcount.errors import FullcountError, UsageError
from fullcount.partitions.timeline import Timeline
from fullcount.project.document import Document
from fullcount.project.graph import Project
from fullcount.project.loader import FILE_NAME, load_project
from fullcount.site import LEDGER_FILE, Site, open_site
from fullcount.user_code.identity import text_of
from orchestration_assets.engine.refusals import refusals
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
        rehearsed = _Rehearsed(project.root, project.settings, project.assets, Path(scratch))
        found = _lint(rehearsed)
        has_state = project.settings.shared or (project.state_folder / LEDGER_FILE).exists()
        with open_site(project if has_state else rehearsed) as site:
            found += _what_would_stop_a_run(replace(site, project=rehearsed))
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
        shapes[asset.name] = Shape(linter.binder.declared(asset.columns))  # for one that reads itself
        linter.check_edges()
        shapes[asset.name] = kind_of(asset).lint(linter, asset.spec) or Shape()
        linter.check_own_checks()
        found += [*linter.found, *open_edges(asset)]
    return list(dict.fromkeys(found))  # a model's settings are shared by several assets


def _what_would_stop_a_run(site: Site) -> list[Finding]:
    import dagster as dg

    from orchestration_assets.definitions import definitions_at

    timeline = Timeline(site)
    found = [Finding("harmful_edit", at, message) for at, message in refusals(timeline)]
    for asset in site.project.assets.values():
        found += [Finding(kind, asset.location, text) for kind, text in kind_of(asset).obstacles(timeline, asset)]
    try:
        dg.Definitions.validate_loadable(definitions_at(timeline))
    except (dg.DagsterError, FullcountError) as error:
        found.append(Finding("dagster", (), f"Dagster cannot load the project: {error}"))
    return found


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
