"""A churn model in each library, written as that library's own guide would."""

FEATURES = ["amount", "visits", "region"]
_CODE = """
import numpy as np
from sklearn.metrics import roc_auc_score
{imports}

def table(rows):
    plain = rows[["amount", "visits", "region"]].astype({{"visits": int}})
    return plain.astype({{"region": "category", "visits": "category"}})

def train(rows):
    y = rows.y.astype(int)
    return {fit}

def evaluate(model, rows):
    return {{"auc": roc_auc_score(rows.y.astype(int), {chances})}}
"""
_OWN_CLASS = """
import dataclasses, yaml

@dataclasses.dataclass(frozen=True)
class Typical:
    by_region: object
    squash: object

    def predict(self, rows):
        return self.squash(rows.amount - rows.region.map(self.by_region))
"""
_IMBALANCED = """
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
"""


def _library(imports, fit, chances, flavour, requirement, method="predict"):
    return _CODE.format(imports=imports, fit=fit, chances=chances), flavour, requirement, method


# The code, MLflow's flavour, a distribution that the package must require, and the method to serve.
LIBRARIES = {
    "LGBMClassifier": _library(
        "import lightgbm",
        "lightgbm.LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1).fit(table(rows), y)",
        "model.predict_proba(table(rows))[:, 1]",
        *("sklearn", "lightgbm", "predict_proba"),
    ),
    "lightgbm.Booster": _library(
        "import lightgbm",
        "lightgbm.train({'objective': 'binary', 'n_jobs': 1, 'verbose': -1}, lightgbm.Dataset(table(rows), y), 20)",
        "model.predict(table(rows))",
        *("lightgbm", "lightgbm"),
    ),
    "XGBClassifier": _library(
        "import xgboost",
        "xgboost.XGBClassifier(n_estimators=10, n_jobs=1, enable_categorical=True).fit(table(rows), y)",
        "model.predict_proba(table(rows))[:, 1]",
        *("sklearn", "xgboost-cpu", "predict_proba"),
    ),
    "xgboost.Booster": _library(
        "import xgboost",
        "xgboost.train({'nthread': 1}, xgboost.DMatrix(table(rows), y, enable_categorical=True), 10)",
        "model.predict(xgboost.DMatrix(table(rows), enable_categorical=True))",
        *("xgboost", "xgboost-cpu"),
    ),
    "statsmodels": _library(
        "from statsmodels.formula.api import logit",
        "logit('y ~ amount + np.log1p(visits) + C(region)', rows.assign(y=y)).fit(disp=0)",
        "model.predict(rows)",
        *("statsmodels", "statsmodels"),
    ),
    "imbalanced-learn": _library(
        _IMBALANCED,
        "make_pipeline(make_column_transformer(('passthrough', ['amount'])), SMOTE(), LogisticRegression())"
        ".fit(table(rows), y)",
        "model.predict_proba(table(rows))[:, 1]",
        *("sklearn", "imbalanced-learn", "predict_proba"),
    ),
    "hand-written": _library(
        _OWN_CLASS,
        "Typical(rows.groupby('region').amount.mean(), lambda gap: 1 / (1 + np.exp(-gap / 10)))",
        "model.predict(rows)",
        *("sklearn", "PyYAML"),
    ),
}
