import pandas as pd
from sklearn.linear_model import Ridge


def train(trips: pd.DataFrame, alpha: float) -> Ridge:
    return Ridge(alpha).fit(trips[["km"]], trips["minutes"])


def evaluate(model: Ridge, trips: pd.DataFrame) -> dict[str, float]:
    return {"error": (model.predict(trips[["km"]]) - trips["minutes"]).abs().mean()}
