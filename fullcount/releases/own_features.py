"""Give a version the features that it was released with, whichever the project's functions send today.

A function is written for one list of `features`, and is called with versions from before and after an edit of that
list. Many models go by the place of a column, so they would answer, and wrongly.
"""

import inspect
import json
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import yaml

from fullcount.errors import FullcountError
from fullcount.releases.line import Champion
from fullcount.releases.registry.serving import with_categories
from fullcount.store.local import Store
from fullcount.wording import listed

# The finest first: wrong columns can give the right number of each label, but not the right probabilities.
METHODS = ("predict_proba", "decision_function", "predict_log_proba", "score_samples", "predict", "inplace_predict")
_is_inside: ContextVar[bool] = ContextVar("is_inside", default=False)


class Misfit(FullcountError):
    """A version cannot be given its features."""


class Interface(NamedTuple):
    features: list[str]  # empty if its signature names none
    method: str  # that MLflow's `predict` calls


def interface_of(store: Store, files: Champion) -> Interface | None:
    """Read it without MLflow, which takes long to import. A candidate has none yet."""
    if not files.package:
        return None
    with zipfile.ZipFile(store.path(files.package)) as archive:
        described = yaml.safe_load(archive.read("MLmodel"))
    columns = json.loads((described.get("signature") or {}).get("inputs") or "[]")
    entry = described["flavors"].get("python_function", {})
    method = (entry.get("config") or {}).get("method") or entry.get("predict_fn", "predict")
    return Interface([c["name"] for c in columns if isinstance(c.get("name"), str) and c["type"] != "tensor"], method)


@contextmanager
def own_features(
    store: Store, files: Champion, model: Any, declared: Sequence[str], tables: Sequence[pd.DataFrame]
) -> Iterator[None]:
    """Meanwhile, fit what a version's methods are sent. `tables` are the frames that the function is given."""
    interface = interface_of(store, files)
    with ExitStack() as stack:
        if interface and interface.features:
            fitter = _Fitter(model, files.version, interface.features, list(declared), tables)
            for name in (name for name in METHODS if hasattr(model, name)):
                stack.enter_context(_in_place_of(model, name, fitter.around(getattr(model, name))))
        yield


@dataclass(frozen=True)
class _Fitter:
    model: Any
    version: int
    own: list[str]
    declared: list[str]  # in the project file, today
    tables: Sequence[pd.DataFrame]

    def around(self, method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def call(*arguments: Any, **keywords: Any) -> Any:
            if _is_inside.get():  # what a model sends to itself is its own business
                return method(*arguments, **keywords)
            if arguments:
                arguments = (self._fitted(arguments[0]), *arguments[1:])
            else:
                keywords |= {name: self._fitted(keywords[name]) for name in keywords.keys() & {"X", "data", "exog"}}
            token = _is_inside.set(True)
            try:
                return method(*arguments, **keywords)
            finally:
                _is_inside.reset(token)

        return call

    def _fitted(self, data: Any) -> Any:
        sources = [table for table in self.tables if set(self.own) <= set(table.columns)]
        if isinstance(data, pd.DataFrame) and any(isinstance(name, str) for name in data.columns):
            return self._by_name(data, sources)
        if not isinstance(data, pd.DataFrame | np.ndarray | list):  # XGBoost checks the names in its own matrices
            return data
        values = np.array(data, dtype=object) if isinstance(data, list) else np.asarray(data)
        for table in (table for table in sources if len(table) == len(values) and values.ndim == 2):
            if _are_columns(values, table, self.own):
                return data
            if _are_columns(values, table, self.declared):
                return table[self.own].to_numpy(float if values.dtype.kind in "biuf" else object)
            if all(any(_are_same(column, table[name]) for name in table) for column in values.T):
                raise self._misfit("an array of other columns")
        if self.own != self.declared:
            raise self._misfit("an array whose columns cannot be told")
        return data

    def _by_name(self, data: pd.DataFrame, sources: list[pd.DataFrame]) -> pd.DataFrame:
        if not (lacking := [name for name in self.own if name not in data]):
            return data if list(data.columns) == self.own else with_categories(self.model, data[self.own])
        if not sources and self.own == self.declared:
            return data
        for table in sources if set(data.columns) <= {*self.own, *self.declared} else ():
            if table.index.is_unique and data.index.isin(table.index).all():
                rows = table.loc[data.index]
                if _are_columns(data, rows, list(data.columns)):
                    return with_categories(self.model, rows[self.own])
        raise self._misfit(f"a frame without {listed(lacking)}")

    def _misfit(self, sent: str) -> Misfit:
        return Misfit(
            f"Version {self.version} was released with the features {listed(self.own, 12)}, and is sent {sent}. "
            "Send it a frame that has them, among any other columns."
        )


def _are_columns(data: Any, table: pd.DataFrame, names: list[str]) -> bool:
    sent = pd.DataFrame(data)
    return sent.shape[1] == len(names) and all(
        name in table and _are_same(sent.iloc[:, place], table[name]) for place, name in enumerate(names)
    )


def _are_same(sent: Any, column: pd.Series) -> bool:
    """It may have become float32, or a category."""
    one, other = pd.Series(sent), column
    try:
        return bool(np.allclose(one.astype(float), other.astype(float), rtol=1e-6, atol=0, equal_nan=True))
    except (TypeError, ValueError):
        return list(one.astype("string").fillna("")) == list(other.astype("string").fillna(""))


@contextmanager
def _in_place_of(model: Any, name: str, method: Callable[..., Any]) -> Iterator[None]:
    """The class is changed, and not the object, since a function may copy or save that."""
    kind, missing = type(model), object()
    inherited, own = inspect.getattr_static(kind, name, missing), vars(kind).get(name, missing)

    class ForOne:
        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is model:
                return method
            if inherited is missing:
                raise AttributeError(name)
            return inherited.__get__(instance, owner) if hasattr(inherited, "__get__") else inherited

    with ExitStack() as stack:
        with suppress(TypeError):  # a compiled class cannot be changed
            setattr(kind, name, ForOne())
            stack.callback(lambda: delattr(kind, name) if own is missing else setattr(kind, name, own))
        yield
