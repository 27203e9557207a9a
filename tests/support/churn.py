"""A project with a model of churn, on made-up days in which `amount` foretells `y`."""

import io
import random
import uuid
from dataclasses import dataclass
from functools import partial

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from fullcount.releases.registry.quiet import mlflow
from fullcount.workers.pool import Pool
from support.projects import ScratchProject, WarmPool, daily_feed, days

DAYS = days(14)
COLUMNS = {"id": "text", "region": "text", "amount": "float", "visits": "integer", "y": "integer"}
CODE = """
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

FEATURES = ["amount", "visits"]

def train(rows, strength):
    return LogisticRegression(C=strength).fit(rows[FEATURES], rows.y.astype(int))

def evaluate(model, rows):
    return {"auc": roc_auc_score(rows.y.astype(int), model.predict_proba(rows[FEATURES])[:, 1]), "rows": len(rows)}

def score(events, churn):
    return events[["id"]].assign(p=churn.predict_proba(events[FEATURES])[:, 1])
"""
RANKS = {"ranks": {"metric": "auc", "at_least": 0.7}}
MODEL = {
    "input": "events",
    "features": ["amount", "visits"],
    "target": "y",
    "params": {"strength": 1},
    "train": {"python": "churn.py:train"},
    "evaluate": {"python": "churn.py:evaluate", "window": 2},
    "release": {"gates": RANKS},
}
SCORES = {"scores": {"python": "churn.py:score", "inputs": ["events", "churn@champion"]}}


def events(day, sign=1, mean=40):
    """With `sign=-1` the day goes against all that a model has learnt."""
    numbers, lines = random.Random(day), [",".join(COLUMNS)]
    for number in range(200):
        amount, region = numbers.gauss(mean, 15), numbers.choice("nsw")
        label = sign * (amount - mean + numbers.gauss(0, 10) + 5 * (region == "n")) > 0
        lines.append(f"{day}-{number},{region},{amount:.2f},{numbers.randrange(9)},{label:d}")
    return "\n".join(lines) + "\n"


@dataclass
class Churn:
    project: ScratchProject
    build: object

    def deliver(self, *some_days, **how):
        for day in some_days:
            self.project.deliver(day, events(day, **how), "events")

    def declare(self, sections=None, called="churn", **settings):
        """A setting of None is left out."""
        model = {name: value for name, value in (MODEL | settings).items() if value is not None}
        sections = sections or {}
        feeds = {"events": daily_feed("events", columns=COLUMNS, history=False, end=DAYS[-1])} | sections.get(
            "feeds", {}
        )
        self.project.declare(**sections | {"feeds": feeds, "models": {called: model} | sections.get("models", {})})

    @property
    def registry(self):
        return mlflow.MlflowClient(*[f"sqlite:///{self.project.root}/.fullcount/mlflow.db"] * 2)

    def aliases(self):
        return next((model.aliases for model in self.registry.search_registered_models("name = 'churn'")), {})

    def hand_made(self, sign=1, name="churn", alias="champion", as_function=False):
        """Register a model as another team would, and move an alias to it. With `sign=-1` it is a bad one."""
        rows = pd.read_csv(io.StringIO(events(str(uuid.uuid4()), sign)))
        folder, fitted = self.project.root.parent / uuid.uuid4().hex, LogisticRegression()
        fitted.fit(rows[MODEL["features"]], rows.y)
        if as_function:
            signature = mlflow.models.infer_signature(rows[MODEL["features"]].astype(float))
            function = lambda model_input: fitted.predict_proba(model_input)  # noqa: E731
            mlflow.pyfunc.save_model(folder, python_model=function, signature=signature, pip_requirements=[])
        else:
            mlflow.sklearn.save_model(fitted, folder, pip_requirements=[])
        if not self.registry.search_registered_models(f"name = '{name}'"):
            self.registry.create_registered_model(name)
        self.move(self.registry.create_model_version(name, str(folder)).version, name, alias)

    def move(self, version, name="churn", alias="champion"):
        self.registry.set_registered_model_alias(name, alias, version)

    def troubles(self):
        return " ".join(
            " ".join(row["reasons"]) for row in self.project.json("status") if row["state"] in ("held", "failed")
        )

    def versions(self, table="scores"):
        return [
            row[0] for row in self.project.query(f"SELECT DISTINCT _model_version, _partition FROM {table} ORDER BY 2")
        ]


@pytest.fixture(scope="session")
def model_workers(tmp_path_factory):
    """One worker for all these tests, which imports MLflow and the other libraries once."""
    pool = WarmPool(tmp_path_factory.mktemp("model_workers"), 1)
    yield pool
    Pool.close(pool)


@pytest.fixture(scope="session")
def empty_registry(tmp_path_factory):
    """MLflow takes seconds to create its tables."""
    file = tmp_path_factory.mktemp("registry") / "mlflow.db"
    mlflow.MlflowClient(*[f"sqlite:///{file}"] * 2).search_registered_models()
    return file.read_bytes()


@pytest.fixture
def churn(project, model_workers, empty_registry):
    """Four days have arrived."""
    model_workers.move_to(project.root)
    project.write(".fullcount/mlflow.db", empty_registry)
    project.write("churn.py", CODE)
    made = Churn(project, partial(project.build, pool=model_workers))
    made.deliver(*DAYS[:4])
    return made
