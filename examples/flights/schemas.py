import datetime

import pandas as pd
import pandera.pandas as pa


class Weather(pa.DataFrameModel):
    date: datetime.date
    origin: str = pa.Field(isin=["EWR", "JFK", "LGA"])
    hour: int = pa.Field(in_range=(0, 23))
    time_hour: pd.Timestamp
    temp: float = pa.Field(nullable=True, description="Degrees Fahrenheit.")
    dewp: float = pa.Field(nullable=True)
    humid: float = pa.Field(in_range=(0, 100), nullable=True)
    wind_dir: float = pa.Field(nullable=True)
    wind_speed: float = pa.Field(in_range=(0, 150), nullable=True, description="Miles per hour.")
    wind_gust: float = pa.Field(nullable=True)
    precip: float = pa.Field(ge=0, description="Inches in the hour.")
    pressure: float = pa.Field(nullable=True)
    visib: float = pa.Field(ge=0)
