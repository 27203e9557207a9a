"""Does `evaluate` get from a model what its consumers will? They send the features, in order and unprepared."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import pandas as pd

from fullcount.releases.agreement import are_among, as_columns
from fullcount.releases.own_features import METHODS
from orchestration_assets.models.user_calls import predictions

_MOST_CALLS = 50  # of one method and size


class Call(NamedTuple):
    method: str
    rows: int
    data: Any
    answer: Any


@contextmanager
def watching(model: Any, most_rows: int) -> Iterator[list[Call]]:
    """Yield the largest calls of each method that predicts, as they are made. The model stays what it is."""
    calls: list[Call] = []
    depth = 0

    def watched(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(*arguments: Any, **keywords: Any) -> Any:
            nonlocal depth
            depth += 1
            try:
                answer = method(*arguments, **keywords)
            finally:
                depth -= 1
            if not depth and len(given := [*arguments, *keywords.values()]) == 1:
                values = as_columns(answer).copy()
                if len(values) <= most_rows:  # else they are made-up rows, as for a plot
                    _keep(calls, Call(name, len(values), given[0], values))
            return answer

        return call

    own = getattr(model, "__dict__", {})
    before = {name: own[name] for name in METHODS if name in own}
    own |= (spies := {name: watched(name, getattr(model, name)) for name in METHODS if hasattr(model, name)})
    try:
        yield calls
    finally:
        for name in spies:
            del own[name]
        own |= before


def skewed_method(model: Any, calls: list[Call], sent: pd.DataFrame) -> str | None:
    """Return a method whose answers to `evaluate` are not those that it gives for what a consumer sends.

    One call that agrees is enough, since the others may have shuffled a column on purpose.
    """
    finest = next(name for name in METHODS if hasattr(model, name))
    for method in dict.fromkeys(call.method for call in calls):
        used = finest if method == "predict" else method
        expected, made = predictions(model, used, sent), (call for call in calls if call.method == method)
        if not any(are_among(c.answer if used == method else getattr(model, used)(c.data), expected) for c in made):
            return method
    return None


def _keep(calls: list[Call], new: Call) -> None:
    calls[:] = [call for call in calls if call.method != new.method or call.rows >= new.rows]
    others = [call for call in calls if call.method == new.method]
    if not others or (others[0].rows == new.rows and len(others) < _MOST_CALLS):
        calls.append(new)
