import numpy as np
import pandas as pd
import pytest

from asset_checks.drift import decoded, encoded, spreads_of


def day(number, rows=300):
    numbers = np.random.default_rng(number)
    return pd.DataFrame(
        {
            "amount": numbers.lognormal(3, 1, rows),
            "rain": numbers.exponential(1, rows) * (numbers.random(rows) < 0.05),
            "region": numbers.choice(list("nsw"), rows, p=[0.6, 0.3, 0.1]),
            "is_new": pd.array(numbers.random(rows) < 0.3, "boolean"),
            "weekday": number % 7,
            "placed": pd.Timestamp("2025-03-03", tz="UTC") + pd.Timedelta(days=number),
            "fee": 5,
            "never": None,
            "raw": b"\xff",
        }
    )


@pytest.fixture(scope="module")
def drifted():
    spreads = spreads_of(pd.concat(map(day, range(28)), ignore_index=True), np.repeat(np.arange(28), 300))
    spreads = decoded(encoded(spreads))
    return lambda rows: [n for n, s in spreads.items() if s.drift_of(rows[n]) > s.allowance(0.25, len(rows))]


@pytest.mark.parametrize("rows", [10, 300])
def test_neither_the_calendar_nor_chance_is_drift(drifted, rows):
    assert [drifted(day(number, rows)) for number in range(28, 56)] == [[]] * 28


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("amount", lambda column: column * 3),
        ("amount", lambda column: column.where(column.index % 4 > 0)),
        ("amount", lambda column: "n/a"),
        ("rain", lambda column: column + 1),
        ("region", lambda column: column.replace("w", "west")),
        ("is_new", lambda column: ~column),
        ("fee", lambda column: 0),
    ],
)
def test_a_shift_new_nulls_or_a_new_category_is_drift_of_that_column_alone(drifted, name, change):
    rows = day(30)

    assert drifted(rows.assign(**{name: change(rows[name])})) == [name]
