"""What every reader yields."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fullcount.errors import BadInput

Numbers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Blocks = Iterator[tuple[bytes, Numbers]]  # of whole lines, each with the offsets after them
_MOST_EXAMPLES = 12


class Ambiguous(BadInput):
    """A file that can be read in two ways. `setting` would settle it, most likely with the value `answer`."""

    def __init__(self, message: str, setting: str = "", answer: Any = None, *, is_proven: bool = False) -> None:
        super().__init__(message)
        self.setting, self.answer = setting, answer
        self.is_proven = is_proven  # the file itself bears the answer out, as by a sum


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
    whole: Callable[[int], list[str]] | None = None  # all the cells of a row, where the format has other lines too
    after_blank: Sequence[int] = ()  # the rows that follow a blank line
    labels: Sequence[str] = ()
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
    examples: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # by reason: the place and the text
    sums: dict[str, bool] = field(default_factory=dict)  # by column: whether the total row agrees with the rows
    ignored_columns: list[str] = field(default_factory=list)
    stated_rows: int | None = None  # by the file itself
    stated_by: str = "its trailer"
    is_open_ended: bool = False  # the last line of a text file has no line end
    content: str | None = None  # the digest of what an archive holds

    def skip(self, reason: str, where: str, cells: Sequence[str], lines: int = 1) -> None:
        self.skipped.update({reason: lines} if lines else {})
        if any(map(str.strip, cells)) and len(examples := self.examples.setdefault(reason, [])) < _MOST_EXAMPLES:
            examples.append((where, " | ".join(cell.strip()[:200] for cell in cells[:200] if cell.strip())))


def place(file: str, line: int) -> str:
    """Rows inside a JSON document are counted, and their file is written like orders.json[data]."""
    return f"{file} line {line:,}" if file and not file.endswith("]") else f"{file} row {line:,}".lstrip()
