"""Count equal rows of a stored table by their 64-bit hashes, in flat memory and one pass.

A GROUP BY under a memory limit gives up on a hundred million keys.
"""

import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fullcount.store.sql import parquet_scan, shared_connection

_BATCH = 2_000_000  # hashes; a table with no more stays in memory
_BUCKETS = 256
_STARTS = np.arange(_BUCKETS, dtype=np.uint64) << np.uint64(56)
# DuckDB would keep the file's bytes in memory, though each is read once.
SETTINGS: dict[str, Any] = {"threads": 1, "enable_external_file_cache": False}


class Counted(NamedTuple):
    hashes: NDArray[np.uint64]  # distinct
    counts: NDArray[np.intp]


def counted_hashes(table: Path, columns: str, scratch: Path, condition: str = "true") -> Iterator[Counted]:
    """Yield each hash of the columns with its number of rows, in portions that share no hash."""
    query = f"SELECT hash({columns}) FROM {parquet_scan([str(table)])} WHERE {condition}"
    with shared_connection("UTC", **SETTINGS).cursor() as cursor:
        batches = (np.sort(batch[0].to_numpy()) for batch in cursor.sql(query).to_arrow_reader(_BATCH))
        first, second = next(batches, np.empty(0, np.uint64)), next(batches, None)
        if second is None:
            yield _counted(first)
            return
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            buckets = [Path(folder, str(number)) for number in range(_BUCKETS)]
            for ordered in chain([first, second], batches):
                # Counted before they are written, so that one key on every row cannot fill its bucket.
                hashes, counts = _counted(ordered)
                pairs = np.column_stack([hashes, counts.astype(np.uint64)])
                for bucket, share in zip(buckets, np.split(pairs, hashes.searchsorted(_STARTS[1:])), strict=True):
                    with bucket.open("ab") as file:
                        share.tofile(file)
            yield from map(_merged, buckets)


def _counted(ordered: NDArray[np.uint64]) -> Counted:
    firsts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]])[: len(ordered)])
    return Counted(ordered[firsts], np.diff(firsts, append=len(ordered)))


def _merged(bucket: Path) -> Counted:
    pairs = np.fromfile(bucket, np.uint64).reshape(-1, 2)
    hashes, positions = np.unique(pairs[:, 0], return_inverse=True)
    return Counted(hashes, np.bincount(positions, pairs[:, 1]).astype(np.intp))
