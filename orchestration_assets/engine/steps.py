"""What a run is asked for, and what it means to do about each partition."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from fullcount.records import Attempt, Head


@dataclass(frozen=True)
class Request:
    assets: tuple[str, ...]
    start: datetime | None = None
    end: datetime | None = None
    trigger: str = "command"
    force: bool = False
    settle: float = 0  # seconds that a file must have stayed unchanged
    # Whether to redo what failed, and what cannot be reused, though nothing has changed. A sensor must not.
    eager: bool = True


class Action(StrEnum):
    KEEP = "keep"  # the head is right as it is
    COMPUTE = "compute"
    REAUDIT = "re-audit"  # the stored result, under other checks
    JUDGE = "judge"  # the stored result as it is
    CLEAR = "clear"  # take it out of the outside system, and then record that it is not served
    NOTE = "note"  # no task: record that it waits, is absent, or cannot start
    WAIT = "wait"  # its input is not there


@dataclass(frozen=True, slots=True)
class Step:
    partition: str
    head: Head | None  # as read before the inputs were
    action: Action
    draft: Attempt | None = None
    stored: Attempt | None = None
    why: str = ""
    is_news: bool = False  # of a wait: whoever started the run must be told why
    is_forced: bool = False
    clears: str = ""  # the key of what it takes away
