import random
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from support.histories import DAILY, MONDAY, Replayed, sales

from asset_checks.history.sketch import Sketch
from asset_checks.history.sketching.sketcher import Sketcher
from fullcount.periods import Cadence, Calendar


def sketch_of(table, batch=None):
    sketcher = Sketcher(DAILY.interval(MONDAY), DAILY.zone, ())
    for start in range(0, len(table), batch or len(table)):
        sketcher.add(table.slice(start, batch))
    return sketcher.sketch(table.column_names)


@pytest.mark.parametrize("rows", [900, 40_000])
def test_a_sketch_does_not_depend_on_how_the_rows_were_batched(rows):
    table = sales(MONDAY, rows)

    assert sketch_of(table, 333) == sketch_of(table, 30_000) == Sketch.decoded(sketch_of(table).encoded())


def test_a_sketch_is_small_however_long_or_wide_the_table():
    chance = np.random.default_rng(0)
    wide = {f"c{at}": chance.integers(0, 40 + at, 2000).astype(str if at % 2 else int) for at in range(700)}

    assert len(sketch_of(sales(MONDAY, 200_000)).encoded()) < 2000
    assert len(sketch_of(pa.table(wide)).encoded()) < 20_000


def test_a_hole_among_millions_of_shuffled_numbers_is_counted_exactly():
    numbers = np.random.default_rng(0).permutation(np.delete(np.arange(1_500_000), slice(70_000, 70_025)))
    series = sketch_of(pa.table({"id": np.sort(numbers[:20_000]).tolist() + numbers[20_000:].tolist()}), 200_000).series

    assert series["id"].length - series["id"].distinct == 25


@pytest.mark.parametrize("spell", [int, "shop {}".format])
def test_a_roster_misses_no_value_that_is_there_and_knows_most_that_are_not(spell):
    values = [spell(value) for value in [*range(0, 600, 2), *[0] * 50]]
    roster = sketch_of(pa.table({"shop": random.Random(0).sample(values, len(values))})).rosters["shop"]

    assert all(roster.has(str(value)) for value in values)
    assert sum(roster.has(str(spell(value))) for value in range(1, 600, 2)) < 20


ODD_VALUES = [
    (pa.float64(), [float("nan"), float("inf"), -0.0, 1e308, -1e308, 5e-324, 1.5]),
    (pa.float32(), [0.0, 1.0, 2.5, 3.0, 7.0]),
    (pa.int64(), [-(2**63), 2**63 - 1, 0, 1, 2, 1942]),
    (pa.uint64(), [2**64 - 1, 0, 1, 2, 3]),
    (pa.int8(), [-128, 127, 0, 1, 2]),
    (pa.int32(), list(range(40))),
    (pa.decimal128(38, 9), [Decimal("1e28"), Decimal(0), Decimal("-0.5")]),
    (pa.string(), ["", " ", "é" * 100, "9" * 30, "24:61", "7:05", "a1", "\0", "²"]),
    (pa.string(), [f"{hour}:30" for hour in range(24)]),
    (pa.string(), [f"n{number}" for number in range(40)]),
    (pa.bool_(), [True, False]),
    (pa.date32(), [date(1, 1, 1), date(9999, 12, 31), date(2025, 3, 3), date(2025, 3, 4), date(2025, 3, 9)]),
    (
        pa.timestamp("us", "UTC"),
        [datetime(1, 1, 2), datetime(9999, 12, 30), *(datetime(2025, 3, 3, h) for h in range(5))],
    ),
    (pa.timestamp("ns"), [datetime(2025, 3, 3, hour) for hour in range(9)]),
    (pa.time64("us"), [time(hour) for hour in range(9)]),
    (pa.list_(pa.int64()), [[1], []]),
    (pa.binary(), [b"\xff"]),
    (pa.null(), [None]),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_any_table_after_any_other_gets_a_verdict_in_words(seed):
    chance = random.Random(seed)
    calendar = Calendar(list(Cadence)[seed % 4], DAILY.zone)
    feed, period, kinds = Replayed(calendar), calendar.period_of("2025-03-03"), chance.sample(ODD_VALUES, 8)

    def column(kind, values, rows):
        picked = sorted(chance.choices(range(len(values)), k=rows), key=chance.choice([int, int, lambda _: 0, hash]))
        nulls = chance.choice([0, 0, 0, 0, 0.5, 1])
        return pa.array([None if chance.random() < nulls else values[at] for at in picked], kind)

    for _ in range(50):
        period, rows = period + chance.choice([1, 1, 1, 1, 9]), chance.choice([0, 1, 2, *[60] * 12, 300])
        kinds[0] = chance.choice(ODD_VALUES)
        table = {f"c{at}": column(*kind, rows) for at, kind in enumerate(kinds)}
        is_held = feed.holds(period, table, accept=chance.random() < 0.5)

        assert (feed.said.endswith((".", "?")) or not is_held) and "nan" not in feed.said.split()
