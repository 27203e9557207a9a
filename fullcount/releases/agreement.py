"""Do two sets of predictions agree? Rounding may differ with the types and the number of rows."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_RELATIVE, _ABSOLUTE = 1e-5, 1e-7


def are_equal(one: Any, other: Any) -> bool:
    a, b = _as_numbers(one, other)
    return a.shape == b.shape and bool(np.allclose(a, b, _RELATIVE, _ABSOLUTE, equal_nan=True))


def are_among(some: Any, all_of_them: Any) -> bool:
    """Say whether `some` can be the predictions for some of the same rows, in any order."""
    a, b = _as_numbers(some, all_of_them)
    if a.shape[1] != b.shape[1] or len(a) > len(b):
        return False
    weights = np.sqrt(np.arange(1, a.shape[1] + 1))  # unequal, since a row of probabilities adds up to 1
    a, b = (np.sort(np.nan_to_num(values) @ weights) for values in (a, b))
    if len(a) == len(b):
        return bool(np.allclose(a, b, _RELATIVE, _ABSOLUTE))
    values, counts = np.unique(a, return_counts=True)
    margin = _ABSOLUTE + _RELATIVE * np.abs(values)
    return bool((np.searchsorted(b, values + margin, "right") - np.searchsorted(b, values - margin) >= counts).all())


def as_columns(predictions: Any) -> NDArray[Any]:
    """A model with several outputs may give a list or a dict of arrays."""
    if isinstance(predictions, dict):
        predictions = list(predictions.values())
    if isinstance(predictions, list | tuple) and predictions and isinstance(predictions[0], np.ndarray):
        predictions = np.column_stack(predictions)
    values = np.atleast_1d(np.asarray(predictions))
    return values.reshape(len(values), -1 if values.size else 1)


def _as_numbers(one: Any, other: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    a, b = as_columns(one), as_columns(other)
    try:
        return a.astype(float), b.astype(float)
    except (TypeError, ValueError):  # labels
        codes = pd.factorize(np.concatenate([a.ravel(), b.ravel()]).astype(str))[0].astype(float)
        return codes[: a.size].reshape(a.shape), codes[a.size :].reshape(b.shape)
