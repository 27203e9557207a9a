"""A dataset: a table computed from other assets."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from fullcount.errors import suggestion
from fullcount.periods import Cadence
from fullcount.project.asset import Asset, Declaration, Kind
from fullcount.project.base import Location, Mistake, Parameters, Ratio, Reference, Section, Share, Texts, one_or_many
from fullcount.project.checks import Checked
from fullcount.project.history import Compared
from fullcount.project.inputs import Inputs
from fullcount.project.job import Job
from fullcount.records import VERSION_COLUMN

DATASET = Kind("dataset", is_table=True, inherits_cadence=True)
JOB = Kind("dataset", is_table=True, inherits_cadence=True)


class RowRule(Section):
    """Bounds on a dataset's rows, relative to one input's. `rows: equal` sets both to 100%."""

    of: str | None = Field(default=None, description="The input to compare with; if unset, the first.")
    at_least: Share = Field(default=0, description="The fewest rows, as a share of the input's.")
    at_most: Ratio | None = Field(default=None, gt=0, description="The most rows, as a multiple of the input's.")

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        if isinstance(value, dict) and set(value) == {"equal"}:
            return {"of": value["equal"], "at_least": 1, "at_most": 1}
        if isinstance(value, str) and value != "equal":
            raise ValueError("Write `equal`, or a mapping like {at_least: 95%, of: orders}.")
        return {"at_least": 1, "at_most": 1} if value == "equal" else value

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.at_most is not None and self.at_most < self.at_least:
            raise Mistake("`at_most` is below `at_least`, so no result could pass.", "at_most")
        return self


class Use(StrEnum):
    CLOCK = "clock"
    RANDOM = "random"
    NETWORK = "network"


class Computed(Declaration):
    """What your code may see besides its inputs."""

    params: Parameters = Field(
        default_factory=dict, description="Values that SQL gets as `$NAME`, and Python as arguments."
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="The seed of random numbers.")
    reads: Texts = Field(
        default=(),
        description="Files, folders or patterns that Python code opens; a change in them rebuilds the asset.",
    )
    uses: Annotated[tuple[Use, ...], BeforeValidator(one_or_many)] = Field(
        default=(), description="What else the code may use; with `clock` or `network` its result is never reused."
    )

    @property
    def is_reusable(self) -> bool:
        """Random numbers are seeded, but nothing pins the clock or the network."""
        return self.cache and not {Use.CLOCK, Use.NETWORK} & set(self.uses)


class Dataset(Computed, Compared, Checked):
    """A table that is computed from other assets. It needs one of `sql`, `python` and `job`."""

    sql: str | None = Field(
        default=None, description="A DuckDB query or a `.sql` file, which sees each input as a table."
    )
    python: Reference | None = Field(
        default=None, description="A function that gets a pandas frame for each input, by name, and returns one."
    )
    job: Job | None = Field(default=None, description="An outside batch job that makes the table.")
    inputs: Inputs = Field(default=(), description="The assets that it reads.")
    every: Cadence | None = Field(
        default=None,
        description="The period of each partition, where a longer one rolls up; if unset, that of its inputs.",
    )
    partial: bool = Field(
        default=False,
        description="Also build a period that the inputs cover only in part, such as the one in progress.",
    )
    rows: RowRule | None = Field(default=None, description="How many rows must come out for the rows that go in.")

    @property
    def states_its_size(self) -> bool:
        return self.rows is not None or "min_rows" in self.model_fields_set

    @property
    def has_history(self) -> bool:
        """A dataset is compared with its past only if it asks for that."""
        return bool(self.model_fields_set & {"history", "segments"})

    @property
    def version_columns(self) -> dict[str, str]:
        """The column that names the version of each input like MODEL@champion."""
        names = [item.name for item in self.inputs if item.champion]
        return {name: f"{VERSION_COLUMN}_{name}" if name != names[0] else VERSION_COLUMN for name in names}

    def assets(self, name: str, at: Location) -> Iterator[Asset]:
        kind = JOB if self.job else DATASET
        yield Asset(
            name,
            kind,
            self,
            at,
            self.inputs,
            self.every,
            self.columns,
            takes_models=bool(self.python),
            takes_partial_periods=self.partial,
            checks=self.checks,
        )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if sum(map(bool, (self.sql, self.python, self.job))) != 1:
            raise Mistake("A dataset needs exactly one of `sql`, `python` and `job`.")
        names = [item.name for item in self.inputs]
        if self.job:
            recorded = [f"{item.name}_{value}" for item in self.inputs for value in item.metadata]
            self.job.check_placeholders([*self.params, *recorded, *(f"inputs.{name}" for name in names)])
        if self.rows and not names:
            raise Mistake("`rows` compares with an input, and there is none.", "rows")
        if self.rows and self.rows.of and self.rows.of not in names:
            raise Mistake(f"`{self.rows.of}` is not an input. {suggestion(self.rows.of, names)}", "rows")
        return self
