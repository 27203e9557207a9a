import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

CATEGORIES = ["origin", "carrier", "hour", "weekday"]
NUMBERS = ["distance", "wind_speed", "precip", "visib", "humid", "recent_delay"]


def train(flights: pd.DataFrame, seed: int) -> Pipeline:
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), CATEGORIES),
        (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
    )
    model = make_pipeline(columns, LogisticRegression(max_iter=500, random_state=seed))
    model.fit(flights[CATEGORIES + NUMBERS], flights["late"].astype(bool))
    model.usual_late_share_ = float(flights["late"].mean())
    return model


def evaluate(model: Pipeline, flights: pd.DataFrame) -> dict[str, float]:
    """The naive baseline gives every flight the share of late flights in the training window."""
    late = flights["late"].astype(bool)
    chance = model.predict_proba(flights[CATEGORIES + NUMBERS])[:, 1]
    brier = brier_score_loss(late, chance)
    baseline = brier_score_loss(late, [model.usual_late_share_] * len(late))
    return {
        "auc": roc_auc_score(late, chance),
        "brier": brier,
        "baseline_brier": baseline,
        "skill": 1 - brier / baseline,
    }
