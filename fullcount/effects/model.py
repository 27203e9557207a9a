"""What an effect is, and what the protocol must be told about the outside system."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from fullcount.digests import digest_of
from fullcount.errors import FullcountError
from fullcount.project.effect import Delivery

Values = dict[str, Any]  # small JSON values, and never a secret


class State(StrEnum):
    INTENDED = "intended"  # on record, and never sent
    UNKNOWN = "unknown"  # written before each call, so a crash leaves the truth
    APPLIED = "applied"
    NOT_APPLIED = "not applied"  # it may be tried again
    REFUSED = "refused"  # fenced off by a newer intent, or given up: it is never sent again
    COMPENSATED = "compensated"


UNSETTLED = (State.INTENDED, State.UNKNOWN, State.NOT_APPLIED)
DECLARED, COMPENSATION = "declared", "compensation"  # the kinds of the user's own
WRITE, REMOVAL = "export", "export removal"  # and those of an export
GONE = "A later look did not find it."  # the note of one that was applied


class NotApplied(FullcountError):
    """Raised by `apply` when it is certain that nothing has changed, and that nothing will."""


@dataclass(frozen=True, kw_only=True)
class Intent:
    kind: str
    target: str  # the outside thing that it changes
    change: Values
    expected: Values = field(default_factory=dict)  # the state that it expects to find; the first record stands
    is_ordered: bool = False  # whether a newer intent for the target fences this one off
    asset: str = ""
    partition: str = ""
    run_id: str = ""

    @property
    def identity(self) -> str:
        return digest_of([self.kind, self.target, self.change])[:32]


@dataclass(frozen=True, kw_only=True)
class Effect(Intent):
    """An intent on record, and what has become of it."""

    id: int
    state: State
    result: Values  # what `apply` or `observe` returned
    note: str  # the last error, or how the state came to be known
    calls: int
    strays: int  # calls that may land, or have landed, out of their turn
    caller: str  # the host and process that is calling now
    busy_until: float  # until then, a look that finds nothing proves nothing
    intended_at: float
    called_at: float
    changed_at: float


@dataclass(frozen=True)
class Driver:
    """How to make one kind of change, and how to find out whether it was made."""

    apply: Callable[[Effect], Values | None]  # must not retry by itself
    observe: Callable[[Effect], Values | None] | None = None  # None if it is not there; raises if it cannot tell
    delivery: Delivery | None = None  # in place of `observe`
    call_seconds: float = 120  # the longest that `apply` can take
    landing_seconds: float = 0  # how long after a failed call its absence is still not believed

    def __post_init__(self) -> None:
        if not (self.observe or self.delivery):
            raise ValueError("An effect that cannot be observed must be at most once or at least once.")
