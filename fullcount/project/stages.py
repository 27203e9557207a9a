"""What a model's stages read: windows of its rows, their labels, and other tables for training."""

from typing import Self

from pydantic import Field, model_validator

from fullcount.periods import Cadence
from fullcount.project.base import Mistake, Name, Reference, Section, Texts
from fullcount.project.inputs import Input, Window

# The names under which a model's tasks know their rows.
TRAINING_DATA, EVALUATION_DATA, REFIT_DATA = "training", "evaluation", "refit"


class Stage(Window):
    """Training or evaluation: a function, and the partitions that it gets."""

    python: Reference = Field(description="The function to call.")


class Training(Stage):
    """The training of a model."""

    inputs: Texts = Field(
        default=(), description="Other tables that the function gets by name, up to the end of the training window."
    )


class Labels(Section):
    """Where the target comes from, if it is known only after the rows."""

    asset: Name = Field(description="The table of labels, partitioned by when they arrived.")
    key: Texts = Field(min_length=1, description="The columns that match a label to its row.")
    within: int = Field(ge=0, le=10_000, description="How many partitions after its row a label may arrive.")
    default: str | None = Field(default=None, description="The target of a row that has no label by then.")
    drop_missing: bool = Field(
        default=False, description="Leave out rows that have no label by then, instead of holding the model."
    )

    @model_validator(mode="after")
    def _has_one_fate_for_a_row_without(self) -> Self:
        if self.default is not None and self.drop_missing:
            raise Mistake("Give `default` or `drop_missing`, not both.", "default")
        return self


class StageInput(Input):
    """The rows for training or for evaluation."""

    before: Input | None = None
    gap: int = 0  # periods between its end and the start of that one
    retrain: Cadence | None = None
    labels: Labels | None = None

    @property
    def ends_before(self) -> tuple[Input, int] | None:
        return (self.before, self.gap) if self.before else None

    @property
    def moves_every(self) -> Cadence | None:
        return self.retrain

    @property
    def ends_early(self) -> bool:
        return bool(self.before or self.labels)


class Companion(Input):
    """An input whose window follows from those of some stages: from the start of the first to the end of the last."""

    stages: tuple[StageInput, ...] = ()
    ahead: int = 0  # periods that it reads beyond that

    @property
    def moves_every(self) -> Cadence | None:
        return self.stages[-1].retrain

    @property
    def ends_early(self) -> bool:
        return self.name != labels_of(EVALUATION_DATA) or bool(self.stages[-1].last)

    @property
    def starts_late(self) -> bool:
        return True


def labels_of(stage: str) -> str:
    return f"{stage}_labels"


def beside(stage: str, asset: str) -> str:
    """Return the name under which a stage knows one of the other inputs of `train`."""
    return f"{stage}_input_{asset}"
