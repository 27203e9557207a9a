from datetime import date

import pandas as pd


def weekly_punctuality(flight_features: pd.DataFrame, partition_date: date) -> pd.DataFrame:
    by_airport = flight_features.groupby("origin").agg(flights=("late", "size"), late_share=("late", "mean"))
    return by_airport.assign(date=partition_date)
