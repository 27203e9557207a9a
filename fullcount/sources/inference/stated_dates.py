"""How well the dates in the names agree with the dates inside the files."""

from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from fullcount.project.reading import Reading
from fullcount.sources.inference.dating import Dating
from fullcount.sources.inference.evidence import TIMESTAMP, Context, converted, days_between
from fullcount.sources.inference.samples import sample_or_none
from fullcount.sources.readers.rows import Ambiguous

NEAR_DAYS = 3  # a file is often named for the day after its newest row
_FILES = 12


def agreement(folder: Path, dating: Dating, reading: Reading) -> int:
    """Score the last few files by how close the nearest date in each is to the one in its name."""
    agreeing = 0
    for path, stated in sorted(dating.stated.items())[-_FILES:]:
        sample = sample_or_none(folder / path, reading)
        distances = []
        for cells in sample.columns.values() if sample else ():
            with suppress(Ambiguous):
                times = converted(pa.array(cells, pa.string()), TIMESTAMP, Context()).table[0]
                distances.append(days_between(times, stated.time.date()))
        agreeing += max([0, *(NEAR_DAYS + 1 - days for days in distances)])
    return agreeing
