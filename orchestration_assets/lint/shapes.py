"""The columns that a table will have, as far as they are known without a run."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fullcount.errors import FullcountError, suggestion
from fullcount.records import PARTITION_COLUMN


class Unbound(FullcountError):
    """A query names a column that its tables lack, or uses one as the wrong type."""


@dataclass(frozen=True)
class Shape:
    types: dict[str, str] = field(default_factory=dict)  # DuckDB's, by column
    is_complete: bool = False  # if not, the table may have more columns

    def lacking(self, names: Iterable[str], exact_case: bool = False) -> list[str]:
        spell = str if exact_case else str.lower
        present = {spell(name) for name in (*self.types, PARTITION_COLUMN)}
        return [name for name in names if spell(name) not in present]

    def advice(self, name: str) -> str:
        return suggestion(name, self.types)

    def only(self, names: Iterable[str]) -> "Shape":
        """Return what a task sees of an input with `columns:`."""
        wanted = list(names)
        if not wanted:
            return self
        types = {name.lower(): kind for name, kind in self.types.items()}
        found = {name: types[name.lower()] for name in wanted if name.lower() in types}
        return Shape(found, is_complete=not self.lacking(wanted))
