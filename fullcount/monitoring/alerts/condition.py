"""Something that is wrong now, and the alert that stands for it until it is mended."""

from dataclasses import dataclass, field
from enum import StrEnum

from fullcount.project.graph import Project
from fullcount.project.monitoring import Severity
from fullcount.secrecy import without_secrets
from fullcount.wording import listed


class Trouble(StrEnum):
    """Each has a section of this name in the runbook."""

    HELD = "held"
    FAILED = "failed"
    QUARANTINED = "quarantined"
    WARNED = "warned"
    WAIVED = "waived"
    LATE = "late"
    BEHIND = "behind"
    RUN_FAILED = "run_failed"
    RUN_SLOW = "run_slow"
    WAITING = "waiting"
    DRIFT = "drift"
    REGISTRY = "registry"
    SERVING = "serving"
    BREACH = "breach"
    EFFECT = "effect"
    SCHEDULER = "scheduler"
    STORE = "store"
    LEDGER = "ledger"
    PROJECT_FILE = "project_file"
    CHANNEL = "channel"
    PING = "ping"


# A look at the ledger does not show these, so it may not take them for mended.
WATCHDOG_ONLY = frozenset({Trouble.SCHEDULER, Trouble.STORE, Trouble.LEDGER, Trouble.PROJECT_FILE, Trouble.PING})
_OF_THE_DATA = (
    Trouble.HELD,
    Trouble.FAILED,
    Trouble.LATE,
    Trouble.BEHIND,
    Trouble.STORE,
    Trouble.LEDGER,
    Trouble.DRIFT,
)


@dataclass(frozen=True, kw_only=True)
class Condition:
    kind: Trouble
    asset: str = ""  # none, if it is about the whole project
    severity: Severity = Severity.ERROR
    title: str  # never holds text from a file, since some services do not escape titles
    lines: tuple[str, ...]  # what happened
    action: str = ""
    recovery: str  # the title of the message that says that it is over
    items: tuple[str, ...] = ("",)  # a new one is news; a change of wording is not
    recheck: tuple[str, ...] = ()  # partitions that the next look must not leave out
    also_for: tuple[str, ...] = ()  # owners besides the asset's own
    grew_at: float | None = None  # when a run that is still at work last added an item
    is_of_the_past: bool = False  # it concerns only old partitions
    found_by: tuple[str, ...] = ()  # for a fault of the set-up: the command, and the version of the project file

    def __post_init__(self) -> None:
        # An error's text may quote a connection string.
        object.__setattr__(self, "lines", tuple(map(without_secrets, self.lines)))

    @property
    def headline(self) -> str:
        return f"Alert ({self.severity}): {self.title}."

    @property
    def in_words(self) -> str:
        return " ".join([self.headline, *self.lines, self.action])

    @property
    def key(self) -> tuple[Trouble, str]:
        return self.kind, self.asset


@dataclass(frozen=True)
class Alert:
    id: str
    condition: Condition
    opened_at: float
    told: dict[str, list[str]] = field(default_factory=dict)  # items, by channel
    revision: int = 0
    resolved_at: float | None = None


def owners_of(project: Project, condition: Condition) -> list[str]:
    """What concerns the whole project concerns each owner in it."""
    assets = [project.assets[condition.asset]] if condition.asset in project.assets else project.assets.values()
    owners = [asset.spec.owner or project.settings.owner for asset in assets]
    whole = [] if condition.asset else [project.settings.owner]
    return list(dict.fromkeys(filter(None, [*whole, *owners, *condition.also_for])))


def affected_by(project: Project, condition: Condition) -> str:
    if condition.asset not in project.assets:
        return "the whole project"
    return listed(project.with_downstream([condition.asset]), 10)


def doubted_by(project: Project, condition: Condition) -> list[str]:
    """Return the assets whose newest numbers it puts in doubt. A candidate that is turned down was never served."""
    asset = project.assets.get(condition.asset)
    if condition.kind not in _OF_THE_DATA or condition.is_of_the_past or (asset and asset.kind.judges_candidates):
        return []
    return project.with_downstream([asset.name]) if asset else list(project.assets)
