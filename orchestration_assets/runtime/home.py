"""The project's own Dagster home. It holds run logs, and nothing that the ledger cannot tell it again."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from fullcount.disk import locked, replacing
from fullcount.project.base import expand_variables
from fullcount.project.graph import Project
from fullcount.project.shared import Shared
from fullcount.site import open_site, postgres_url

if TYPE_CHECKING:
    from dagster import DagsterInstance

# Addresses reach Dagster through the environment, because its UI shows dagster.yaml.
DATABASE_VARIABLE, BROKER_VARIABLE = "FULLCOUNT_DAGSTER_DATABASE", "FULLCOUNT_DAGSTER_BROKER"
LOCATION = "fullcount"  # the name of the code location
_HEADER = "# Written by fullcount at each start. Put your own settings in dagster.yaml beside fullcount.yaml.\n"


def home_of(project: Project) -> Path:
    return project.state_folder / "dagster"


def known_instance_id(project: Project) -> str:
    """Return the instance's id without importing Dagster, or nothing if its home is new or was lost."""
    file = _history(project) / "instance_id"
    return file.read_text() if file.exists() else ""


def open_instance(project: Project) -> "DagsterInstance":
    from dagster import DagsterInstance

    from orchestration_assets.runtime.dagster_private import instance_id

    with _alone(project):
        _write_settings(project)
        if not known_instance_id(project):
            shutil.rmtree(_history(project), ignore_errors=True)  # a crash may have left it half made
        instance = DagsterInstance.from_config(str(home_of(project)))
        if known_instance_id(project) != instance_id(instance):
            with replacing(_history(project) / "instance_id") as draft:
                draft.write_text(instance_id(instance))
    return instance


@contextmanager
def _alone(project: Project) -> Iterator[None]:
    """Dagster's creation of its tables races between processes, and between machines."""
    with locked(project.state_folder / "dagster.lock"):
        if project.settings.shared and not known_instance_id(project):
            with open_site(project) as site, site.ledger.writing():
                yield
        else:
            yield


def _history(project: Project) -> Path:
    return home_of(project) / ("shared" if project.settings.shared else "history")


def _write_settings(project: Project) -> None:
    own, shared = project.root / "dagster.yaml", project.settings.shared
    given = (yaml.safe_load(own.read_text(encoding="utf-8-sig")) or {}) if own.exists() else {}
    settings = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "concurrency": {"runs": {"max_concurrent_runs": shared.runs if shared else 4}},
        **({} if "run_coordinator" in given else {"run_queue": {"dequeue_interval_seconds": 1}}),
        "retention": {"sensor": {"purge_after_days": 7}},
        "sensors": {"use_threads": True, "num_workers": 4},  # so that a slow sensor does not hold up the heartbeat
        **(_shared_settings(shared) if shared else _embedded_settings(_history(project))),
    } | given
    text, file = _HEADER + yaml.safe_dump(settings), home_of(project) / "dagster.yaml"
    if not file.exists() or file.read_text() != text:
        with replacing(file) as draft:
            draft.write_text(text)


def _embedded_settings(folder: Path) -> dict[str, Any]:
    classes = {"run": "RunStorage", "event_log": "EventLogStorage", "schedule": "ScheduleStorage"}
    return {
        f"{kind}_storage": {"module": f"{__package__}.storage", "class": name, "config": {"base_dir": str(folder)}}
        for kind, name in classes.items()
    }


def _shared_settings(shared: Shared) -> dict[str, Any]:
    os.environ[DATABASE_VARIABLE] = postgres_url(shared)
    settings: dict[str, Any] = {"storage": {"postgres": {"postgres_url": {"env": DATABASE_VARIABLE}}}}
    if shared.broker:
        os.environ[BROKER_VARIABLE] = _with_certificate_check(expand_variables(shared.broker))
        broker = {"env": BROKER_VARIABLE}
        config = {"broker": broker, "backend": broker}
        settings["run_launcher"] = {"module": "dagster_celery.launcher", "class": "CeleryRunLauncher", "config": config}
    return settings


def _with_certificate_check(broker: str) -> str:
    """Over TLS, Celery's backend refuses an address that does not say, and its broker would check nothing."""
    if not broker.startswith("rediss://") or "ssl_cert_reqs=" in broker:
        return broker
    return f"{broker}{'&' if '?' in broker else '?'}ssl_cert_reqs=required"
