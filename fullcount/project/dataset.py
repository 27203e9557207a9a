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
    """How rows out relate to the rows of one input."""

    of: str | None = None  # default: the first input
    at_least: Share = 0
    at_most: Ratio | None = Field(default=None, gt=0)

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
    """The settings of any asset that runs the user's code."""

    params: Parameters = Field(default_factory=dict)
    seed: int = Field(default=0, ge=0, lt=2**31)
    reads: Texts = ()  # files that Python code opens; their digests are part of the key
    uses: Annotated[tuple[Use, ...], BeforeValidator(one_or_many)] = ()

    @property
    def is_reusable(self) -> bool:
        """Random numbers are seeded, but nothing pins the clock or the network."""
        return self.cache and not {Use.CLOCK, Use.NETWORK} & set(self.uses)


class Dataset(Computed, Compared, Checked):
    sql: str | None = None
    python: Reference | None = None
    job: Job | None = None
    inputs: Inputs = ()
    every: Cadence | None = None
    partial: bool = False  # whether a period is built that its inputs cover only in part
    rows: RowRule | None = None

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
