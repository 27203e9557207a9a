"""What the readers of numbers and of times have in common: each reads a column's distinct spellings."""

from typing import NamedTuple, Protocol

import pyarrow as pa

from fullcount.sources.readers.rows import Mask

# Values, null where they failed, and the failures that have a cause more telling than "is not a date".
Converted = tuple[pa.Array, list[tuple[str, Mask]]]


class Clue(NamedTuple):
    """What one spelling says about the convention that its column follows."""

    allows: frozenset[str]
    is_doubtful: bool  # its value depends on which of them is meant
    at: int  # among the distinct spellings


class Spellings(Protocol):
    def clues(self) -> list[Clue]: ...

    def read(self, convention: str | None) -> Converted: ...
