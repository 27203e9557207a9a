"""Links into Dagster's UI. A decision there is a form, whose fields are the arguments of one command."""

import json
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from fullcount.project.graph import Project

ALL_CLEAR = "all-clear"  # the check that lists an asset's open decisions. No user's check has a hyphen.


class Command(NamedTuple):
    words: tuple[str, ...]
    arguments: tuple[str, ...]  # fields, in order
    options: Mapping[str, str] = {}  # fields, by the option that takes their value
    flags: Mapping[str, str] = {}


_PARTITION = ("asset", "partition")
DRIFT_RESTORE = Command(("drift", "restore"), ("asset",))
COMMANDS = {
    "accept": Command(("accept",), _PARTITION, flags={"--once": "once"}),
    "skip": Command(("skip",), _PARTITION),
    "retract": Command(("retract",), _PARTITION, {"--to": "to"}, {"--all": "all"}),
    "restore": Command(("restore",), _PARTITION),
    "remove": Command(("remove",), _PARTITION, {"--file": "file"}),
    "keep": Command(("keep",), ("asset",), flags={"--shift-times": "shift_times"}),
    "approve": Command(("approve",), _PARTITION, {"--request": "request"}),
    "reject": Command(("reject",), _PARTITION, {"--request": "request"}),
    "signal": Command(("signal",), ("signal", *_PARTITION)),
    "waive": Command(("waive",), ("asset", "gate"), {"--for": "duration"}, {"--any-candidate": "any_candidate"}),
    "rollback": Command(("rollback",), ("asset",), {"--to": "to"}),
    "rescore": Command(("rescore",), ("asset",), {"--from": "partition", "--to": "to"}),
    "adopt": Command(("drift", "adopt"), ("asset",)),
    "settle": Command(("effects", "settle"), ("effect",), flags={"--applied": "applied"}),
    "compensate": Command(("effects", "compensate"), ("effect",)),
}


def identifier_of(project: Project) -> str:
    """Return the prefix of the names of a project's jobs, schedules and sensors."""
    return "".join(sign if sign.isascii() and sign.isalnum() else "_" for sign in project.settings.name)


def form_of(command_line: str) -> dict[str, Any] | None:
    """Return the fields that stand for a command line, without its reason, or None if it decides nothing."""
    _, *words = shlex.split(command_line)
    for decision, command in [*COMMANDS.items(), ("restore", DRIFT_RESTORE)]:
        if tuple(words[: len(command.words)]) == command.words:
            rest = words[len(command.words) :]
            given = rest[: next((at for at, word in enumerate(rest) if word.startswith("--")), len(rest))]
            fields: dict[str, Any] = {"decision": decision, **dict(zip(command.arguments, given, strict=False))}
            fields |= {field: rest[rest.index(name) + 1] for name, field in command.options.items() if name in rest}
            return fields | {field: name in rest for name, field in command.flags.items()}
    return None


def form_link(project: Project, fields: Mapping[str, Any]) -> str:
    """Return the address of the filled-in form. Dagster does not launch it until it has a name and a reason."""
    lines = [*(f"{name}: {json.dumps(value)}" for name, value in fields.items()), "author: ", "reason: "]
    query = urlencode({"config": "\n".join(lines)}, quote_via=quote)
    return (
        f"{project.settings.watchdog.dagster_url or ''}/guess/{identifier_of(project)}_decide/playground/setup?{query}"
    )
