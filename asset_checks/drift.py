"""How far a column has moved from the values that a model knows, as a population stability index."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import TypeAdapter

_MOST_VALUES, _MOST_LETTERS = 30, 80
_LEAST_SHARE = 0.001  # stands for none, whose logarithm is infinite
_MARGIN, _NOISE = 1.5, 4


@dataclass(frozen=True)
class Spread:
    """The shares of a column's rows in some bins. The last bin is for nulls."""

    shares: list[float]
    edges: list[float] | None = None  # of numbers. A value at an edge has its own bin, since many may be there.
    values: list[str] | None = None  # of anything else: the most common
    usual: float = 0  # the most that one of its own partitions differs from it

    def drift_of(self, column: "pd.Series[Any]") -> float:
        return self._index(self._bins(column))

    def allowance(self, bound: float, rows: int) -> float:
        """A weekday differs from the whole on every day, and a few rows differ by chance. Neither is news."""
        bins = sum(share > _LEAST_SHARE for share in self.shares)
        return max(bound, _MARGIN * self.usual) + _NOISE * bins / rows

    def _bins(self, column: "pd.Series[Any]") -> NDArray[np.intp]:
        if self.edges is None:
            known = pd.Index(self.values or [], dtype=object).get_indexer(pd.Index(_as_texts(column)))
            found, is_null = known + 1, column.isna().to_numpy()
        else:
            numbers = _as_numbers(column)
            found = np.searchsorted(self.edges, numbers, "left") + np.searchsorted(self.edges, numbers, "right")
            is_null = np.isnan(numbers)
        return np.where(is_null, len(self.shares) - 1, found)

    def _shares(self, bins: NDArray[np.intp]) -> NDArray[np.float64]:
        return np.asarray(np.bincount(bins, minlength=len(self.shares)) / len(bins))

    def _index(self, bins: NDArray[np.intp]) -> float:
        then = np.maximum(self.shares, _LEAST_SHARE)
        # An empty bin shows only that its share is less than one row's.
        now = np.maximum(self._shares(bins), np.clip(0.5 / len(bins), _LEAST_SHARE, then))
        return float(((now - then) * np.log(now / then)).sum())


Spreads = dict[str, Spread]
_CODEC = TypeAdapter(Spreads)


def spreads_of(frame: pd.DataFrame, partitions: NDArray[Any]) -> Spreads:
    """`partitions` has each row's partition."""
    groups = list(pd.Series(partitions).groupby(partitions).indices.values())
    return {str(name): _spread(column, groups) for name, column in frame.items() if len(frame)}


def encoded(spreads: Spreads) -> str:
    return _CODEC.dump_json(spreads, exclude_none=True).decode()


def decoded(text: str) -> Spreads:
    return _CODEC.validate_json(text or "{}")


def _spread(column: "pd.Series[Any]", groups: list[Any]) -> Spread:
    is_ordered = pd.api.types.infer_dtype(column) not in ("string", "boolean", "categorical", "empty")
    if is_ordered and len(numbers := (every := _as_numbers(column))[np.isfinite(every)]):
        edges = np.unique(np.quantile(numbers, np.arange(1, 10) / 10, method="lower")).tolist()
        empty = Spread([0] * (2 * len(edges) + 2), edges=edges)
    else:
        values = _as_texts(column.dropna()).value_counts().index[:_MOST_VALUES].tolist()
        empty = Spread([0] * (len(values) + 2), values=values)
    bins = empty._bins(column)
    spread = replace(empty, shares=empty._shares(bins).round(4).tolist())
    # What a small partition owes to chance says nothing of the others.
    excess = (spread._index(bins[rows]) - spread.allowance(0, len(rows)) / _NOISE for rows in groups)
    return replace(spread, usual=round(max(0, *excess), 4))


def _as_numbers(column: "pd.Series[Any]") -> NDArray[np.float64]:
    if pd.api.types.is_datetime64_any_dtype(column):
        column = (column - pd.Timestamp(0, tz=column.dt.tz)).dt.total_seconds()
    return pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)


def _as_texts(column: "pd.Series[Any]") -> "pd.Series[str]":
    texts = column.map(str) if column.dtype == object else column  # bytes need not decode
    return texts.astype(str).str[:_MOST_LETTERS]
