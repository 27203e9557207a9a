"""The launcher's side of the Dagster Pipes protocol, over a file, which outlasts the run that started the job."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dagster_pipes import (
    DAGSTER_PIPES_CONTEXT_ENV_VAR,
    DAGSTER_PIPES_MESSAGES_ENV_VAR,
    PipesContextData,
    encode_param,
)

from fullcount.assignment import Assignment

_MESSAGES = "messages.jsonl"


@dataclass
class Messages:
    """What a job has said through Pipes."""

    metadata: dict[str, Any] = field(default_factory=dict)
    failed_checks: list[str] = field(default_factory=list)
    exception: str = ""


def context_of(assignment: Assignment, retry_number: int, extras: dict[str, Any]) -> PipesContextData:
    key, interval = assignment.partition, assignment.interval
    return PipesContextData(
        asset_keys=[assignment.asset],
        code_version_by_asset_key={assignment.asset: None},
        provenance_by_asset_key={assignment.asset: None},
        partition_key=key or None,
        partition_key_range={"start": key, "end": key} if key else None,
        partition_time_window=(
            {"start": interval.start.isoformat(), "end": interval.end.isoformat()} if interval else None
        ),
        run_id=assignment.run_id,
        job_name=None,
        retry_number=retry_number,
        extras=extras,
    )


def environment_for(context: PipesContextData, folder: Path) -> dict[str, str]:
    return {
        DAGSTER_PIPES_CONTEXT_ENV_VAR: encode_param({"data": context}),
        DAGSTER_PIPES_MESSAGES_ENV_VAR: encode_param({"path": str(folder / _MESSAGES)}),
    }


def read_messages(folder: Path) -> Messages:
    messages = Messages()
    with suppress(FileNotFoundError), (folder / _MESSAGES).open("rb") as lines:
        for line in lines:
            with suppress(ValueError):  # a job that is killed may leave half a line
                _take(messages, json.loads(line))
    return messages


def _take(messages: Messages, message: dict[str, Any]) -> None:
    match message.get("method"), message.get("params"):
        case "report_asset_materialization", {"metadata": dict(metadata)}:
            messages.metadata |= {name: value["raw_value"] for name, value in metadata.items()}
        case "report_asset_check", {"passed": False, "severity": "ERROR", "check_name": str(name)}:
            messages.failed_checks.append(name)
        # Pipes reports sys.exit() as an exception too, which the exit status covers.
        case "closed", {"exception": {"message": str(text), "name": name}} if name != "SystemExit":
            messages.exception = text
