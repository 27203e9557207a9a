"""The project's own Dagster home. It holds run logs, and nothing that the ledger cannot tell it again."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from fullcount.disk import locked, replacing
from fullcount.project.graph import Project

if TYPE_CHECKING:
    from dagster import DagsterInstance

_HEADER = "# Written by fullcount at each start. Put your own settings in dagster.yaml beside fullcount.yaml.\n"


def home_of(project: Project) -> Path:
    return project.state_folder / "dagster"


def known_instance_id(project: Project) -> str:
    """Return the instance's id without importing Dagster, or nothing if its home is new or was lost."""
    file = home_of(project) / "history" / "instance_id"
    return file.read_text() if file.exists() else ""


def open_instance(project: Project) -> "DagsterInstance":
    from dagster import DagsterInstance

    from sensors.record import instance_id

    home = home_of(project)
    with locked(project.state_folder / "dagster.lock"):  # Dagster's creation of its tables races between processes
        _write_settings(project)
        if not known_instance_id(project):
            shutil.rmtree(home / "history", ignore_errors=True)  # a crash may have left it half made
        instance = DagsterInstance.from_config(str(home))
        if not known_instance_id(project):
            instance.schedule_storage  # noqa: B018 - each storage is created on first use
            instance.event_log_storage  # noqa: B018
            with replacing(home / "history" / "instance_id") as draft:
                draft.write_text(instance_id(instance))
    return instance


def _write_settings(project: Project) -> None:
    home, own = home_of(project), project.root / "dagster.yaml"

    def storage(module: str, name: str) -> dict[str, Any]:
        return {"module": module, "class": name, "config": {"base_dir": str(home / "history")}}

    settings = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "run_storage": storage(f"{__package__}.storage", "RunStorage"),
        "event_log_storage": storage(f"{__package__}.storage", "EventLogStorage"),
        "schedule_storage": storage("dagster._core.storage.schedules", "SqliteScheduleStorage"),
        "concurrency": {"runs": {"max_concurrent_runs": 4}},
        "retention": {"sensor": {"purge_after_days": 7}},
    } | ((yaml.safe_load(own.read_text(encoding="utf-8-sig")) or {}) if own.exists() else {})
    text, file = _HEADER + yaml.safe_dump(settings), home / "dagster.yaml"
    if not file.exists() or file.read_text() != text:
        with replacing(file) as draft:
            draft.write_text(text)
