"""What is asked of a place that is exported to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from fullcount.errors import FullcountError
from fullcount.wording import listed

# Lakes skip a folder whose name starts with an underscore, so there `_partition` has this name.
LAKE_COLUMN = "partition_key"


@dataclass(frozen=True)
class Rows:
    """One partition. It can be read any number of times."""

    schema: pa.Schema
    count: int
    batches: Callable[[], Iterator[pa.Table]]


NO_ROWS = Rows(pa.schema([]), 0, lambda: iter(()))


class Target(ABC):
    """One that cannot be reached raises FullcountError. It never looks empty."""

    title: str  # says where it is, without any secret

    @abstractmethod
    def has(self, partition: str) -> bool:
        """Say whether anything stands in the partition's place."""

    @abstractmethod
    def replace(self, partition: str, rows: Rows) -> None:
        """Put the rows there in one step, and read them back."""

    @abstractmethod
    def remove(self, partition: str) -> None: ...

    @abstractmethod
    def difference(self, partition: str, rows: Rows) -> str | None:
        """Read the partition, and say how it differs from the rows."""

    @abstractmethod
    def stamps(self, partitions: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
        """Return for each partition something cheap that changes when its rows do. An empty stamp proves nothing."""

    def refuse_mixed_columns(self, partition: str, written: Mapping[str, str], rows: Rows) -> None:  # noqa: B027
        """For a target with no schema of its own: the partition was the last to be written, with these columns."""


def types_of(schema: pa.Schema) -> dict[str, str]:
    return {field.name: str(field.type) for field in schema}


def refuse_other_columns(title: str, there: Mapping[str, str], ours: Mapping[str, str], way_out: str) -> None:
    """Only a new column may differ."""
    faults = [
        f"{name} is {kind} there, and {ours[name]} here" if name in ours else f"{name} is there, but is not exported"
        for name, kind in there.items()
        if ours.get(name) != kind
    ]
    if faults:
        raise FullcountError(f"The columns of {title} differ: {listed(faults)}. Nothing was written. {way_out}")


def require_exact(title: str, difference: str | None) -> None:
    if difference:
        raise FullcountError(
            f"{title} cannot keep these rows exactly, so it was left as it was. Read back, {difference}. "
            "Give the column a type there that fits, or convert it in a dataset."
        )


def refuse_nested(fields: Iterable[pa.Field], where: str) -> None:
    kinds = pa.types
    tests = (kinds.is_integer, kinds.is_floating, kinds.is_decimal, kinds.is_boolean, kinds.is_string)
    for field in fields:
        if not any(test(field.type) for test in (*tests, kinds.is_date, kinds.is_time, kinds.is_timestamp)):
            raise FullcountError(
                f"The column {field.name} has the type {field.type}, which cannot be exported to {where}. "
                "Leave it out with `columns`, or cast it to text in a dataset."
            )
