"""Call a model on plain columns. A package whose model needs categories has a copy of this file as its loader.

MLflow's signatures have no type for categories, and its flavours hand text to the model as it is.
"""

import importlib
from collections.abc import Sequence
from typing import Any

import pandas as pd


def category_columns(model: Any, frame: pd.DataFrame) -> list[str]:
    """Return the columns that a LightGBM or XGBoost model was fitted with as pandas categories."""
    model, names = getattr(model, "best_estimator_", model), list(frame.columns)
    if _library_of(model) == "xgboost":
        kinds = (model.get_booster() if hasattr(model, "get_booster") else model).feature_types or ()
        return [name for name, kind in zip(names, kinds, strict=False) if kind == "c"]
    if _library_of(model) != "lightgbm" or not (booster := getattr(model, "booster_", model)).pandas_categorical:
        return []
    places = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or ()
    if len(places) == len(booster.pandas_categorical):
        return [name for place, name in enumerate(names) if place in places]
    return [name for name in names if not pd.api.types.is_numeric_dtype(frame[name])]


def with_categories(model: Any, frame: pd.DataFrame, categories: Sequence[str] | None = None) -> pd.DataFrame:
    names = category_columns(model, frame) if categories is None else categories
    return frame.assign(**{name: _as_categories(frame[name]) for name in names})


def predictions(model: Any, method: str, frame: pd.DataFrame, categories: Sequence[str] | None = None) -> Any:
    data = with_categories(model, frame, categories)
    if _library_of(model) == "xgboost" and not hasattr(model, "get_booster") and method == "predict":
        data = importlib.import_module("xgboost").DMatrix(data, enable_categorical=True)
    return getattr(model, method)(data)


def _as_categories(column: pd.Series) -> pd.Series:
    """Both libraries match categories by value. Whole numbers with nulls arrive as floats, which XGBoost refuses."""
    column = column.astype("category")
    values = column.cat.categories
    is_whole = pd.api.types.is_any_real_numeric_dtype(values) and (values.to_numpy(float) % 1 == 0).all()
    return column.cat.rename_categories(values.astype("int64").tolist()) if is_whole else column


def _library_of(model: Any) -> str:
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return next(iter(libraries & {"lightgbm", "xgboost"}), "")


class _Served:
    def __init__(self, model: Any, method: str, categories: Sequence[str]) -> None:
        self._model, self._method, self._categories = model, method, categories

    def get_raw_model(self) -> Any:
        return self._model

    def predict(self, frame: pd.DataFrame) -> Any:
        return predictions(self._model, self._method, frame, self._categories)


def _load_pyfunc(path: str, model_config: dict[str, Any]) -> _Served:
    """MLflow calls this, in place of the flavour's own function."""
    model = importlib.import_module(model_config["loader"])._load_pyfunc(path).get_raw_model()
    return _Served(model, model_config["method"], model_config["categories"])
