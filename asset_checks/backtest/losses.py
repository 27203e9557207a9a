"""The shapes that a loss takes. Each gives a partition's losses of that shape, from the smallest up."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

SHARES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)
Mask = NDArray[np.bool_]


class Loss(NamedTuple):
    rows: int
    lost: Callable[[], Mask]


def _at_the_end(rows: int, lost: int, seed: int) -> Mask:
    return np.arange(rows) >= rows - lost


def _at_the_start(rows: int, lost: int, seed: int) -> Mask:
    return np.arange(rows) < lost


def _in_the_middle(rows: int, lost: int, seed: int) -> Mask:
    mask, start = np.zeros(rows, bool), 1 + int(np.random.default_rng(seed).random() * (rows - lost - 1))
    mask[start : start + lost] = True
    return mask


def _scattered(rows: int, lost: int, seed: int) -> Mask:
    return np.random.default_rng(seed).permutation(rows) < lost


BY_PLACE = {
    "cut at the end": _at_the_end,
    "cut at the start": _at_the_start,
    "hole in the middle": _in_the_middle,
    "scattered": _scattered,
}


def by_place(shape: str, rows: int, seed: int) -> Sequence[Loss]:
    sizes = sorted({max(round(share * rows), 1) for share in SHARES})
    return [Loss(lost, partial(BY_PLACE[shape], rows, lost, seed)) for lost in sizes if lost < rows]


def by_value(column: pa.ChunkedArray) -> Sequence[Loss]:
    """All the rows of one sender or place are lost: of the smallest that has each share."""
    values, counts = column.drop_null().value_counts().flatten()
    ranked = sorted(zip(counts.to_pylist(), range(len(values)), strict=True))
    chosen = {next((one for one in ranked if one[0] >= share * len(column)), ranked[-1]) for share in SHARES}
    return [Loss(lost, partial(_has, column, values[at])) for lost, at in sorted(chosen) if lost < len(column)]


def _has(column: pa.ChunkedArray, value: pa.Scalar) -> Mask:
    mask: Mask = pc.equal(column, value).fill_null(False).to_numpy()
    return mask
