import pandas as pd
from sklearn.linear_model import Ridge


def train(orders: pd.DataFrame, alpha: float) -> Ridge:
    return Ridge(alpha).fit(orders[["items"]], orders["amount"])


def evaluate(model: Ridge, orders: pd.DataFrame) -> dict[str, float]:
    return {"error": (model.predict(orders[["items"]]) - orders["amount"]).abs().mean()}
