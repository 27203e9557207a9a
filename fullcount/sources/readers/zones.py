"""Turn the times on a local clock into instants."""

from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from fullcount.project.reading import Reading
from fullcount.sources.readers.arrays import as_mask, only
from fullcount.sources.readers.rows import Mask, Numbers
from fullcount.sources.readers.spellings import Converted

SECOND = 1_000_000
DAY = 86_400 * SECOND
INSTANT = pa.timestamp("us", "UTC")
# Converting raises Ambiguous for this cause, since a repeated time is no bad value.
REPEATED = "happens twice"
_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001 - a reading of a clock, in no zone
FIRST, LAST = ((moment - _EPOCH) // timedelta(microseconds=1) for moment in (datetime.min, datetime.max))  # noqa: DTZ901


def localized(clock: pa.Array, reading: Reading) -> Converted:
    """Take naive microseconds. Arrow's assume_timezone is not used, since it knows no summer time after 2037."""
    zone = reading.timezone or "UTC"
    if zone == "UTC" or clock.null_count == len(clock):
        return clock.cast(INSTANT), []
    is_given, local = as_mask(clock.is_valid()), clock.cast(pa.int64()).fill_null(0).to_numpy()
    before, after = _offsets(local, zone)
    is_skipped: Mask = is_given & (before < after)
    is_repeated: Mask = is_given & (before > after) & (reading.repeated_hour is None)
    instants = pa.array(local - (after if reading.repeated_hour == "second" else before), INSTANT)
    causes = [(f"does not exist in {zone}, where the clocks went forward", is_skipped), (REPEATED, is_repeated)]
    return only(instants, is_given & ~is_skipped & ~is_repeated), causes


def _offsets(local: Numbers, zone: str) -> tuple[Numbers, Numbers]:
    """Return the offsets before and after a change of the clocks. They differ only for times inside one."""
    days = pa.array(local // DAY).dictionary_encode()
    which, starts = days.indices.to_numpy(), days.dictionary.to_numpy() * DAY
    edges = np.array([(_offset(start, zone, 0), _offset(start + DAY - 1, zone, 1)) for start in starts.tolist()])
    before, after = edges[which, 0], edges[which, 1]
    if len(changing := np.flatnonzero(before != after)):
        seconds, which = np.unique(local[changing] // SECOND * SECOND, return_inverse=True)
        for fold, offsets in enumerate((before, after)):
            offsets[changing] = np.array([_offset(second, zone, fold) for second in seconds.tolist()])[which]
    return before, after


@lru_cache(maxsize=65_536)
def _offset(local: int, zone: str, fold: int) -> int:
    offset = ZoneInfo(zone).utcoffset((_EPOCH + timedelta(microseconds=local)).replace(fold=fold))
    return (offset or timedelta()) // timedelta(microseconds=1)
