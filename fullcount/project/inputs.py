"""Data edges: which partitions of which asset a task reads."""

from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from fullcount.periods import Cadence
from fullcount.project.base import Key, Mistake, Name, Section, Texts, one_or_many
from fullcount.project.release import release_of

_LONGEST_WINDOW = 20_000


def _size(value: Any) -> int | Literal["all"]:
    if value == "all":
        return "all"
    if not str(value).isdecimal() or int(value) < 1:
        raise ValueError(f"`{value}` is not a window. Give a number of partitions, or `all`.")
    if int(value) > _LONGEST_WINDOW:
        raise ValueError(f"A window may have at most {_LONGEST_WINDOW:,} partitions. For every one, write `all`.")
    return int(value)


Size = Annotated[int | Literal["all"], PlainValidator(_size)]


class Window(Section):
    """Which partitions are read."""

    window: Size | None = Field(
        default=None,
        description="How many partitions to read, counting back from the last one that may be read; or `all`.",
    )
    first: Key | None = Field(default=None, alias="from", description="A fixed first partition.")
    last: Key | None = Field(
        default=None, alias="to", description="A fixed last partition, which may be later than the one being built."
    )
    allow_gaps: bool = Field(
        default=False, description="Go ahead without partitions that are held or missing, instead of waiting for them."
    )

    @property
    def size(self) -> int | None:
        return self.window if isinstance(self.window, int) else None

    @property
    def follows_partition(self) -> bool:
        """Whether a partitioned task reads different partitions for each of its own."""
        return not self.last

    @property
    def grows(self) -> bool:
        """Whether it starts at a fixed partition. Such an input gives a task no cadence."""
        return self.window == "all" or bool(self.first)

    @model_validator(mode="after")
    def _has_one_start(self) -> Self:
        if self.window and self.first:
            raise Mistake("Give `window` or `from`, not both.", "window")
        if self.first and self.last and self.first[: len(self.last)] > self.last:
            raise Mistake("`from` is after `to`, so there is nothing to read.", "from")
        return self


class BoundaryWeek(StrEnum):
    """Which of two months gets the week that lies in both."""

    FIRST_DAY = "first_day"
    MOST_DAYS = "most_days"
    LAST_DAY = "last_day"


class Input(Window):
    """An asset that a task reads. A name is short for `asset`."""

    asset: Name = Field(description="The asset, or `MODEL@ALIAS` for a released model.")
    alias: Name | None = Field(default=None, alias="as", description="Another name for it inside the task.")
    columns: Texts = Field(default=(), description="The only columns to read; if unset, all.")
    metadata: Texts = Field(
        default=(),
        description="Values that its batch job recorded, which the task gets as parameters named `INPUT_NAME`.",
    )
    offset: int = Field(
        default=0,
        ge=-_LONGEST_WINDOW,
        description="How many partitions to shift by: -1 reads the one before, and moves a window too.",
    )
    boundary_week: BoundaryWeek | None = Field(
        default=None, description="Which month gets a week that lies in two; required to build months from weeks."
    )
    as_of: Literal["partition"] | None = Field(
        default=None, description="Read a feed without partitions as it was when the period ended."
    )
    champion: Name | None = Field(default=None, description="The model's alias, which `MODEL@ALIAS` fills in for you.")

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        value = {"asset": value} if isinstance(value, str) else value
        if isinstance(value, dict) and "@" in str(value.get("asset")):
            model, _, alias = value["asset"].partition("@")
            return {"as": model, **value, "asset": release_of(model), "champion": alias}
        return value

    @model_validator(mode="after")
    def _looks_back(self) -> Self:
        if self.offset > 0:
            raise Mistake(
                f"A positive offset would read later partitions. To look back, write `offset: -{self.offset}`.",
                "offset",
            )
        if self.offset and self.last:
            raise Mistake("`to` already says where the window ends. Remove it or `offset`.", "offset")
        return self

    @property
    def is_own_period(self) -> bool:
        """Whether a partitioned task reads just its own stretch of time, or one like it at an offset."""
        return self.follows_partition and not (self.size or self.grows)

    @property
    def name(self) -> str:
        return self.alias or self.asset

    @property
    def ends_before(self) -> "tuple[Input, int] | None":
        """The input of the same task whose window this one must stay out of, and by how many periods."""
        return None

    @property
    def starts_late(self) -> bool:
        """Whether it is meant to leave out the oldest partitions."""
        return bool(self.size)

    @property
    def ends_early(self) -> bool:
        """Whether it is meant to leave out the newest."""
        return False

    @property
    def moves_every(self) -> Cadence | None:
        """If it is given, a rolling window moves only when such a period has ended."""
        return None


Inputs = Annotated[tuple[Input, ...], BeforeValidator(one_or_many)]
