"""Conditions of the set-up itself: the project file, the channels and the ledger.

What one process finds here, another may not: cron's environment is not the watchdog's.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy.exc import SQLAlchemyError

from fullcount.digests import digest_of_text
from fullcount.disk import is_full
from fullcount.errors import FullcountError
from fullcount.monitoring.alerts.channels import faults_of, name_of
from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.project.graph import Project
from fullcount.project.loader import FILE_NAME
from fullcount.project.monitoring import Severity
from fullcount.wording import listed

LEDGER_ERRORS = (SQLAlchemyError, OSError, FullcountError)
_OF_THE_SET_UP = (Trouble.PROJECT_FILE, Trouble.CHANNEL, Trouble.LEDGER)
_URL = re.compile(r"(?<=://)[^\s`]+")


def bad_project_file(error: Exception) -> Condition:
    # A channel's URL in the wrong place is quoted as an unknown setting, and any part of it may be the secret.
    cause = _URL.sub("...", str(error))
    return Condition(
        kind=Trouble.PROJECT_FILE,
        title="the project file cannot be used",
        lines=(cause, "No run can start. Alerts and deadlines go by the last version that could be read."),
        action="Correct what the message names, then run `fullcount check`.",
        recovery="the project file can be used again",
    )


def bad_channels(project: Project, command: str) -> list[Condition]:
    if not (faults := faults_of(project)):
        return []
    condition = Condition(
        kind=Trouble.CHANNEL,
        title=f"alert {listed([name_of(project, channel) for channel in faults])} cannot be used",
        lines=(*faults.values(), "Its messages are kept until it can be. Alerts that only it gets go to the others."),
        action=f"Correct the URL, or set the variable for `fullcount {command}`. `fullcount alerts test` tries it.",
        recovery="each alert channel can be used again",
        items=tuple(channel.id for channel in faults),
    )
    return [condition]


def full_disk(project: Project) -> list[Condition]:
    if not is_full(project.state_folder):
        return []
    condition = Condition(
        kind=Trouble.LEDGER,
        severity=Severity.CRITICAL,
        title="the disk is full",
        lines=(f"There is no room in {project.state_folder}.", "Nothing can be published. Nothing published is lost."),
        action="Free some space. `fullcount gc` removes old versions, also on a full disk.",
        recovery="the disk has room again",
    )
    return [condition]


def unusable_ledger(project: Project, error: Exception) -> list[Condition]:
    condition = Condition(
        kind=Trouble.LEDGER,
        severity=Severity.CRITICAL,
        title="the ledger cannot be read",
        lines=(_cause(error), "Nothing can be published or queried, and no deadline is being watched."),
        action="Check the database and the disk. If the ledger is damaged, restore it from a backup.",
        recovery="the ledger can be read again",
    )
    return full_disk(project) or [condition]


def failed_start(error: Exception, command: str) -> Condition:
    return Condition(
        kind=Trouble.LEDGER,
        title=f"the {command} command cannot use the disk or a database",
        lines=(_cause(error), "What was published is unaffected. The rest is not built."),
        action=f"Check the free space and the permissions, then `fullcount {command}`.",
        recovery=f"the {command} command works again",
    )


def with_others_findings(
    project: Project, command: str, seen: Iterable[Condition], recorded: Iterable[Condition]
) -> list[Condition]:
    """A fault stands until the command that found it finds it no more, or the project file is edited.

    Otherwise two commands with different environments would raise and resolve it in turn.
    """
    version = _version_of(project)
    found = [replace(one, found_by=(command, version)) if one.kind in _OF_THE_SET_UP else one for one in seen]
    keys = {one.key for one in found}
    standing = (one for one in recorded if one.found_by[1:] == (version,) and one.found_by[0] != command)
    return [*found, *(one for one in standing if one.key not in keys)]


def _cause(error: Exception) -> str:
    cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    return f"The cause: {cause}" if isinstance(error, LEDGER_ERRORS) else f"The cause: {type(error).__name__}: {cause}"


def _version_of(project: Project) -> str:
    try:
        return digest_of_text((project.root / FILE_NAME).read_text(encoding="latin-1"))[:8]
    except OSError:
        return ""
