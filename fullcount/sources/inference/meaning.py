"""Tell from the newest files whether each is a snapshot, adds to the one before it, or is a rolling window."""

from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fullcount.errors import BadInput
from fullcount.periods import Calendar
from fullcount.project.columns import TIME_TYPES
from fullcount.project.delivery import Meaning, Resets
from fullcount.project.feed import Feed
from fullcount.sources.inference.delivery import Delivery
from fullcount.sources.readers.files import read_file
from fullcount.sources.readers.rows import Tally
from fullcount.store.sql import shared_connection

_COMPARED, _FEWEST_PAIRS, _FEWEST_ROWS = 9, 3, 10
_MOST_BYTES = 64 << 20  # of one partition's files
_SOME, _MOST = 0.3, 0.7  # of a file's rows, that are in the next one too


class _Seen(NamedTuple):
    period: int
    rows: NDArray[np.uint64]  # a hash of each
    times: dict[str, NDArray[np.datetime64]]


def meaning_of(feed: Feed, folder: Path, delivery: Delivery) -> dict[str, Any] | None:
    """Return the feed's `delivery`, or None if each file has its own period's rows."""
    if not (calendar := delivery.calendar):
        return None
    pairs = []
    for later, earlier in pairwise(islice(_newest_first(feed, folder, delivery), _COMPARED)):
        pairs.append((earlier, later))
        if len(pairs) == 2 and all(_share_kept(*pair) < _SOME for pair in pairs):
            return None
    if len(pairs) < _FEWEST_PAIRS:
        return None
    if resets := _resets(pairs, calendar):
        return {"kind": Meaning.CUMULATIVE.value} | ({} if resets is Resets.MONTH else {"resets": resets.value})
    for name in pairs[0][0].times:
        if all(_rolls(name, *pair) for pair in pairs) and 2 * sum(_moves(name, *pair) for pair in pairs) > len(pairs):
            return {"kind": Meaning.ROLLING.value, "date_column": name}
    return {"kind": Meaning.SNAPSHOT.value} if sum(_share_kept(*pair) < _MOST for pair in pairs) <= 1 else None


def _resets(pairs: list[tuple[_Seen, _Seen]], calendar: Calendar) -> Resets | None:
    breaks = [(old.period, new.period) for old, new in pairs if _share_kept(old, new) < 1]
    if 2 * sum(len(new.rows) > len(old.rows) and _share_kept(old, new) == 1 for old, new in pairs) <= len(pairs):
        return None
    choices = (Resets.MONTH, Resets.WEEK, *([Resets.DAY] if calendar.cadence == "hour" else []))
    return next((one for one in choices if all(one.may_fall_between(calendar, *at) for at in breaks)), None)


def _moves(name: str, old: _Seen, new: _Seen) -> bool:
    return bool(new.times[name].min() > old.times[name].min())


def _rolls(name: str, old: _Seen, new: _Seen) -> bool:
    overlap = old.rows[old.times[name] > new.times[name].min()]
    return _share_kept(old, new) >= _SOME and bool(np.isin(overlap, new.rows).all())


def _share_kept(old: _Seen, new: _Seen) -> float:
    return float(np.isin(old.rows, new.rows).mean())


def _newest_first(feed: Feed, folder: Path, delivery: Delivery) -> Iterator[_Seen]:
    """It ends at a partition that shows nothing: few rows, or rows that are so alike that they recur by chance."""
    assert delivery.calendar
    dated = [name for name, column in feed.columns.items() if column.type in TIME_TYPES]
    for key, paths in reversed(delivery.partitions.items()):
        try:
            if sum((folder / path).stat().st_size for path in paths) > _MOST_BYTES:
                return
            batches = [batch.table for path in paths for batch in read_file(folder / path, feed, Tally())]
        except (BadInput, OSError):
            continue
        if sum(map(len, batches)) < _FEWEST_ROWS:
            return
        table = pa.concat_tables(batches)
        with shared_connection().cursor() as cursor:
            cursor.register("file", table.rename_columns([f"c{at}" for at in range(table.num_columns)]))
            rows = cursor.sql("SELECT hash(*COLUMNS(*)) FROM file").to_arrow_table()[0].to_numpy()
        if len(np.unique(rows)) < 0.9 * len(rows):
            return
        yield _Seen(delivery.calendar.period_of(key), rows, {name: table[name].to_numpy() for name in dated})
