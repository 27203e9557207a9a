"""The user's own checks on a table: a query for the rows that fail, a reference, or a total that must agree."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fullcount.project.base import Mistake, Name, Section, Texts, one_or_many
from fullcount.project.inputs import Input, Inputs, Size
from fullcount.records import ROW_COUNT, SCHEMA, VALUES

ROWS = "rows"  # as a total, the number of rows
_SETTINGS = {"sql": {"inputs"}, "references": {"column", "window"}, "equals": {"total", "tolerance"}}


class CheckSeverity(StrEnum):
    HOLD = "hold"
    WARN = "warn"


def _of_an_asset(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w*\..+", text):
        raise ValueError(f"`{text}` must name an asset and one of its columns, like customers.id.")
    return text


def _tolerance(text: str) -> str:
    with suppress(InvalidOperation):
        if (amount := Decimal(text.strip().removesuffix("%"))).is_finite() and amount >= 0:
            return text.strip()
    raise ValueError(f"`{text}` is not a tolerance. Write a share like 0.5%, or an amount like 0.01.")


def no_total(asset: str, column: str, kind: str) -> str | None:
    """Say why a column of this DuckDB type cannot be added up."""
    if not kind.startswith(("VARCHAR", "DATE", "TIME")):
        return None
    return f"{asset}.{column} is not a number, so it has no total. To count rows, write `{ROWS}`."


class OwnCheck(Section):
    """A check of your own. It needs one of `sql`, `references` and `equals`. A text is short for `sql`."""

    description: str = Field(default="", description="What it checks, as shown in Dagster.")
    severity: CheckSeverity = Field(
        default=CheckSeverity.HOLD, description="Whether a failure holds the partition or only warns."
    )
    sql: str | None = Field(default=None, description="A query or a `.sql` file that returns the failing rows.")
    inputs: Inputs = Field(default=(), description="With `sql`: the other tables that it reads.")
    column: Texts = Field(default=(), description="With `references`: the columns of this table to look up.")
    references: Annotated[tuple[Annotated[str, AfterValidator(_of_an_asset)], ...], BeforeValidator(one_or_many)] = (
        Field(default=(), description="Where each value of `column` must be found, as `ASSET.COLUMN`; nulls pass.")
    )
    window: Size = Field(
        default="all", description="With `references`: how many partitions of that table count, up to this one."
    )
    total: str | None = Field(
        default=None, description="With `equals`: the column of this table to add up, or `rows` to count rows."
    )
    equals: Annotated[str, AfterValidator(_of_an_asset)] | None = Field(
        default=None,
        description="The `ASSET.COLUMN` or `ASSET.rows` whose total over the same period must be the same.",
    )
    tolerance: Annotated[str, AfterValidator(_tolerance)] = Field(
        default="0",
        description="With `equals`: the difference allowed, as a share like `0.5%` or an amount like `0.01`.",
    )

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"sql": value} if isinstance(value, str) else value

    @property
    def other_asset(self) -> str | None:
        return next((text.partition(".")[0] for text in (*self.references, self.equals) if text), None)

    @property
    def other_columns(self) -> tuple[str, ...]:
        return tuple(text.partition(".")[2] for text in (*self.references, self.equals) if text)

    @property
    def own_columns(self) -> tuple[str, ...]:
        return (self.total,) if self.total else self.column

    @property
    def in_words(self) -> str:
        if self.description or self.sql:
            return self.description or "Its query returns no rows."
        if self.references:
            return f"Each {', '.join(self.column)} is among {', '.join(self.references)}."
        return f"The total of {self.total} equals that of {self.equals}, within {self.tolerance}."

    def reads(self, is_partitioned: Callable[[str], bool]) -> tuple[Input, ...]:
        if not (asset := self.other_asset):
            return self.inputs
        columns = self.other_columns if self.references or self.other_columns != (ROWS,) else ()
        # What is referred to may have come on any earlier day, and a hole among those is no reason to wait.
        window = {"window": self.window, "allow_gaps": True} if self.references and is_partitioned(asset) else {}
        return (Input.model_validate({"asset": asset, "columns": columns, **window}),)

    @model_validator(mode="after")
    def _tests_one_thing(self) -> Self:
        if len(kinds := [kind for kind in _SETTINGS if getattr(self, kind)]) != 1:
            raise Mistake("A check needs exactly one of `sql`, `references` and `equals`.")
        for setting in sorted(self.model_fields_set - {"description", "severity", *kinds, *_SETTINGS[kinds[0]]}):
            raise Mistake(f"`{setting}` does not go with `{kinds[0]}`.", setting)
        if len(self.column) != len(self.references) or len({text.partition(".")[0] for text in self.references}) > 1:
            raise Mistake("Give one `column` of this table for each of `references`, which must all be of one asset.")
        if self.equals and not self.total:
            raise Mistake("Say what to add up here, with `total`: a column, or `rows`.")
        return self


class Checked(Section):
    checks: dict[Name, OwnCheck] = Field(
        default_factory=dict, description="Your own checks on each partition, by name."
    )

    @model_validator(mode="after")
    def _leaves_the_usual_checks_their_names(self) -> Self:
        for name in {SCHEMA, ROW_COUNT, VALUES} & set(self.checks):
            raise Mistake(f"fullcount has a check called `{name}` already. Rename this one.", "checks", name)
        return self
