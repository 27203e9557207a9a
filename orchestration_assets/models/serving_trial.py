"""Load a package as a consumer would, and see whether it predicts as the model that was evaluated."""

import contextlib
import time
from pathlib import Path
from typing import Any

import pandas as pd

from asset_checks.gates import judge_latency
from fullcount.assignment import Assignment
from fullcount.errors import FullcountError
from fullcount.project.model import Model
from fullcount.project.release import Gate
from fullcount.records import SCHEMA, Problem
from fullcount.releases.agreement import are_equal, as_columns
from fullcount.releases.candidates import Verdict
from fullcount.releases.registry.packages import Package
from fullcount.releases.registry.serving import category_columns
from fullcount.wording import listed
from orchestration_assets.models.evaluation import metrics_of
from orchestration_assets.models.skew import skewed_method, watching
from orchestration_assets.models.user_calls import predictions

_TIMED_CALLS, _SINGLE_ROWS = 40, 5
_UNSEEN = "called none of the model's methods that predict, so its metrics could not be tied to what is served."


class ServingTrial:
    """Neither the project's modules nor its folder are within the package's reach."""

    def __init__(self, spec: Model, assignment: Assignment, folder: Path, frame: pd.DataFrame) -> None:
        self._spec, self._assignment, self._folder, self._frame = spec, assignment, folder, frame
        with contextlib.chdir(folder):
            self._package = Package(assignment.root, folder, hides_the_project=True)
        self.sent = self._package.inputs(frame, spec.features)

    def require_same_as(self, model: Any) -> None:
        served = self._predict(self.sent)
        if not are_equal(served, predictions(model, self._package.method, self.sent.copy())):
            raise FullcountError("Loaded through MLflow, it predicts differently from the model that was trained.")
        for row in range(min(len(self.sent), _SINGLE_ROWS) if category_columns(model, self.sent) else 0):
            if not are_equal(self._predict(self.sent.iloc[[row]]), as_columns(served)[[row]]):
                raise FullcountError("It reads a category by its place in each batch. XGBoost needs 3.1 or later.")

    def skew(self, evaluated: Any) -> list[Problem]:
        function = self._spec.evaluate.python
        with watching(evaluated, len(self._frame)) as calls:
            metrics_of(self._spec, self._assignment, evaluated, self._frame)
        if method := skewed_method(evaluated, calls, self.sent.copy()):
            message = (
                f"What is served would predict differently from what was evaluated. Consumers send the columns "
                f"{listed(list(self.sent.columns), 12)}, in that order and unprepared, and {function} gets other "
                f"answers from `{method}`. List `features` in the order of fitting, and prepare them inside the model."
            )
            return [Problem(SCHEMA, message)]
        return [] if calls else [Problem(SCHEMA, f"{function} {_UNSEEN}", is_warning=True)]

    def latency(self, name: str, gate: Gate) -> Verdict:
        milliseconds = []
        with contextlib.chdir(self._folder), self._package.code.in_force():
            for number in range(_TIMED_CALLS):
                batch = self.sent.sample(gate.batch, replace=True, random_state=number, ignore_index=True)
                start = time.perf_counter()
                self._package.pyfunc.predict(batch)
                milliseconds.append((time.perf_counter() - start) * 1000)
        return judge_latency(name, gate, milliseconds)

    def _predict(self, frame: pd.DataFrame) -> Any:
        with contextlib.chdir(self._folder):
            return self._package.predict(frame)
