"""What a task reads, what it yields, and what the ledger keeps of each attempt."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from fullcount.digests import digest_of, digest_of_text

SCHEMA, ROW_COUNT, VALUES = "schema", "row_count", "values"
PARTITION_COLUMN = "_partition"


class Status(StrEnum):
    PUBLISHED = "published"
    HELD = "held"
    FAILED = "failed"
    WAITING = "waiting"  # on a control edge
    ABSENT = "absent"  # skipped, retracted or ruled out by a branch: nothing is served, nothing is awaited


class Work(StrEnum):
    """How an attempt came by its result."""

    BUILT = "built"
    REAUDITED = "re-audited"
    REJUDGED = "judged again"  # it was held, and a decision or the feed's history has changed since
    REUSED = "reused"
    NONE = "none"


@dataclass(frozen=True)
class Artifact:
    name: str  # the content's SHA-256, and a suffix
    size: int
    columns: tuple[tuple[str, str], ...] = ()  # name and Arrow type, for a table

    @property
    def digest(self) -> str:
        return self.name.partition(".")[0]

    @property
    def layout(self) -> str:
        """Equal for tables with the same columns, which can be read as one without a look at each."""
        return digest_of(self.columns)[:12]


class Pin(NamedTuple):
    """One published partition, as a task's input."""

    asset: str
    partition: str
    artifact: str
    rows: int
    layout: str


@dataclass(frozen=True)
class Pinned:
    """All that one declared input resolved to."""

    name: str  # as the task knows it
    asset: str
    pins: tuple[Pin, ...]
    gaps: tuple[str, ...] = ()  # partitions of the window that are allowed to be absent, and are
    metadata: dict[str, Any] = field(default_factory=dict)  # the values that were asked for, of the newest partition

    @property
    def digest(self) -> str:
        pins = " ".join([f"{pin.partition} {pin.artifact}" for pin in self.pins])
        return digest_of([pins, self.metadata]) if self.metadata else digest_of_text(pins)

    @property
    def rows(self) -> int:
        return sum(pin.rows for pin in self.pins)


@dataclass(frozen=True)
class Source:
    """A delivered file, as a feed's input."""

    path: str
    digest: str
    size: int
    stamp: str  # changes when the file does; empty if the file was too new for that to be sure


@dataclass(frozen=True)
class Problem:
    """One reason to hold a partition, or only to warn of it."""

    check: str
    message: str
    acceptable: bool = False  # whether a person may overrule it with `fullcount accept`
    is_warning: bool = False


@dataclass(frozen=True)
class FailingRow:
    place: str  # "results.csv line 12", or "row 12" of a dataset
    column: str
    value: str | None
    cause: str


@dataclass(frozen=True)
class Profile:
    """The measurements of a feed's partition that are compared with the feed's history."""

    filled: dict[str, int] = field(default_factory=dict)  # non-null values, by column
    segments: dict[str, dict[str, int]] = field(default_factory=dict)  # rows, by column and value
    repeated_rows: int = 0  # rows equal to an earlier one; counted only where no key rules them out
    parts: dict[str, int] = field(default_factory=dict)  # rows, by file name
    had_manifest: bool = False
    is_open_ended: bool = False  # the last line has no line end
    copies: int = 1  # every row is there a multiple of this many times
    rows_digest: str = ""  # equal for equal rows, whatever their format and partition
    sketch: str = ""  # what is inside the partition, in a form of bounded size that only the checks read
    part_digests: dict[str, str] = field(default_factory=dict)  # by file name, if there are several


@dataclass(frozen=True)
class Result:
    """What a task yields: its output, and all that can be said of it without the ledger."""

    artifact: Artifact | None = None
    content: str = ""  # identifies what was delivered or computed, whatever it is called
    rows_in: int = 0
    rows_out: int = 0
    skipped: dict[str, int] = field(default_factory=dict)  # lines, by reason
    quarantined: int = 0
    quarantine: Artifact | None = None
    ignored_columns: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    failing_rows: tuple[FailingRow, ...] = ()
    profile: Profile = field(default_factory=Profile)
    details: dict[str, Any] = field(default_factory=dict)  # small JSON values, shown as metadata


@dataclass(frozen=True)
class Attempt:
    asset: str
    partition: str
    run_id: str
    status: Status
    started_at: datetime
    work: Work = Work.NONE
    key: str = ""  # of the computation
    key_parts: dict[str, str] = field(default_factory=dict)
    audit_key: str = ""  # of the checks
    branch_key: str = ""  # of its branch's condition and evidence
    inputs: tuple[Pinned, ...] = ()
    sources: tuple[Source, ...] = ()
    result: Result = field(default_factory=Result)
    problems: tuple[Problem, ...] = ()  # the result's and the history's, less those accepted
    warnings: tuple[Problem, ...] = ()  # these hold nothing
    note: str = ""  # why it failed, waits or is absent; or who accepted it
    evidence: dict[str, Any] = field(default_factory=dict)  # what the verdict rested on
    retried: tuple[str, ...] = ()  # the errors of earlier tries
    seconds: float = 0.0
    peak_memory: int = 0  # bytes
    id: int = 0  # given by the ledger

    @property
    def reasons(self) -> list[str]:
        notes = [self.note] if self.note and self.status is not Status.PUBLISHED else []
        return [problem.message for problem in self.problems] + notes

    @property
    def can_be_accepted(self) -> bool:
        return self.status is Status.HELD and bool(self.result.artifact) and all(p.acceptable for p in self.problems)


class Head(NamedTuple):
    """Where one partition stands: its newest attempt, and the attempt that readers are served."""

    asset: str
    partition: str
    attempt_id: int
    status: str
    key: str
    audit_key: str
    content: str
    served_id: int | None
    served_artifact: str | None
    served_content: str | None
    served_rows: int | None
    served_layout: str | None
    served_at: float | None
    branch_key: str = ""
    warnings: str = ""  # of the newest attempt, one on each line

    @property
    def served(self) -> Pin | None:
        if self.served_artifact is None:
            return None
        return Pin(self.asset, self.partition, self.served_artifact, self.served_rows or 0, self.served_layout or "")
