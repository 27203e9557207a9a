"""Records with too few or too many fields. Empty fields after the last label do no harm, and are cut off."""

import numpy as np

from fullcount.sources.readers.header import Header
from fullcount.sources.readers.rows import Mask, Numbers
from fullcount.sources.readers.splitting import Records


class Widths:
    def __init__(self, records: Records, header: Header, is_data: Mask, may_be_short: bool) -> None:
        self._records, width = records, header.width
        separators = np.append(records.separators, len(records.data))
        first = np.searchsorted(separators, records.starts)
        self.counts: Numbers = np.searchsorted(separators, records.ends) - first + 1
        self.is_ragged: Mask = is_data & (self.counts < width) & (not may_be_short)
        self._lacking = np.maximum(width - self.counts, 0)
        # Where each record's labelled fields end.
        after_labels = separators[np.minimum(first + width - 1, len(separators) - 1)]
        self._cuts = np.where(self.counts > width, after_labels, records.ends - 1)
        is_long = is_data & (self.counts > len(header.labels))
        if not is_long.any():
            return
        is_filler = np.zeros(256, bool)
        is_filler[list(f" {records.dialect.separator}{records.dialect.quote}".encode())] = True
        filled = np.concatenate(([0], np.cumsum(~is_filler[records.codes], dtype=np.int32)))
        self.is_ragged |= is_long & (filled[records.ends - 1] > filled[self._cuts])
        if width > 1 and 2 * np.count_nonzero(is_long) < np.count_nonzero(is_data):
            # A stray separator pushes a value into a last field that is often empty, and leaves just this trace.
            last_start = separators[np.minimum(first + width - 2, len(separators) - 1)]
            has_last = filled[self._cuts] > filled[last_start]
            if (is_data & ~is_long & ~self.is_ragged & ~has_last).any():
                self.is_ragged |= is_long & has_last

    def evened(self, kept: Mask) -> bytes:
        """Return the kept records, each with just the labelled fields."""
        records = self._records
        lengths = np.column_stack(
            (self._cuts - records.starts, records.ends - 1 - self._cuts, np.ones_like(self._cuts))
        )
        is_taken = np.column_stack((kept, np.zeros_like(kept), kept))
        codes = records.codes[np.repeat(is_taken.ravel(), lengths.ravel())]
        if self._lacking[kept].any():
            ends = np.cumsum(lengths[kept, 0] + 1) - 1
            codes = np.insert(codes, np.repeat(ends, self._lacking[kept]), ord(records.dialect.separator))
        return bytes(codes.data)
