"""How much of a day must be lost, at a line boundary and with no manifest, before its size gives it away.

python benchmarks/smallest_loss.py
"""

import math
import random
from statistics import median, quantiles
from zoneinfo import ZoneInfo

from asset_checks.history.volume import Volume
from measuring import show
from support.flights import flight_days

from fullcount.periods import Cadence, Calendar

CALENDAR = Calendar(Cadence.DAY, ZoneInfo("UTC"))
WEEKDAYS = (1.0, 1.0, 1.0, 1.0, 0.95, 0.6, 0.5)
LEARNING_DAYS = 21


def measure(name: str, feeds: list[list[int]], tolerance: float = 0.25) -> None:
    losses, held, days = [], 0, 0
    for sizes in feeds:
        volume = Volume(CALENDAR, tolerance)
        for day, rows in enumerate(sizes):
            period = CALENDAR.period_of("2013-01-01") + day
            band, days = volume.band(period), days + 1
            if band and rows < band.least:
                held += 1
                continue
            volume.add(period, rows)
            losses += [1 - band.least / rows] if band and day >= LEARNING_DAYS else []
    show(name, f"{median(losses):.0%}", f"{quantiles(losses, n=20)[-1]:.0%}", f"{held} of {days:,}")


def generated(level: int, noise: float) -> list[list[int]]:
    chance = random.Random(0)
    means = [level * WEEKDAYS[day % 7] for day in range(1, 366)]
    return [
        [max(1, round(chance.gauss(m, math.sqrt(m)) * chance.lognormvariate(0, noise))) for m in means]
        for _ in range(10)
    ]


if __name__ == "__main__":
    show("feed", "loss caught on half the days", "on 95% of days", "whole days held")
    measure("real flights", [[content.count("\n") - 1 for content in flight_days().values()]])
    for level, noise in ((10_000, 0.03), (10_000, 0.1), (100, 0.03)):
        measure(f"{level:,} rows a day, {noise:.0%} noise", generated(level, noise))
    measure("10,000 rows a day, 1% noise, `tolerance: 5%`", generated(10_000, 0.01), 0.05)
