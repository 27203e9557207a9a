"""A copy of the last project file that could raise an alert, for the day when the file itself cannot."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fullcount.disk import replacing
from fullcount.errors import UsageError
from fullcount.monitoring.alerts.channels import usable_channels
from fullcount.project.graph import STATE_FOLDER, Project
from fullcount.project.loader import FILE_NAME, read_project

_COPY = Path(STATE_FOLDER, "last-good.yaml")


def remember(project: Project) -> None:
    """The copy is the file's text, so variables stay unexpanded. Only its owner can read it."""
    copy = project.root / _COPY
    with suppress(OSError, UsageError):
        if not project.settings.alerts:
            copy.unlink(missing_ok=True)
            return
        text = (project.root / FILE_NAME).read_bytes()
        if usable_channels(project) and not (copy.exists() and copy.read_bytes() == text):
            with replacing(copy) as draft:
                draft.touch(mode=0o600)
                draft.write_bytes(text)
                read_project(project.root, draft)  # the file may have been broken since it was loaded


def last_good(root: Path) -> Project | None:
    try:
        return read_project(root, root / _COPY)
    except (OSError, UsageError):
        return None


def with_working_channels(project: Project) -> Project:
    """If an edit has left no channel that can be used, add those that last could."""
    channels = project.settings.alerts
    if not channels or usable_channels(project) or not (earlier := last_good(project.root)):
        return project
    return replace(project, settings=project.settings.but(alerts=(*channels, *usable_channels(earlier))))
