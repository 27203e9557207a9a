"""What every reader yields."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fullcount.errors import BadInput

Numbers = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Ambiguous(BadInput):
    """A file that can be read in two ways. `setting` names what would settle it."""

    def __init__(self, message: str, setting: str = "") -> None:
        super().__init__(message)
        self.setting = setting


class Rejected(NamedTuple):
    """A record that could not be divided into the columns."""

    line: int
    cause: str
    text: str


class Fault(NamedTuple):
    """Rows of one batch that fail in the same way."""

    column: str
    cause: str  # follows the value in a message: "is not an integer"
    rows: Numbers


class WholeRow(NamedTuple):
    """A row with its undeclared columns too."""

    line: int
    cells: list[str]
    declared: dict[str, str]


@dataclass(frozen=True)
class Cells:
    """One batch as a format holds it: the declared columns that the file has, as text or typed."""

    raw: pa.Table
    lines: Numbers
    file: str = ""
    faults: Sequence[Fault] = ()
    rejected: Sequence[Rejected] = ()
    totals: Sequence[WholeRow] = ()
    last_row: WholeRow | None = None
    open_column: str | None = None  # its last value ends the file with no line end, and may be cut
    presumes_point: bool = True  # 1.234 is a fraction, unless the file shows otherwise
    read_with_point: Sequence[str] = ()  # columns that were text, and were converted on that presumption


@dataclass(frozen=True)
class Rows:
    """One batch, with the declared columns converted to their types. A value that failed to convert is null."""

    table: pa.Table
    raw: pa.Table  # the same rows before conversion
    lines: Numbers  # where each row starts; for computed rows, their numbers
    file: str = ""
    faults: list[Fault] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)


@dataclass
class Tally:
    """A reader's account of one file, complete when its last batch has been taken."""

    records: int = 0  # all but the header, counted apart from the rows that are yielded
    skipped: Counter[str] = field(default_factory=Counter)
    ignored_columns: list[str] = field(default_factory=list)
    stated_rows: int | None = None  # by a trailer in the file
    stated_by: str = "its trailer"
    is_open_ended: bool = False  # the last line of a text file has no line end
    content: str | None = None  # the digest of what an archive holds


def place(file: str, line: int) -> str:
    return f"{file} line {line:,}" if file else f"row {line:,}"
