"""What a task reads, what it yields, and what the ledger keeps of each attempt."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from fullcount.digests import digest_of

SCHEMA, ROW_COUNT, VALUES = "schema", "row_count", "values"
PARTITION_COLUMN = "_partition"
VERSION_COLUMN = "_model_version"
# The content of a partition that was withdrawn with its input. The next run may build it again without that input.
UNDECIDED = "undecided"
THE_SOURCE = "the source"  # stands for a file's path where rows are fetched
NOT_FETCHED = "It has not been read from the source yet."
DRIFTED = "It has been changed in"  # starts the note of an export that differs from what was written
OPEN = "open "  # before the digest of what was fetched before its period had ended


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
    column_digests: tuple[str, ...] = ()  # of each column's values, however they were written
    known_as: str = ""  # the name under which these rows were read before tables had such digests

    @property
    def rows_digest(self) -> str:
        return digest_of([self.columns, self.column_digests])[:32] if self.column_digests else ""

    @property
    def identity(self) -> str:
        """What those who read it go by."""
        return self.known_as or self.rows_digest or self.name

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
    # Of the rows and columns that are read, and of that metadata. On record it is among the parts of the key.
    digest: Annotated[str, Field(exclude=True)] = ""
    is_past: bool = False  # it is an earlier version on purpose, so it need not be the one that is served

    @property
    def rows(self) -> int:
        return sum(pin.rows for pin in self.pins)

    @property
    def is_table(self) -> bool:
        return not self.pins or self.pins[0].artifact.endswith(".parquet")


@dataclass(frozen=True)
class Part:
    """What was read from one delivered file, and where it is stored."""

    path: str
    digest: str
    size: int
    content: str  # the digest of what it holds, if it is packed
    rows: int
    first_row: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    quarantined: int = 0
    first_quarantined: int = 0
    ignored_columns: tuple[str, ...] = ()
    # Its rows as they were read. In a result these are left out, unless its own table has them converted.
    table: Artifact | None = None
    quarantine: Artifact | None = None
    reading: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Fetched:
    """One partition's rows as a database or a function gave them, in a run's scratch folder."""

    file: str
    rows: int
    absent: tuple[str, ...] = ()  # declared columns that the source lacks
    ignored_columns: tuple[str, ...] = ()
    stated_rows: int | None = None
    undated_rows: int = 0  # of the whole source: they belong to no partition


@dataclass(frozen=True)
class Source:
    """A delivered file, or what was fetched in place of one, as a feed's input."""

    path: str
    digest: str
    size: int
    stamp: str  # changes when the file does; empty if the file was too new for that to be sure
    is_gone: bool = False  # it has left the inbox
    # What is stored under its name, if it is gone. This is for the task, and is not put on record.
    part: Annotated[Part | None, Field(exclude=True)] = None
    fetched: Annotated[Fetched | None, Field(exclude=True)] = None

    @property
    def is_lost(self) -> bool:
        return self.is_gone and not (self.part and self.part.digest == self.digest)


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
    own_failures: dict[str, tuple[FailingRow, ...]] = field(default_factory=dict)  # by the user's own check
    profile: Profile = field(default_factory=Profile)
    details: dict[str, Any] = field(default_factory=dict)  # small JSON values, shown as metadata
    looked_at: dict[str, str] = field(default_factory=dict)  # digests of what its code saw outside its inputs
    was_done_before: bool = False  # its task found nothing left to do
    parts: tuple[Part, ...] = ()  # of a feed; left out if they follow from its one file
    reading: dict[str, str] = field(default_factory=dict)  # the settings that gave a feed's values their meaning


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
    work_key: str = ""  # an earlier key for the same work, to which approvals and effects stay bound
    declared_key: str = ""  # of the settings that a feed's stored history must follow
    is_interim: bool = False  # it only brings what is served into line with a new declaration
    seen_id: int = 0  # the newest attempt of any input when it was planned
    branch_key: str = ""  # of its branch's condition and evidence
    inputs: tuple[Pinned, ...] = ()
    checked: Annotated[tuple[Pinned, ...], Field(exclude=True)] = ()  # what its own checks read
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
    def was_fetched(self) -> bool:
        return any(source.path == THE_SOURCE for source in self.sources)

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
    declared_key: str = ""
    looked_at: str = ""  # the newest attempt's, in JSON
    served_identity: str | None = None
    served_seen_id: int | None = None

    @property
    def is_absent_for_good(self) -> bool:
        return self.status == Status.ABSENT and self.content != UNDECIDED

    @property
    def served(self) -> Pin | None:
        if self.served_artifact is None:
            return None
        return Pin(self.asset, self.partition, self.served_artifact, self.served_rows or 0, self.served_layout or "")
