"""What each of a feed's deliveries means, and the table of the state that they add up to."""

from datetime import timedelta
from enum import StrEnum
from typing import Any, Self

from pydantic import Field, model_validator

from fullcount.periods import Calendar
from fullcount.project.asset import Asset, Kind
from fullcount.project.base import Location, Mistake, Section, Texts
from fullcount.project.dataset import Dataset
from fullcount.project.inputs import Input

CURRENT = Kind("dataset", is_table=True)
DELIVERED_COLUMN = "_delivered"  # the partition that a row of the current state came in


class Meaning(StrEnum):
    EVENTS = "events"  # the period's own rows
    SNAPSHOT = "snapshot"  # the whole table
    CHANGES = "changes"  # the rows that are new or altered
    CUMULATIVE = "cumulative"  # all rows since the month, or another period, began
    ROLLING = "rolling"  # the rows of the last so many periods


class Resets(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    YEAR = "year"
    NEVER = "never"

    def may_fall_between(self, calendar: Calendar, earlier: int, later: int) -> bool:
        """A file may be named for the day after its last, and so begin again late. A week may start on Sunday."""
        first, last = (calendar.start(period).astimezone(calendar.zone) for period in (earlier - 1, later))
        spelling = {"day": "%F", "week": "%G %V", "month": "%Y %m", "year": "%Y"}.get(self, "")
        return first.strftime(spelling) != (last + timedelta(self is Resets.WEEK)).strftime(spelling)


_BY_SIZE = ("volume", "gaps", "rosters")
# The comparisons with history that would hold a sound delivery.
UNSUITED: dict[str, tuple[str, ...]] = {
    Meaning.SNAPSHOT: ("resent",),
    Meaning.CHANGES: _BY_SIZE,
    Meaning.CUMULATIVE: _BY_SIZE,
}
_ONLY_FOR = {
    "resets": Meaning.CUMULATIVE,
    "date_column": Meaning.ROLLING,
    "order_by": Meaning.CHANGES,
    "deleted_when": Meaning.CHANGES,
}


class Delivery(Section):
    """What each of a feed's files holds. One word is short for `kind`."""

    kind: Meaning = Field(
        default=Meaning.EVENTS, description="How the rows of a file relate to those of earlier files."
    )
    current: bool = Field(
        default=True, description="Whether to build the table `FEED_current`, which has each row once."
    )
    resets: Resets = Field(
        default=Resets.MONTH,
        description="For `cumulative`: when the file starts afresh, which it may do one file late.",
    )
    date_column: str | None = Field(
        default=None,
        description="For `rolling`: the column by which the window moves; if unset, the feed's `date_column`.",
    )
    order_by: Texts = Field(
        default=(), description="For `changes`: the `key` columns that order several changes of one row within a file."
    )
    deleted_when: str | None = Field(
        default=None, description="For `changes`: a SQL condition that marks a change as a deletion."
    )

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"kind": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _settings_suit_the_kind(self) -> Self:
        for name, kind in _ONLY_FOR.items():
            if name in self.model_fields_set and self.kind is not kind:
                raise Mistake(f"`{name}` is only for `kind: {kind}`.", name)
        if self.kind is Meaning.ROLLING and not self.date_column:
            raise Mistake("A rolling extract needs the `date_column` by which its window moves.")
        return self


class CurrentState(Dataset):
    """The dataset that a feed brings with it."""

    delivery: Delivery = Field(default_factory=Delivery)
    identity: Texts = ()  # the columns that say which row is which


def current_state(feed: str, at: Location, delivery: Delivery, key: tuple[str, ...], **settings: Any) -> Asset:
    """A later delivery makes up for a missing one, unless each has only the changes."""
    window = 1 if delivery.kind is Meaning.SNAPSHOT else "all"
    read = Input.model_validate({"asset": feed, "window": window, "allow_gaps": delivery.kind is not Meaning.CHANGES})
    spec = CurrentState.model_construct(
        description=f"The state that the deliveries of {feed} add up to.",
        inputs=(read,),
        min_rows=0,
        delivery=delivery,
        identity=tuple(name for name in key if name not in delivery.order_by),
        **settings,
    )
    return Asset(f"{feed}_current", CURRENT, spec, at, (read,), input_setting=None)
