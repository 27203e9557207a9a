"""Note how a model was found. The notes stay with its result, and reach MLflow when it is registered."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from fullcount.errors import FullcountError
from fullcount.releases.notes import Notes, Trial

ARGUMENT = "track"
_MOST_PARAMETERS, _MOST_TRIALS, _MOST_LETTERS = 200, 200, 250


class Tracker:
    """What `train` gets if it has an argument called `track`."""

    def __init__(self) -> None:
        self._parameters: dict[str, str] = {}
        self._trials: list[Trial] = []

    def params(self, **values: Any) -> None:
        self._parameters |= _as_texts(values)

    def trial(self, params: Mapping[str, Any], metrics: Mapping[str, float]) -> None:
        if not (isinstance(metrics, Mapping) and all(isinstance(value, Real) for value in metrics.values())):
            raise FullcountError("Call `track.trial` with two dicts, like track.trial({'depth': 3}, {'auc': 0.8}).")
        finite = {str(name): float(value) for name, value in metrics.items() if math.isfinite(value)}
        self._trials.append(Trial(_as_texts(params), finite))

    def notes(self, model: Any, declared: Mapping[str, Any]) -> Notes:
        """Add what the model says of itself. A scikit-learn search has its trials in it."""
        search = model.steps[-1][1] if isinstance(getattr(model, "steps", None), list) else model
        if isinstance(results := getattr(search, "cv_results_", None), dict) and "params" in results:
            scores = [name for name in results if name.startswith(("mean_test_", "std_test_"))]
            best_first = sorted(range(len(results["params"])), key=lambda at: _rank(results, at))
            for at in best_first:
                self.trial(results["params"][at], {name: results[name][at] for name in scores})
        parameters = _as_texts(declared) | self._parameters
        for name, value in _as_texts(getattr(search, "best_params_", {}) | _settings_of(model)).items():
            parameters.setdefault(name, value)
        if len(self._trials) > _MOST_TRIALS:
            parameters = {"trials_left_out": str(len(self._trials) - _MOST_TRIALS)} | parameters
        return Notes(dict(list(parameters.items())[:_MOST_PARAMETERS]), self._trials[:_MOST_TRIALS])


def _rank(results: dict[str, Any], at: int) -> int:
    return next((int(results[name][at]) for name in results if name.startswith("rank_test_")), 0)


def _settings_of(model: Any) -> dict[str, Any]:
    fitted = getattr(model, "best_estimator_", model)
    try:
        settings = fitted.get_params() if hasattr(fitted, "get_params") else getattr(fitted, "params", None)
    except Exception:  # a class of the user's own need not keep scikit-learn's rules
        return {}
    plain = (settings if isinstance(settings, dict) else {}).items()
    return {name: value for name, value in plain if isinstance(value, str | Real)}


def _as_texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {str(name): str(value)[:_MOST_LETTERS] for name, value in values.items()}
