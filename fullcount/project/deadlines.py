"""A promise about when data is published, and what follows when it is broken."""

from datetime import date, timedelta
from enum import StrEnum
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from fullcount.errors import suggestion
from fullcount.periods import Cadence
from fullcount.project.base import Duration, Section, one_or_many

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
WEEKENDS, HOLIDAYS = "weekends", "holidays"


class WhenLate(StrEnum):
    """Each does what the one before it does, and more."""

    LAST_GOOD = "last_good"
    BANNER = "banner"
    BLOCK = "block"


def _day_off(text: str) -> str:
    words = (*WEEKDAYS, WEEKENDS, HOLIDAYS)
    if meant := [word for word in words if text.lower() in (word, word[:-1], word[:3])]:
        return meant[0]
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError(f"`{text}` is not a day, nor a date like 2025-12-25. {suggestion(text, words)}") from None


class FreshBy(Section):
    """A deadline. A duration is short for `delay`."""

    delay: Duration = Field(le=timedelta(days=3660), description="How long after its period closes a partition is due.")
    when_late: WhenLate = Field(
        default=WhenLate.BANNER, description="What happens to readers and to downstream assets while it is late."
    )
    days_off: Annotated[tuple[Annotated[str, AfterValidator(_day_off)], ...], BeforeValidator(one_or_many)] = Field(
        default=(),
        description="Days for which no data is due: weekdays, dates, `weekends`, or `holidays` for the feed's list.",
    )
    allow_empty: bool = Field(default=False, description="Whether a partition with no rows meets the deadline.")
    every: Cadence | None = Field(
        default=None, description="For an asset without partitions: how often it must change; if unset, daily."
    )

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"delay": value} if isinstance(value, str) else value
